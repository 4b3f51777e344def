-- pi: one JSONL file for each session. Entries form a tree, and are read in file order.

local function tool_call(name, id, input)
  input = recall.table(input)
  local effect
  if name == "bash" then
    effect = { command = input.command }
  elseif name == "read" then
    effect = { read = input.path, whole = not (input.offset or input.limit) }
  elseif name == "write" then
    effect = { write = input.path, text = input.content }
  elseif name == "edit" then
    effect = { edit = input.path, edits = {}, together = true }
    for index, edit in ipairs(input.edits and recall.table(input.edits) or { input }) do
      effect.edits[index] = { old = edit.oldText, new = edit.newText }
    end
  end
  return recall.tool_call(name, id, input, effect)
end

local function from_assistant(message, st)
  local usage, events = recall.table(message.usage), {}
  st.model = message.model or st.model
  st.tokens_in = (st.tokens_in or 0) + (usage.input or 0)
  st.tokens_out = (st.tokens_out or 0) + (usage.output or 0)
  if type(message.content) == "string" then return { { role = "assistant", text = message.content } } end
  for _, block in ipairs(recall.table(message.content)) do
    if block.type == "text" then
      events[#events + 1] = { role = "assistant", text = block.text }
    elseif block.type == "thinking" then
      events[#events + 1] = { role = "thinking", text = block.thinking }
    elseif block.type == "toolCall" then
      local call, input = tool_call(block.name, block.id, block.arguments), recall.table(block.arguments)
      if block.name == "read" and block.id then st.reads[block.id] = math.max(tonumber(input.offset) or 1, 1) end
      call.own = block.name == "codemode" and call.text:find("mcp__recall__", 1, true) ~= nil
      events[#events + 1] = call
    end
  end
  return events
end

local function read_of(text, first_line)
  if text:find("^Read image file") or text:find("^%[Line %d+ is .* exceeds") then return nil end
  local note = text:sub(-200):match("\n\n%[[^\n]*Use offset=%d+ to continue%.?%]$")
  local shown = note and text:sub(1, -#note - 1) or text
  return { { action = "read", text = shown, details = { first_line = first_line, whole = first_line == 1 and not note } } }
end

local function from_result(message, st)
  local id, text = message.toolCallId, recall.text(message.content)
  local result = { role = "tool_result", tool = message.toolName, call = id, text = text, error = message.isError == true }
  local first_line, patch = st.reads[id or ""], recall.table(message.details).patch
  st.reads[id or ""] = nil
  if first_line and not result.error then
    result.files = read_of(text, first_line)
  elseif message.toolName == "edit" and type(patch) == "string" then
    result.files = { { action = "diff", path = patch:match("^%-%-%- ([^\n\t]+)"), text = patch, details = { normalised = true } } }
  end
  -- What a script did to files and in the shell is recorded only here.
  local events = {}
  for _, nested in ipairs(recall.table(recall.table(message.nestedCalls).calls)) do
    events[#events + 1] = tool_call(nested.name, nested.id, nested.arguments)
    events[#events + 1] = { role = "tool_result", call = nested.id, error = nested.status ~= "ok" }
  end
  events[#events + 1] = result
  return events
end

local function from_message(entry, st)
  local message = recall.table(entry.message)
  if message.role == "user" then
    local went_back = st.leaf ~= nil and entry.parentId ~= st.leaf
    return { { role = "user", text = recall.text(message.content), branch = went_back } }
  elseif message.role == "assistant" then
    return from_assistant(message, st)
  elseif message.role == "toolResult" then
    return from_result(message, st)
  elseif message.role == "bashExecution" then
    return {
      { role = "tool_call", tool = "user_shell", call = entry.id, command = message.command },
      { role = "tool_result", call = entry.id, text = message.output, error = (message.exitCode or 0) ~= 0 },
    }
  end
  return {}
end

local function id_in(file_name)
  return file_name:match("Z_(.+)$") or file_name
end

local function read_entry(entry, st)
  if not st.reads then st.reads, st.id = {}, id_in(st.basename) end
  local events = {}
  if entry.type == "session" then
    st.id, st.project = entry.id or st.id, entry.cwd
    local parent_file = type(entry.parentSession) == "string" and entry.parentSession:match("([^/\\]+)%.jsonl$")
    if parent_file then st.parent, st.relation, st.forked_at = id_in(parent_file), "fork", entry.timestamp end
    return nil
  elseif entry.type == "session_info" then
    st.title = entry.name
  elseif entry.type == "compaction" or entry.type == "branch_summary" then
    events = { { role = "summary", text = entry.summary, branch = entry.type == "branch_summary" } }
  elseif entry.type == "message" then
    events = from_message(entry, st)
  end
  st.leaf = entry.id
  local time = type(entry.timestamp) == "string" and entry.timestamp
  for index, event in ipairs(events) do
    event.ts = entry.timestamp
    -- Entry ids are too short to be unique without their time.
    event.key = entry.id and time and entry.id .. time .. index or nil
    event.copied = st.forked_at and time and time < st.forked_at or nil
  end
  return events
end

return {
  id = "pi",
  version = 1,
  description = "pi",
  resume = "pi --session {id}",
  homes = { "$PI_CODING_AGENT_SESSION_DIR", "$PI_CODING_AGENT_DIR/sessions", "~/.pi/agent/sessions" },
  kind = "line",
  roots = { "." },
  glob = "*.jsonl",
  fields = {
    "type", "id", "parentId", "timestamp", "cwd", "parentSession", "name", "summary",
    "message.role", "message.model", "message.usage.input", "message.usage.output",
    "message.content.type", "message.content.text", "message.content.thinking", "message.content.id",
    "message.content.name", "message.content.arguments", "message.toolCallId", "message.toolName",
    "message.isError", "message.details.patch", "message.nestedCalls.calls",
    "message.command", "message.output", "message.exitCode",
  },
  record = read_entry,
}
