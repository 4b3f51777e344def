-- Runs once in each plugin's Lua state, with the full standard library. It builds the
-- environment that the plugin sees, and returns what the host needs to drive it.
local host, library = ...

local concat, unpack = table.concat, table.unpack
local gmatch, sub = string.gmatch, string.sub
local utf8_length = utf8.len

-- Python refuses text that is not UTF-8, and cutting by bytes makes such text easily.
local function valid(text)
  if utf8_length(text) then return text end
  local pieces, from = {}, 1
  while true do
    local whole, bad = utf8_length(text, from)
    pieces[#pieces + 1] = sub(text, from, whole and -1 or bad - 1)
    if whole then return concat(pieces, "\u{FFFD}") end
    from = bad + 1
  end
end

local function repair(value, copies)
  if type(value) == "string" then return valid(value) end
  if type(value) ~= "table" then return value end
  copies = copies or {}
  if not copies[value] then
    local copy = {}
    copies[value] = copy
    for key, item in next, value do copy[repair(key, copies)] = repair(item, copies) end
  end
  return copies[value]
end

-- Neither a host function nor an exception from one may reach the plugin: both are Python objects.
local function guarded(name)
  local call = host[name]
  return function(first, second, third)
    if type(first) == "string" then first = valid(first) end
    local ok, result = pcall(call, first, second, third)
    if not ok then error("recall." .. name .. ": " .. tostring(result), 2) end
    return result
  end
end

local recall, private = {}, { print = true, projects = true, no_project = true }
for name in pairs(host) do
  (private[name] and private or recall)[name] = guarded(name)
end
local library_version = assert(load(library, "=recall", "t"))(recall, private)

-- Nearly every table is garbage by the next line.
collectgarbage("generational")

string.dump = nil -- reachable through any string, so it goes from the library itself

local environment = {
  recall = recall, unpack = unpack, _VERSION = _VERSION,
  print = function(...)
    local words = table.pack(...)
    for i = 1, words.n do words[i] = tostring(words[i]) end
    private.print(concat(words, "\t"))
  end,
}
for name in gmatch([[assert error getmetatable ipairs math next pairs pcall rawequal rawget rawlen
  rawset select setmetatable string table tonumber tostring type utf8 xpcall]], "%S+") do
  environment[name] = _G[name]
end
environment._G = environment

local function run(source, name)
  local chunk, problem = load(source, "@" .. name, "t", environment)
  if not chunk then error(valid(problem), 0) end
  return (chunk())
end

return run, repair, library_version
