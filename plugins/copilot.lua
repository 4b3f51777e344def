-- GitHub Copilot CLI: one JSONL log of events for each session.

local function tool_call(name, id, arguments, st)
  if id and st.calls[id] then return nil end -- recorded once as a request, and again when it starts
  st.calls[id or ""] = true
  local args, effect = recall.table(arguments), nil
  local action = name == "str_replace_editor" and args.command or name
  if action == "bash" or action == "powershell" then
    effect = { command = args.command }
  elseif action == "view" then
    effect = { read = args.path }
  elseif action == "create" then
    effect = { write = args.path, text = args.file_text }
  elseif action == "edit" or action == "str_replace" then
    effect = { edit = args.path, old = args.old_str, new = args.new_str }
  elseif action == "apply_patch" then
    effect = { patch = args.patch or args.input or arguments }
  end
  return recall.tool_call(name, id, next(args) and args or arguments, effect)
end

local function tool_result(data, st)
  st.calls[data.toolCallId or ""] = nil
  local outcome = data.result or data.error
  local text = recall.text(type(outcome) == "table" and (outcome.content or outcome.message) or outcome)
  local exit_code = tonumber(text:sub(-80):match("exit code (%d+)>%s*$")) or 0
  return { role = "tool_result", call = data.toolCallId, text = text, error = data.success == false or exit_code ~= 0 }
end

local function read_event(record, st)
  local data, events = recall.table(record.data), {}
  if not st.calls then st.calls, st.id = {}, st.basename == "events" and st.dir:match("[^/]+$") or st.basename end
  if record.type == "session.start" or record.type == "session.resume" then
    st.id, st.project = data.sessionId or st.id, st.project or recall.table(data.context).cwd
  elseif record.type == "session.model_change" then
    st.model = data.newModel
  elseif record.type == "session.compaction_complete" then
    events[1] = { role = "summary", text = data.summaryContent }
  elseif record.type == "user.message" and not recall.text(data.source):find("^skill%-") then
    events[1] = { role = "user", text = recall.text(data.content) }
  elseif record.type == "assistant.reasoning" then
    events[1] = { role = "thinking", text = recall.text(data.content) }
  elseif record.type == "assistant.message" then
    events = { { role = "thinking", text = data.reasoningText }, { role = "assistant", text = recall.text(data.content) } }
    for _, request in ipairs(recall.table(data.toolRequests)) do
      events[#events + 1] = tool_call(request.name, request.toolCallId, request.arguments, st)
    end
  elseif record.type == "tool.execution_start" then
    events[1] = tool_call(data.toolName, data.toolCallId, data.arguments, st)
  elseif record.type == "tool.execution_complete" then
    events[1] = tool_result(data, st)
  end
  for _, event in ipairs(events) do event.ts = record.timestamp end
  return events
end

return {
  id = "copilot",
  version = 1,
  description = "GitHub Copilot CLI",
  resume = "copilot --resume {id}",
  homes = { "$COPILOT_HOME", "~/.copilot" },
  kind = "line",
  roots = { "session-state" },
  glob = "*.jsonl",
  skip = { "files", "checkpoints", "rewind-snapshots" },
  record = read_event,
}
