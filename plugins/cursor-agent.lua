-- Cursor's agent: the command line's own store, and the transcripts that it and the editor write.

local MONTHS = "JanFebMarAprMayJunJulAugSepOctNovDec"
local PATH_ARGUMENTS = { "path", "file_path", "target_directory", "working_directory", "cwd" }

local function tool_call(name, id, input)
  local args, effect = recall.table(input), nil
  local path = args.path or args.file_path
  if name == "Shell" then
    effect = { command = args.command }
  elseif name == "Read" or name == "ReadFile" then
    effect = { read = path }
  elseif name == "Write" then
    effect = { write = path, text = args.contents or args.content }
  elseif name == "StrReplace" then
    effect = { edit = path, old = args.old_string, new = args.new_string, all = args.replace_all }
  elseif name == "Delete" then
    effect = { delete = path }
  elseif name == "ApplyPatch" then
    effect = { patch = type(input) == "string" and not next(args) and input or args.patch or args.input }
  end
  return recall.tool_call(name, id, next(args) and args or input, effect)
end

-- Such as "Tuesday, Dec 1, 2026, 10:15 AM (UTC+1)".
local function time_in(text)
  local stamp = recall.between(text, "<timestamp>", "</timestamp>") or ""
  local month, day, year, hour, minute, half = stamp:match("(%a%a%a)%a* (%d+), (%d%d%d%d),? (%d+):(%d%d)[^AP(]*([AP]?)")
  local at = month and MONTHS:find(month, 1, true)
  if not at then return nil end
  local sign, zone_hours, zone_minutes = stamp:match("UTC([+-])(%d+):?(%d*)")
  hour = half == "" and tonumber(hour) or tonumber(hour) % 12 + (half == "P" and 12 or 0)
  return ("%s-%02d-%02dT%02d:%s:00%s%02d:%02d"):format(
    year, at // 3 + 1, day, hour, minute, sign or "+", zone_hours or 0, tonumber(zone_minutes or "") or 0)
end

-- Nothing outside <user_query> was typed, unless the text has no tags at all.
local function prompt(text, is_subagent)
  local query = text:find("<user_query>", 1, true) and text:match("<user_query>(.*)</user_query>")
  if not query and text:find("^%s*<[%w_]+>") then return nil end
  return { role = is_subagent and "task" or "user", text = recall.trim(query or text), ts = time_in(text) }
end

local function reply(text)
  return { role = "assistant", text = recall.trim((text:gsub("%[REDACTED%]", ""))) }
end

-- Gathers events, and the paths that tools were given.
local function collector(is_subagent)
  local events, paths = {}, {}
  local function add_block(role, block)
    local input = block.input or block.args
    if block.type == "tool_use" or block.type == "tool-call" then
      events[#events + 1] = tool_call(block.name or block.toolName, block.toolCallId, input)
      for _, name in ipairs(PATH_ARGUMENTS) do paths[#paths + 1] = recall.table(input)[name] end
    elseif block.type == "tool-result" then
      local text = type(block.result) == "table" and recall.describe(block.result) or block.result
      local failed = block.isError == true or (tonumber(recall.text(text):match("^Exit code: (%d+)")) or 0) ~= 0
      events[#events + 1] = { role = "tool_result", tool = block.toolName, call = block.toolCallId, text = text, error = failed }
    elseif block.type == "reasoning" or block.type == "thinking" then
      events[#events + 1] = { role = "thinking", text = block.text or block.thinking }
    elseif type(block.text) == "string" and role == "user" then
      events[#events + 1] = prompt(block.text, is_subagent)
    elseif type(block.text) == "string" and role == "assistant" then
      events[#events + 1] = reply(block.text)
    end
  end
  return events, paths, function(role, content, line)
    local before = #events
    for _, block in ipairs(type(content) == "string" and { { text = content } } or recall.table(content)) do
      add_block(role, block)
    end
    for index = before + 1, #events do events[index].line = line end
  end
end

local function read_records(doc, add)
  local lines = recall.lines(doc.text)
  for number, line in ipairs(lines) do
    local record = recall.json(line)
    if type(record) == "table" then
      add(record.role, recall.table(record.message).content, number)
    elseif line:find("%S") and (number < #lines or doc.text:find("\n$", -1)) then
      recall.skip(("line %d: not a JSON record"):format(number))
    end
  end
end

local function arguments_in(lines)
  local text, args = recall.trim(table.concat(lines, "\n")), {}
  for _, line in ipairs(lines) do
    local name, value = line:match("^([%w_]+)[=:] ?(.*)")
    if name then args[name] = value elseif line:find("%S") then return text end
  end
  return args
end

-- The older form: `user:` and `assistant:` open turns, and a [Marker] opens an indented block.
local function read_text(doc, add)
  local role, marker, name, lines, start = nil, nil, nil, {}, 1
  local function close(number)
    local text = recall.trim(table.concat(lines, "\n"))
    local block = marker == "Tool call" and { type = "tool_use", name = name, input = arguments_in(lines) }
      or marker == "Tool result" and { type = "tool-result", toolName = name, result = text }
      or { type = marker and "thinking", text = text }
    if role and (marker or text ~= "") then add(role, { block }, start) end
    marker, lines, start = nil, {}, number
  end
  for number, line in ipairs(recall.lines(doc.text)) do
    local opened, rest = line:match("^%[([%a ]+)%] ?(.*)")
    if line == "user:" or line == "assistant:" then
      close(number)
      role = line:sub(1, -2)
    elseif role == "assistant" and (opened == "Thinking" or opened == "Tool call" or opened == "Tool result") then
      close(number)
      marker, name, lines = opened, rest, { opened == "Thinking" and rest or nil }
    else
      if marker and line:find("^%S") then close(number) end
      lines[#lines + 1] = marker and line:gsub("^  ", "") or line
    end
  end
  close()
end

local function slug_of(path)
  return (path:gsub("[^%w]+", "-"):gsub("^%-", ""):gsub("%-$", ""))
end

local function read_transcript(doc)
  local parent = doc.dir:match("([^/]+)/subagents$")
  local events, paths, add = collector(parent)
  if doc.name:find("%.txt$") then read_text(doc, add) else read_records(doc, add) end
  if not events[1] then return nil end
  -- A transcript records no outcomes.
  for _, event in ipairs(events) do
    for _, file in ipairs(event.files or {}) do
      file.details = file.details or {}
      file.details.unconfirmed = file.action ~= "read" or nil
    end
  end
  local slug = slug_of(doc.dir:match("([^/]+)/agent%-transcripts") or "")
  local project = recall.find_project(function(path) return slug_of(path) == slug end, paths)
  return { id = doc.basename, project = project, parent = parent, relation = parent and "subagent" }, events
end

local function hex(bytes)
  return (bytes:gsub(".", function(char) return ("%02x"):format(char:byte()) end))
end

local function varint(bytes, at)
  local value, shift = 0, 0
  repeat
    local byte = bytes:byte(at) or 0
    value, shift, at = value | (byte & 127) << shift, shift + 7, at + 1
  until byte < 128
  return value, at
end

-- The root blob is a protobuf message whose field 1 lists the messages' ids in order.
local function message_ids(root)
  local ids, at = {}, 1
  while at <= #root do
    local tag, value
    tag, at = varint(root, at)
    local wire_type = tag & 7
    if wire_type == 0 or wire_type == 2 then value, at = varint(root, at) end
    if tag == 10 and value == 32 then ids[#ids + 1] = hex(root:sub(at, at + 31)) end
    at = at + math.max(wire_type == 2 and value or wire_type == 1 and 8 or wire_type == 5 and 4 or 0, 0)
  end
  return ids
end

local function blob(id)
  return (recall.query("SELECT CAST(data AS BLOB) AS data FROM blobs WHERE id = ?", { id })[1] or {}).data
end

local function read_store(_, file)
  local stored = (recall.query("SELECT CAST(value AS TEXT) AS value FROM meta WHERE key = '0'")[1] or {}).value or ""
  local meta = recall.table((stored:gsub("%x%x", function(digits) return string.char(tonumber(digits, 16)) end)))
  local events, paths, add = collector()
  for _, id in ipairs(message_ids(meta.latestRootBlobId and blob(meta.latestRootBlobId) or "")) do
    local message = recall.table(blob(id))
    paths[#paths + 1] = recall.text(message.content):match("^<user_info>.-\nWorkspace Path: ([^\n]+)")
    add(message.role, message.content)
  end
  local folder_hash, folder = file.dir:match("([^/]+)/([^/]+)$")
  local project = recall.table(recall.read(file.dir .. "/meta.json")).cwd
    or recall.find_project(function(path) return recall.hash(path, "md5") == folder_hash end, paths)
  return {
    id = meta.agentId or folder, project = project, title = meta.name ~= "New Agent" and meta.name or nil,
    started_at = meta.createdAt, model = meta.lastUsedModel,
  }, events
end

return {
  id = "cursor-agent",
  version = 1,
  description = "Cursor's command line and agent transcripts",
  resume = "cursor-agent --resume {id}",
  homes = { "$CURSOR_CONFIG_DIR", "~/.cursor" },
  yields_to = "cursor",
  readers = {
    {
      kind = "sqlite",
      rank = 1,
      roots = { "chats", "acp-sessions" },
      glob = "store.db",
      tables = { "meta", "blobs" },
      side_files = { "{dir}/meta.json" },
      uses_projects = true,
      session = read_store,
    },
    {
      kind = "file",
      rank = 2,
      roots = { "projects/*/agent-transcripts" },
      glob = { "*.jsonl", "*.txt" },
      uses_projects = true,
      file = read_transcript,
    },
  },
}
