-- OpenCode: a SQLite database, or up to version 1.1 a tree with one JSON file for each object.
-- Both hold sessions of messages, which consist of parts.

local MESSAGE_FIELDS = "id role time summary modelID tokens cost finish error.name path.root"
local PART_FIELDS = "type text synthetic ignored time tool callID state.status state.input state.output state.error "
  .. "state.time state.metadata.exit state.metadata.outputPath state.metadata.display state.metadata.exists "
  .. "state.metadata.filediff.before state.metadata.filediff.after"

local function tool_call(part, input)
  local name, path, effect = part.tool, input.filePath, nil
  if name == "bash" then
    effect = { command = input.command }
  elseif name == "read" then
    effect = { read = path }
  elseif name == "write" then
    effect = { write = path, text = input.content }
  elseif name == "edit" then
    effect = { edit = path, old = input.oldString, new = input.newString, all = input.replaceAll }
  elseif name == "multiedit" then
    effect = { edit = path, edits = {} }
    for index, edit in ipairs(recall.table(input.edits)) do
      effect.edits[index] = { old = edit.oldString, new = edit.newString, all = edit.replaceAll }
    end
  elseif name == "apply_patch" or name == "patch" then
    effect = { patch = input.patchText }
  end
  local call = recall.tool_call(name, part.callID, input, effect)
  call.cwd = type(input.workdir) == "string" and input.workdir:find("^/") and input.workdir or nil
  return call
end

-- Version 1.1 numbers lines `00001| ` and shows them as they are. Later ones write `1: `, and hide
-- carriage returns and the final newline.
local function read_of(output)
  local is_old = output:find("^<file>\n") ~= nil
  local body = is_old and output:sub(8) or output:match("^<path>[^\n]*\n<type>file</type>\n<content>\n?(.*)")
  if not body then return nil end
  local lines, first, is_cut = {}, nil, false
  for line in body:gmatch("([^\n]*)\n") do
    local number, text = line:match(is_old and "^(%d+)| (.*)" or "^(%d+): (.*)")
    if not number then break end
    first, lines[#lines + 1] = first or tonumber(number), text
    is_cut = is_cut or #text > 2000 and (text:find("%.%.%.$") or text:find("chars%)$")) ~= nil
  end
  local total = tonumber(body:match("\n%(End of file %- total (%d+) lines?%)"))
  local text = table.concat(lines, "\n") .. ((is_old or #lines == 0) and "" or "\n")
  local details = {
    first_line = first or 1, whole = (first or 1) == 1 and total == #lines and not is_cut,
    cut = is_cut or nil, normalised = not is_old or nil, ended = not is_old or nil,
    total_lines = not is_old and total or nil,
  }
  return { action = "read", text = text, details = details }
end

local function tool_result(part, state, home)
  local metadata = recall.table(state.metadata)
  local failed = state.status == "error" or (metadata.exit or 0) ~= 0
  local result = { role = "tool_result", call = part.callID, error = failed, text = recall.text(state.error or state.output) }
  local spilled = recall.text(metadata.outputPath):match("[^/\\]+$")
  local read, diff = part.tool == "read" and read_of(result.text), recall.table(metadata.filediff)
  if spilled then
    local whole = recall.peek(home .. "/tool-output/" .. spilled)
    result.text, result.abridged = whole or result.text, not whole
  elseif read then
    result.text, result.files = read.text, { read }
  elseif type(diff.after) == "string" and not failed then
    result.files = { { action = "write", text = diff.after, old = diff.before } }
  end
  return result
end

-- `opencode run` wraps each argument that has a space in quotes.
local function typed(text)
  local inner = text:match('^"(.*)"\n?$')
  if not inner or not inner:find(" ") or inner:gsub('\\"', ""):find('"') then return text end
  return (inner:gsub('\\"', '"'))
end

-- All that changed on disk during a turn, shell edits included.
local function turn_diff(prompt, root, time)
  local files = {}
  for _, diff in ipairs(recall.table(recall.table(prompt.summary).diffs)) do
    if type(diff.patch) == "string" and diff.patch:find("\n@@") then
      local details = {
        whole = true, since = recall.table(prompt.time).created,
        created = diff.status == "added" or nil, deleted = diff.status == "deleted" or nil,
      }
      files[#files + 1] = { action = "diff", path = diff.file, text = diff.patch, details = details }
    elseif type(diff.after) == "string" and diff.after ~= "" then
      files[#files + 1] = { action = "snapshot", path = diff.file, text = diff.after }
    end
  end
  return files[1] and { role = "tool_result", tool = "turn_diff", files = files, cwd = root, ts = time }
end

local function events_of(message, session, home)
  local events, created = {}, recall.table(message.time).created
  for _, part in ipairs(message.parts) do
    local state = recall.table(part.state)
    local time = recall.table(state.time or part.time)
    if part.type == "tool" and state.status ~= "pending" then
      events[#events + 1] = tool_call(part, recall.table(state.input))
      events[#events].ts = time.start
      if state.status == "completed" or state.status == "error" then
        events[#events + 1] = tool_result(part, state, home)
        events[#events].ts = time["end"]
      end
    elseif type(part.text) == "string" and not (part.synthetic or part.ignored) then
      if part.type == "text" and message.role == "user" then
        local text = session.relation == "subagent" and part.text or typed(part.text)
        events[#events + 1] = { role = session.relation == "subagent" and "task" or "user", text = text }
      elseif part.type == "text" or part.type == "reasoning" then
        local role = part.type == "reasoning" and "thinking" or message.summary == true and "summary" or "assistant"
        events[#events + 1] = { role = role, text = part.text }
      end
    end
  end
  for _, event in ipairs(events) do event.ts = event.ts or created end
  return events
end

local function created(object)
  return tonumber(recall.table(object.time).created) or 0
end

local function fork_number(title)
  local base, number = recall.text(title):match("^(.*) %(fork #(%d+)%)$")
  return tonumber(number), base
end

-- `find_origin` names the session whose message, written at the given time, a fork copied.
local function read_session(info, messages, home, find_origin)
  local is_untitled = recall.text(info.title):find("^%a+ session %- %d%d%d%d%-")
  local session = {
    id = info.id, project = info.directory, title = not is_untitled and info.title or nil,
    parent = info.parentID, relation = info.parentID and "subagent", tokens_in = 0, tokens_out = 0, cost_usd = 0,
  }
  local last_copied
  for _, message in ipairs(messages) do
    if created(message) < created(info) then last_copied = created(message) end
  end
  if last_copied and not session.parent then
    session.parent = find_origin(last_copied)
    session.relation = (session.parent or fork_number(info.title)) and "fork" or nil
  end

  local all, prompt, root = {}, nil, nil
  local function add(event, message)
    if not event then return end
    -- A fork's copies get new ids, but keep their times.
    event.key = table.concat({ session.project or "", created(message), event.role, event.call or event.text or "" }, " ")
    event.copied = session.relation == "fork" and created(message) < created(info)
    all[#all + 1] = event
  end
  for index, message in ipairs(messages) do
    if message.role == "user" then prompt = message end
    for _, event in ipairs(events_of(message, session, home)) do add(event, message) end
    local tokens, following = recall.table(message.tokens), messages[index + 1]
    local message_root = recall.table(message.path).root
    root, session.model = message_root ~= "/" and message_root or root, message.modelID or session.model
    session.tokens_in = session.tokens_in + (tokens.input or 0)
    session.tokens_out = session.tokens_out + (tokens.output or 0)
    session.cost_usd = session.cost_usd + (message.cost or 0)
    local ends_turn = following and following.role == "user" or not following and (message.error or message.finish == "stop")
    if prompt and ends_turn and all[1] then add(turn_diff(prompt, root, all[#all].ts), prompt) end
  end
  return session, all
end

local function decoded(text, fields, what)
  local value = recall.json(text, fields)
  if type(value) == "table" then return value end
  recall.skip(what .. " is not a JSON object")
end

local function from_database(id, file)
  local row = recall.query("SELECT parent_id, directory, title, time_created FROM session WHERE id = ?", { id })[1]
  if not row then return nil end
  local messages = {}
  for _, stored in ipairs(recall.query([[
    SELECT id, time_created, CAST(data AS BLOB) AS data FROM message WHERE session_id = ? ORDER BY time_created, id
  ]], { id })) do
    local message = decoded(stored.data, MESSAGE_FIELDS, stored.id)
    if message then
      message.parts, message.time = {}, message.time or { created = stored.time_created }
      local sql = "SELECT id, CAST(data AS BLOB) AS data FROM part WHERE message_id = ? ORDER BY id"
      for _, part in ipairs(recall.query(sql, { stored.id })) do
        message.parts[#message.parts + 1] = decoded(part.data, PART_FIELDS, part.id)
      end
      messages[#messages + 1] = message
    end
  end
  if #messages == 0 then
    local has_table, newer = pcall(recall.query, "SELECT 1 FROM session_message WHERE session_id = ? LIMIT 1", { id })
    if has_table and newer[1] then recall.skip("a session is stored in a newer layout. Upgrade recall") end
  end
  local info = {
    id = id, parentID = row.parent_id, directory = row.directory, title = row.title, time = { created = row.time_created },
  }
  return read_session(info, messages, file.dir, function(time)
    return (recall.query([[
      SELECT s.id FROM session s CROSS JOIN message m ON m.session_id = s.id AND m.time_created = ?1
      WHERE s.time_created <= ?1 AND s.id != ?2 AND s.directory = ?3 ORDER BY s.parent_id IS NOT NULL, s.id
    ]], { time, id, row.directory })[1] or {}).id
  end)
end

local function objects_in(folder, fields)
  local objects = {}
  for _, name in ipairs(recall.list(folder)) do
    local text = recall.read(folder .. "/" .. name)
    local object = text and decoded(text, fields, name)
    if object then objects[#objects + 1], object.id = object, name:sub(1, -6) end
  end
  return objects
end

local function from_tree(doc)
  local info, storage = decoded(doc.text, nil, doc.name), doc.dir:match("^(.*)/session/[^/]+$")
  if not (info and storage) then return nil end
  info.id = info.id or doc.basename
  local messages = objects_in(storage .. "/message/" .. info.id, MESSAGE_FIELDS)
  table.sort(messages, function(a, b) return created(a) < created(b) or created(a) == created(b) and a.id < b.id end)
  for _, message in ipairs(messages) do message.parts = objects_in(storage .. "/part/" .. message.id, PART_FIELDS) end
  return read_session(info, messages, storage .. "/..", function()
    local number, base = fork_number(info.title)
    local wanted = number and (number > 1 and ("%s (fork #%d)"):format(base, number - 1) or base)
    for _, name in ipairs(wanted and recall.list(doc.dir) or {}) do
      local other = recall.table(recall.peek(doc.dir .. "/" .. name))
      if other.title == wanted and created(other) < created(info) then return other.id end
    end
  end)
end

return {
  id = "opencode",
  version = 2,
  description = "OpenCode",
  resume = "opencode -s {id}",
  homes = { "$OPENCODE_DB", "$XDG_DATA_HOME/opencode", "~/.local/share/opencode" },
  readers = {
    {
      kind = "sqlite",
      roots = { "opencode*.db" },
      glob = "opencode*.db",
      tables = { "session", "message", "part", "session_message" },
      side_files = { "{dir}/tool-output/*" },
      keys = "SELECT id FROM session",
      -- Rows are updated in place as a reply streams and a tool runs.
      stamp = [[
        SELECT title || ' ' || directory, parent_id FROM session WHERE id = :key
        UNION ALL SELECT time_updated, CAST(data AS BLOB) FROM message WHERE session_id = :key
        UNION ALL SELECT time_updated, CAST(data AS BLOB) FROM part WHERE session_id = :key]],
      changed = {
        "SELECT id, time_updated FROM session WHERE time_updated >= :since",
        "SELECT session_id, rowid FROM part WHERE rowid >= :since",
      },
      session = from_database,
    },
    {
      kind = "file",
      rank = 1, -- the tree is left behind after the move to SQLite
      roots = { "storage/session" },
      glob = "*.json",
      side_files = {
        "{dir}/*.json", "{dir}/../../message/*/*.json", "{dir}/../../part/*/*.json", "{dir}/../../../tool-output/*",
      },
      file = from_tree,
    },
  },
}
