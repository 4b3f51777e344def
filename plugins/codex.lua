-- Codex 0.29 to 0.177: one JSONL rollout for each thread, or several after a revert.
--
-- A rollout has most things twice: as the model saw them (`response_item`) and as the interface
-- did (`event_msg`). Messages come from the first. Tool outcomes come from the second where it has
-- them, because only it has exit codes, exact diffs and what a code-mode script did.

local INJECTED = {
  "# AGENTS.md instructions", "<environment_context>", "<user_instructions>", "<user_shell_command>",
  "<turn_aborted>", "<recommended_plugins>", "<skill>", "<subagent_notification>", "<user_action>",
  "<image", "</image>", "<permissions instructions>", "<codex_internal_context",
}
local SHELL_TOOLS = { shell = true, shell_command = true, exec_command = true, local_shell = true }
-- What a script's output may add to that of its commands and still count as a repeat of it.
local SCRIPT_OUTPUT_SLACK = 120

local function folder_of(cwd, st)
  if type(cwd) ~= "string" then return st.cwd end
  local path = cwd:match("^file://(.*)")
  return path and recall.uri_path("file:///" .. path):sub(2) or cwd -- keeps a host, which `uri_path` would drop
end

local function command_of(command)
  if type(command) ~= "table" then return command end
  if #command == 3 and command[2]:find("^%-l?c$") then return command[3] end
  return table.concat(command, " ")
end

local function lone_path(word)
  return word:match("^([%w_./][%w_./@+-]*)$") or word:match("^'([^']+)'$") or word:match('^"([^"$`\\]+)"$')
end

-- There is no read tool. Returns the file that a lone `cat` or `sed -n` shows, and the lines asked for.
local function file_shown_by(command)
  local first, last, word = command:match("^sed %-n ['\"]?(%d+),(%d+)p['\"]? (.+)$")
  local path = lone_path(word or command:match("^cat (.+)$") or "")
  return path, path and { first = tonumber(first) or 1, last = tonumber(last) }
end

local function shell_call(tool, id, command, cwd)
  local call = { role = "tool_call", tool = tool, call = id, command = command, cwd = cwd }
  local path, lines = file_shown_by(command)
  if path then
    call.files = { { action = "read", path = path } }
  elseif command:find("apply_patch", 1, true) and command:find("*** Begin Patch", 1, true) then
    call.files = recall.patch_files(command)
  end
  return call, lines
end

local function shell_result(id, output, exit_code, shows_file)
  local result = { role = "tool_result", call = id, text = output, error = (exit_code or 0) ~= 0 }
  local is_cut = output:find("truncated for persistence", 1, true) or output:find("%d+ %a+ truncated…")
    or output:find("[... omitted", 1, true)
  if shows_file and exit_code == 0 and not is_cut then
    local first, last = shows_file.first, shows_file.last
    local whole = first == 1 and (not last or select(2, output:gsub("\n", "")) < last)
    local details = { first_line = first ~= 1 and first or nil, whole = whole or nil }
    result.files = { { action = "read", text = output, details = details } }
  end
  return result
end

local function is_typed(text, kind)
  if kind and kind ~= "unknown" then return kind == "user.text" end
  for _, opening in ipairs(INJECTED) do
    if text:sub(1, #opening) == opening then return false end
  end
  return true
end

local function from_message(item, st)
  local kinds = recall.table(recall.table(item.internal_chat_message_metadata_passthrough).content_item_kinds)
  if item.role == "assistant" and kinds[1] ~= "compaction.summary" then
    local text = recall.text(item.content)
    -- The client has the model list the memories that it used, and hides that list.
    text = text:find("</oai%-mem%-citation>%s*$", -40) and recall.trim(text:match("^(.*)<oai%-mem%-citation>") or text) or text
    return { { role = "assistant", text = text, key = st.turn and st.turn .. text } }
  elseif item.role ~= "user" then
    return nil
  end
  local typed = {}
  for index, part in ipairs(type(item.content) == "table" and item.content or {}) do
    local text = part.text or ""
    st.project = st.project or text:match("^<environment_context>.-<cwd>(.-)</cwd>")
    if text ~= "" and is_typed(text, kinds[index]) then
      typed[#typed + 1] = text:match("\n## My request for Codex:%s*(.*)") or text
    end
  end
  if #typed == 0 then return nil end
  st.prompts_in_turn = st.prompts_in_turn + 1
  local is_task = st.relation == "subagent" and not st.is_copying
  local prompt = {
    role = is_task and "task" or "user", text = table.concat(typed, "\n"), branch = st.was_rewound,
    key = st.turn and st.turn .. st.prompts_in_turn,
  }
  st.was_rewound = nil
  return { prompt }
end

local function from_agent_message(item, st)
  local text = recall.text(item.content)
  local payload = text:match("\nPayload:\n(.*)") or text
  for _, part in ipairs(type(item.content) == "table" and item.content or {}) do
    -- With the real service this part is ciphertext, which has no spaces.
    if part.encrypted_content and part.encrypted_content:find(" ") then
      payload = payload .. part.encrypted_content
    end
  end
  if text:find("^Message Type: NEW_TASK") and st.relation == "subagent" then
    return { { role = "task", text = payload } }
  end
  return { { role = "tool_result", tool = "agent_message", text = payload } }
end

-- Some providers number their calls, as in `call_0`, and such an id recurs in other sessions.
local function key_of(id, st)
  return id and (id:find(("%w"):rep(12)) and id or (st.turn or st.id) .. id)
end

-- The commands that a script spells out. Some versions record no other trace of them.
local function commands_in(script)
  local commands = {}
  for start in script:gmatch('exec_command%(%s*{%s*"?cmd"?%s*:%s*()"') do
    local stop = start
    repeat stop = script:find('["\\]', stop + (script:sub(stop, stop) == "\\" and 2 or 1))
    until not stop or script:sub(stop, stop) == '"'
    commands[#commands + 1] = stop and recall.json(script:sub(start, stop)) or nil
  end
  return commands[1] and table.concat(commands, "\n")
end

local function from_call(item, st)
  local id, name = item.call_id, item.name or "local_shell"
  local arguments = recall.table(item.action or type(item.arguments) == "string" and item.arguments)
  local command, cwd = arguments.cmd or arguments.command, folder_of(arguments.workdir, st)
  local patch = name == "apply_patch" and (item.input or arguments.input)
    or type(command) == "table" and command[1] == "apply_patch" and command[2]
  local call, shows_file
  if patch then
    call = { role = "tool_call", tool = "apply_patch", call = id, text = patch, cwd = cwd }
    call.files = recall.patch_files(patch)
  elseif SHELL_TOOLS[name] and command then
    call, shows_file = shell_call(name, id, command_of(command), cwd)
  else
    call = { role = "tool_call", tool = name, call = id, text = item.input or recall.describe(arguments) }
    if name == "exec" then
      st.script_output = 0
      call.own = call.text:find("tools%.mcp__recall__") ~= nil or call.text:find("cmd\"?: *[\"'`]recall ") ~= nil
    end
  end
  if id then st.calls[id] = { is_patch = patch and true, is_script = name == "exec", shows_file = shows_file } end
  if id and name == "exec" and not call.own then st.calls[id].commands = commands_in(call.text) end
  if id and name == "write_stdin" then st.calls[id].process = tostring(arguments.session_id) end
  call.key = key_of(id, st)
  return { call }
end

-- Separates a tool's output from the header or the JSON that the client wraps it in.
local function unwrap(output)
  local wrapped = output:find('^{"output":') and recall.json(output)
  if wrapped then
    local is_blocks = type(wrapped.output) ~= "table" or type(wrapped.output[1]) == "table" -- it may be a tool's own JSON
    return is_blocks and recall.text(wrapped.output) or "", recall.table(wrapped.metadata).exit_code
  end
  local _, header_end = output:sub(1, 400):find("\nOutput:\n", 1, true)
  if not header_end then return output end
  local header = output:sub(1, header_end)
  local code = header:match("exited with code (%-?%d+)") or header:match("^Exit code: (%-?%d+)")
  return output:sub(header_end + 1), tonumber(code) or (header:find("^Script failed") and 1),
    header:match("Process running with session ID (%d+)")
end

local function from_output(item, st)
  local id = item.call_id or ""
  local call = st.calls[id] or {}
  st.calls[id] = nil
  if call.is_answered then return nil end
  local output, exit_code, process = unwrap(recall.text(item.output))
  local result = shell_result(id, output, exit_code, call.shows_file)
  if call.is_patch and not output:find("^Success") then result.error = true end
  if call.is_script and not result.error and st.script_output > 0 and #output <= st.script_output then
    result.text = ""
  end
  result.key = item.call_id and key_of(id, st) .. "output"
  if call.commands and st.script_output == 0 then
    local command = shell_call("exec_command", id .. "command", call.commands, st.cwd)
    command.key, command.files = key_of(id, st) .. "command", nil
    local answer = { role = "tool_result", call = command.call, text = output, error = result.error }
    answer.key, result.text, result.error = key_of(id, st) .. "answer", "", false
    return { command, answer, result }
  end
  -- A command's outcome is known only once a later poll, or its own event, sees it end.
  if process and not call.process then
    st.running[process], result.call, result.tool = id, nil, "exec_command"
  elseif exit_code and st.running[call.process or ""] then
    result.call, st.running[call.process] = st.running[call.process], nil
  end
  return { result }
end

-- Pairs an outcome with its call. One from a script or from the person has no call of its own yet.
local function outcome(id, call, result, st)
  result.key, result.tool = key_of(id, st) .. "outcome", call.tool
  if st.calls[id] then
    st.calls[id].is_answered, result.tool = true, nil
    return { result }
  elseif id:find("^call_") then
    return { result } -- a long command that ended after its first output was reported
  end
  st.script_output = (st.script_output or 0) + #result.text + SCRIPT_OUTPUT_SLACK
  call.key = key_of(id, st)
  return { call, result }
end

local function from_command(item, st)
  local id, tool = item.id or item.call_id, item.source == "user_shell" and "user_shell" or "exec_command"
  local call, shows_file = shell_call(tool, id, command_of(item.command), folder_of(item.cwd, st))
  local result = shell_result(id, item.aggregated_output or "", item.exit_code, shows_file)
  result.command = call.command
  return outcome(id, call, result, st)
end

local function from_file_change(item, st)
  local id, paths, files, texts = item.id or item.call_id, {}, {}, {}
  for path in pairs(recall.table(item.changes)) do paths[#paths + 1] = path end
  table.sort(paths)
  for index, path in ipairs(paths) do
    local change = item.changes[path]
    if change.type == "add" then
      files[index] = { action = "write", path = path, text = change.content }
    elseif change.type == "delete" then
      files[index] = { action = "delete", path = path, old = change.content }
    else
      files[index] = { action = "diff", path = path, text = change.unified_diff, to = change.move_path }
    end
    texts[index] = path .. "\n" .. (files[index].text or "(deleted)")
  end
  local failed = item.success == false or (item.status or "completed") ~= "completed"
  local call = { role = "tool_call", tool = "apply_patch", call = id, text = table.concat(texts, "\n") }
  local text = (item.stdout or "") .. (item.stderr or "")
  return outcome(id, call, { role = "tool_result", call = id, text = text, error = failed, files = files }, st)
end

local function from_mcp_call(item, st)
  local id, invocation, result = item.id or item.call_id, item.invocation or item, recall.table(item.result)
  local tool = "mcp__" .. invocation.server .. "__" .. invocation.tool
  local call = { role = "tool_call", tool = tool, call = id, text = recall.describe(invocation.arguments) }
  local text = recall.text(recall.table(result.Ok or result).content or result.Err)
  local failed = item.status == "failed" or result.Err ~= nil
  return outcome(id, call, { role = "tool_result", call = id, text = text, error = failed }, st)
end

local ITEMS = { CommandExecution = from_command, FileChange = from_file_change, McpToolCall = from_mcp_call }

local function begin_turn(item, st)
  -- Both ids are UUIDv7, so a turn that sorts before its thread was copied from the parent.
  local turn = item.turn_id and item.turn_id:find("^%x+%-%x+%-7") and item.turn_id
  if turn ~= st.turn then st.turn, st.prompts_in_turn = turn, 0 end
  st.is_copying = st.parent and turn and turn:sub(1, 13) < st.id:sub(1, 13) or nil
  st.cwd, st.model = item.cwd or st.cwd, item.model or st.model
end

local HANDLERS = {
  message = from_message,
  agent_message = function(item, st) return item.content and from_agent_message(item, st) end,
  reasoning = function(item) return { { role = "thinking", text = recall.text(item.summary), key = item.id } } end,
  function_call = from_call, custom_tool_call = from_call, local_shell_call = from_call,
  function_call_output = from_output, custom_tool_call_output = from_output,
  exec_command_end = from_command, patch_apply_end = from_file_change, mcp_tool_call_end = from_mcp_call,
  web_search_call = function(item)
    return { { role = "tool_call", tool = "web_search", text = recall.describe(item.action) } }
  end,
  item_completed = function(item, st)
    local handler = ITEMS[recall.table(item.item).type]
    return handler and handler(item.item, st)
  end,
  compacted = function(item)
    local text = item.message or ""
    return { { role = "summary", text = text:match("^Another language model started[^\n]*\n(.*)") or text } }
  end,
  task_started = begin_turn, turn_context = begin_turn,
  thread_rolled_back = function(_, st) st.was_rewound = true end,
  token_count = function(item, st)
    local total = recall.table(recall.table(item.info).total_token_usage)
    st.tokens_in, st.tokens_out = total.input_tokens or st.tokens_in, total.output_tokens or st.tokens_out
  end,
}

local function read_header(meta, timestamp, st)
  st.id, st.project, st.cwd, st.began = meta.id or st.id, meta.cwd, meta.cwd, timestamp
  local subagent = recall.table(meta.source).subagent
  local spawn = recall.table(recall.table(subagent).thread_spawn)
  st.parent = meta.parent_thread_id or spawn.parent_thread_id or meta.forked_from_id
  st.relation = (subagent or meta.parent_thread_id) and "subagent" or st.parent and "fork" or nil
  -- An auto-approval session only replays another transcript to a reviewing model.
  st.is_replay = recall.table(subagent).other == "guardian"
  st.first_own_ordinal = meta.subagent_history_start_ordinal
  st.was_rewound = recall.table(meta.history_base).thread_id == st.id or nil
end

local function read_record(record, st)
  local item = record.payload or record -- the oldest rollouts have no envelope
  if not st.calls then
    st.calls, st.running, st.prompts_in_turn = {}, {}, 0
    st.id = st.name:match("%d%d%-(%x+%-%x+%-%x+%-%x+%-%x+)[._]") or st.basename
    if record.type == "session_meta" or record.id and not record.type then
      return read_header(item, record.timestamp, st)
    end
  end
  if st.is_replay or st.first_own_ordinal and (record.ordinal or math.huge) < st.first_own_ordinal then
    return nil
  end
  local handler = HANDLERS[item.type or record.type]
  local events = handler and handler(item, st)
  for _, event in ipairs(events or {}) do
    event.ts, event.copied = record.timestamp or st.began, st.is_copying
    if st.cwd ~= st.project and type(st.cwd) == "string" then event.working_in = st.cwd end
  end
  return events
end

local ITEM_FIELDS = {
  "type", "id", "call_id", "role", "name", "content", "summary.text", "arguments", "input", "output",
  "action", "command", "cwd", "source", "status", "success", "aggregated_output", "exit_code", "changes",
  "stdout", "stderr", "server", "tool", "invocation", "result",
}
local fields = {
  "timestamp", "ordinal", "payload.message", "payload.turn_id", "payload.model",
  "payload.parent_thread_id", "payload.forked_from_id", "payload.history_base",
  "payload.subagent_history_start_ordinal", "payload.info.total_token_usage",
  "payload.internal_chat_message_metadata_passthrough.content_item_kinds",
}
for _, field in ipairs(ITEM_FIELDS) do
  for _, place in ipairs({ "", "payload.", "payload.item." }) do fields[#fields + 1] = place .. field end
end

local function read_names()
  -- Older databases have no names, and keep them only in session_index.jsonl.
  local has_names, threads = pcall(recall.query, "SELECT id, name FROM threads WHERE name != ''")
  for _, thread in ipairs(has_names and threads or {}) do recall.emit({ id = thread.id, title = thread.name }) end
end

return {
  id = "codex",
  version = 2,
  description = "Codex",
  resume = "codex resume {id}",
  homes = { "$CODEX_HOME", "~/.codex", "$CODEX_SQLITE_HOME" },
  readers = {
    {
      kind = "line",
      roots = { "sessions", "archived_sessions" },
      glob = { "rollout-*.jsonl", "rollout-*.jsonl.zst" },
      fields = fields,
      record = read_record,
    },
    {
      kind = "line",
      roots = { "session_index.jsonl" },
      record = function(entry) recall.emit({ id = entry.id, title = entry.thread_name }) end,
    },
    { kind = "sqlite", roots = { "state_*.sqlite" }, tables = { "threads" }, session = read_names },
  },
}
