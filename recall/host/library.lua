-- The functions of `recall` that need nothing from the host. docs/plugins.md explains each.
local recall = ...

local concat, sort = table.concat, table.sort
local find, gmatch, match, sub = string.find, string.gmatch, string.match, string.sub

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
  for line in gmatch(text .. "\n", "(.-)\r?\n") do lines[#lines + 1] = line end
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
        local details = { all = edit.all == true or nil }
        files[#files + 1] = { action = "edit", path = effect.edit, old = edit.old, text = edit.new, details = details }
        texts[#texts + 1] = edit.old .. "\n→\n" .. edit.new
      end
    end
    if files[1] then call.text, call.files = concat(texts, "\n"), files end
  end
  if not (call.text or call.command) then call.text = recall.describe(arguments) end
  return call
end
