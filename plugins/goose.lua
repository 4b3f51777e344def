-- Goose: sessions and their messages in one SQLite database.

local function tool_call(block)
  local request = recall.table(recall.table(block.toolCall).value)
  local args, effect = recall.table(request.arguments), nil
  local name = recall.text(request.name):gsub("^developer__", "")
  local action = name == "text_editor" and args.command or name
  if action == "shell" then
    effect = { command = args.command }
  elseif action == "view" then
    effect = { read = args.path }
  elseif action == "write" then
    effect = { write = args.path, text = args.file_text or args.content }
  elseif action == "str_replace" or action == "edit" then
    effect = { edit = args.path, old = args.old_str or args.before, new = args.new_str or args.after }
  end
  return recall.tool_call(request.name, block.id, args, effect)
end

local function tool_result(block)
  local outcome = recall.table(block.toolResult)
  local value, texts = recall.table(outcome.value), {}
  -- Output is often there twice, for the model and for the person.
  for _, item in ipairs(recall.table(value.content or value)) do
    if item.text ~= texts[#texts] then texts[#texts + 1] = item.text end
  end
  local text = texts[1] and recall.text(texts) or recall.describe(outcome.error)
  return { role = "tool_result", call = block.id, text = text, error = outcome.status == "error" or value.isError == true }
end

local function event_of(block, role)
  if block.type == "text" then
    return { role = role, text = block.text }
  elseif block.type == "thinking" or block.type == "reasoning" then
    return { role = "thinking", text = block.thinking or block.text }
  elseif block.type == "toolRequest" then
    return tool_call(block)
  elseif block.type == "toolResponse" then
    return tool_result(block)
  end
end

local function read_session(id)
  -- The columns differ between versions.
  local row = recall.query("SELECT * FROM sessions WHERE id = ?", { id })[1] or {}
  local is_subagent, events = row.session_type == "sub_agent", {}
  for _, message in ipairs(recall.query("SELECT * FROM messages WHERE session_id = ? ORDER BY id", { id })) do
    local blocks, time = recall.json(message.content_json), tonumber(message.created_timestamp) or 0
    local role = message.role == "user" and is_subagent and "task" or message.role
    if not blocks then recall.skip(("a message of %s is not JSON"):format(id)) end
    for _, block in ipairs(recall.table(blocks)) do
      local is_injected = block.type == "text" and recall.table(message.metadata_json).userVisible == false
      local event = not is_injected and event_of(block, role)
      if event then events[#events + 1], event.ts = event, time < 1e11 and time * 1000 or time end
    end
  end
  local title = recall.text(row.name) ~= "" and row.name or row.description
  return {
    -- Ids count each day's sessions, so another machine has the same ones.
    born = tostring(recall.time(row.created_at) > 0 and row.created_at or events[1] and events[1].ts),
    project = row.working_dir, title = title, tokens_in = row.input_tokens, tokens_out = row.output_tokens,
    parent = row.parent_session_id, relation = is_subagent and "subagent" or nil,
  }, events
end

return {
  id = "goose",
  version = 2,
  description = "Goose",
  resume = "goose session --resume --session-id {id}",
  homes = { "$GOOSE_PATH_ROOT/data", "$XDG_DATA_HOME/goose", "~/.local/share/goose" },
  kind = "sqlite",
  roots = { "sessions/sessions.db" },
  glob = "sessions.db",
  tables = { "sessions", "messages" },
  keys = "SELECT id FROM sessions",
  stamp = [[
    SELECT updated_at, working_dir FROM sessions WHERE id = :key
    UNION ALL SELECT id, CAST(content_json AS BLOB) FROM messages WHERE session_id = :key]],
  changed = {
    "SELECT id, updated_at FROM sessions WHERE updated_at >= :since",
    "SELECT session_id, rowid FROM messages WHERE rowid >= :since",
  },
  session = read_session,
}
