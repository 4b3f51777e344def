-- The functions of `recall` that are written in Lua. docs/plugins.md explains each.
local recall, host = ...

-- Raise it when a function's results change. Every source is then read again.
local version = 1

local concat, sort = table.concat, table.sort
local byte, find, gmatch, gsub = string.byte, string.find, string.gmatch, string.gsub
local match, sub = string.match, string.sub

function recall.table(value)
  if type(value) == "string" then value = recall.json(value) end
  return type(value) == "table" and value or {}
end

function recall.text(content)
  if type(content) ~= "table" then return type(content) == "string" and content or "" end
  local texts = {}
  for _, block in ipairs(content) do
    local text = type(block) == "table" and block.text or block
    if type(text) == "string" then texts[#texts + 1] = text end
  end
  return concat(texts, "\n")
end

function recall.lines(text)
  local lines = {}
  for line in gmatch(text .. "\n", "([^\n]*)\n") do
    lines[#lines + 1] = byte(line, -1) == 13 and sub(line, 1, -2) or line
  end
  if lines[#lines] == "" then lines[#lines] = nil end
  return lines
end

function recall.truncate(text, bytes)
  if #text <= bytes then return text end
  while bytes > 0 and find(text, "^[\128-\191]", bytes + 1) do bytes = bytes - 1 end
  return sub(text, 1, bytes)
end

local function describe(value, label, lines)
  if type(value) ~= "table" then
    lines[#lines + 1] = label .. tostring(value)
    return
  end
  local names = {}
  for key in next, value do
    if type(key) == "string" then names[#names + 1] = key end
  end
  sort(names)
  for _, name in ipairs(names) do describe(value[name], name .. ": ", lines) end
  for _, item in ipairs(value) do describe(item, label, lines) end
end

function recall.describe(value)
  local lines = {}
  if value ~= nil then describe(value, "", lines) end
  return concat(lines, "\n")
end

function recall.patch_files(patch)
  local files, file, body = {}, nil, nil
  local function close()
    if file and file.action ~= "delete" then
      body[#body + 1] = ""
      file.text = concat(body, "\n")
    end
    files[#files + 1], file = file, nil
  end
  local actions = { Add = "write", Update = "patch", Delete = "delete" }
  for line in gmatch(patch .. "\n", "(.-)\n") do
    local verb, path = match(line, "^%*%*%* (%a+) File: (.-)%s*$")
    if actions[verb] then
      close()
      file, body = { action = actions[verb], path = path }, {}
    elseif find(line, "^%*%*%* End Patch") then
      close()
    elseif file and find(line, "^%*%*%* Move to: ") then
      file.to = match(line, "^%*%*%* Move to: (.-)%s*$")
    elseif file then
      body[#body + 1] = file.action == "write" and sub(line, 2) or line
    end
  end
  close()
  return files
end

local function is_text(value)
  return type(value) == "string"
end

function recall.tool_call(tool, id, arguments, effect)
  local call = { role = "tool_call", tool = tool, call = id }
  effect = effect or {}
  if is_text(effect.command) then
    call.command = effect.command
  elseif is_text(effect.read) then
    call.text, call.files = effect.read, { { action = "read", path = effect.read, details = { whole = effect.whole } } }
  elseif is_text(effect.write) and is_text(effect.text) then
    call.text = effect.write .. "\n" .. effect.text
    call.files = { { action = "write", path = effect.write, text = effect.text } }
  elseif is_text(effect.delete) then
    call.text, call.files = effect.delete, { { action = "delete", path = effect.delete } }
  elseif is_text(effect.patch) then
    call.text, call.files = effect.patch, recall.patch_files(effect.patch)
  elseif is_text(effect.edit) then
    local texts, files = { effect.edit }, {}
    for _, edit in ipairs(effect.edits or { effect }) do
      if is_text(edit.old) and is_text(edit.new) then
        local details = { all = edit.all == true or nil, together = effect.together }
        files[#files + 1] = { action = "edit", path = effect.edit, old = edit.old, text = edit.new, details = details }
        texts[#texts + 1] = edit.old .. "\n→\n" .. edit.new
      end
    end
    if files[1] then call.text, call.files = concat(texts, "\n"), files end
  end
  if not (call.text or call.command) then call.text = recall.describe(arguments) end
  return call
end

function recall.trim(text)
  local first = find(text, "%S")
  return first and match(text, "^.*%S", first) or ""
end

function recall.between(text, opening, closing)
  local _, start = find(text, opening, 1, true)
  local stop = start and find(text, closing, start + 1, true)
  return stop and sub(text, start + 1, stop - 1)
end

function recall.uri_path(uri)
  local path = is_text(uri) and match(uri, "^[%w+.-]+://[^/]*(/.*)")
  return path and gsub(path, "%%(%x%x)", function(hex) return string.char(tonumber(hex, 16)) end) or nil
end

function recall.find_project(fits, paths)
  for _, path in ipairs(paths or {}) do
    while is_text(path) and find(path, "^/.") do
      if fits(path) then return path end
      path = match(path, "^(.*)/")
    end
  end
  for _, project in ipairs(host.projects()) do
    if fits(project) then return project end
  end
  host.no_project()
end

-- Only what notes use of YAML: `name: value`, and lists in brackets or on lines of their own.
local function front_matter(lines)
  local fields, name = {}, nil
  if not find(lines[1] or "", "^%-%-%-%s*$") then return fields, 1 end
  for number = 2, #lines do
    local line = lines[number]
    if find(line, "^%-%-%-%s*$") or line == "..." then return fields, number + 1 end
    local key, value = match(line, "^%s*([%w_-]+):(.*)")
    name = key and key:lower() or name
    value = recall.trim(value or match(line, "^%s*%- (.*)") or line)
    value = match(value, '^"(.*)"$') or match(value, "^'(.*)'$") or value
    if name and value ~= "" and not find(value, "^[|>][+-]?$") then
      fields[name] = fields[name] and fields[name] .. (find(line, "^%s*%- ") and ", " or " ") .. value or value
    end
  end
  return {}, 1
end

function recall.markdown(text)
  local lines = recall.lines(text)
  local fields, first = front_matter(lines)
  local sections, start, fence, heading, has_body = {}, first, nil, nil, false
  local function close(stop)
    local body = recall.trim(concat(lines, "\n", start, stop))
    if body ~= "" then sections[#sections + 1] = { role = "note", text = body, line = start } end
    start, has_body = stop + 1, false
  end
  if first > 3 then sections[1] = { role = "note", text = concat(lines, "\n", 2, first - 2), line = 2 } end
  for number = first, #lines do
    local line = lines[number]
    local marks = match(line, "^%s*(```+)") or match(line, "^%s*(~~~+)")
    if marks and not fence then
      fence = not find(line, "^%s*`+[^`]+`") and marks or nil
    elseif marks and sub(marks, 1, #fence) == fence then
      fence = nil
    end
    local level, words = match(line, "^(##?#?#?#?#?)[ \t]+(%S.*)")
    if level and not fence then
      -- A heading with nothing under it stays with the next, for which it is the context.
      if has_body then close(number - 1) end
      if level == "#" then heading = heading or recall.trim(words) end
    elseif find(line, "%S") then
      has_body = true
    end
  end
  close(#lines)
  return sections, fields, heading
end

function recall.note(doc, kind)
  local sections, fields, heading = recall.markdown(doc.text)
  local title = fields.title or heading or fields.name or doc.basename
  return { id = sub(recall.hash(doc.path), 1, 16), kind = kind, title = title }, sections, fields
end

return version
