-- Cline, in any editor or on its own: each task's messages as the interface showed them.

local EDITORS = { "Code", "Code - Insiders", "VSCodium", "Cursor", "Windsurf" }
local SETTINGS_FOLDERS = { "$XDG_CONFIG_HOME", "~/.config", "~/Library/Application Support" }
local ROLES = {
  task = "user", user_feedback = "user", text = "assistant", completion_result = "assistant",
  reasoning = "thinking", followup = "assistant", plan_mode_respond = "assistant", subtask_result = "tool_result",
  command_output = "tool_result", mcp_server_response = "tool_result", error = "tool_result", diff_error = "tool_result",
}

local function homes_of(extension)
  local homes = {}
  for _, folder in ipairs(SETTINGS_FOLDERS) do
    for _, editor in ipairs(EDITORS) do
      homes[#homes + 1] = ("%s/%s/User/globalStorage/%s"):format(folder, editor, extension)
    end
  end
  for _, server in ipairs({ "vscode", "cursor" }) do
    homes[#homes + 1] = ("~/.%s-server/data/User/globalStorage/%s"):format(server, extension)
  end
  return homes
end

local function event_of(message, name, text)
  if name == "tool" then
    local tool = recall.table(text)
    local call = { role = "tool_call", tool = tool.tool or "tool", text = text }
    if type(tool.path) == "string" then
      local changes = tool.diff or tool.tool ~= "readFile" and tool.content
      local action = tool.tool == "readFile" and "read" or changes and not tool.tool:find("^[ls]") and "edit"
      call.text = recall.text({ tool.path, tool.regex or false, changes })
      -- The interface keeps what was proposed, but not whether it worked.
      call.files = action and { { action = action, path = tool.path } } or nil
    elseif tool.tool then
      call.text = recall.describe(tool)
    end
    return call
  elseif name == "command" then
    return { role = "tool_call", tool = "execute_command", command = text:gsub("REQ_APP$", ""), call = message.ts }
  elseif name == "use_mcp_server" then
    local use = recall.table(text)
    return recall.tool_call(("mcp__%s__%s"):format(use.serverName, use.toolName), message.ts, recall.table(use.arguments))
  elseif name == "condense_context" then
    return { role = "summary", text = recall.table(message.contextCondense).summary }
  elseif name == "followup" or name == "plan_mode_respond" then
    text = recall.table(text).question or recall.table(text).response or text
  end
  return ROLES[name] and { role = ROLES[name], text = text, error = name == "error" or name == "diff_error" }
end

-- Cline's list of all tasks changes with each, so it is only peeked at, and once in a run.
local listed = {}

local function history_item(doc, id)
  if not listed[doc.home] then
    listed[doc.home] = {}
    for _, item in ipairs(recall.table(recall.peek(doc.dir .. "/../../state/taskHistory.json"))) do
      listed[doc.home][item.id or ""] = item
    end
  end
  return listed[doc.home][id] or recall.table(recall.read(doc.dir .. "/history_item.json"))
end

local function read_task(doc)
  local id = doc.dir:match("[^/]+$")
  local messages = recall.json(doc.text) or doc.text:find("%S") and error("not valid JSON", 0) or {}
  local item, events, call = history_item(doc, id), {}, nil
  local session = {
    id = id, project = item.cwdOnTaskInitialization or item.workspace, parent = item.parentTaskId,
    relation = item.parentTaskId and "subagent", tokens_in = item.tokensIn, tokens_out = item.tokensOut, cost_usd = item.totalCost,
  }
  for index, message in ipairs(messages) do
    local name, text = message.type == "ask" and message.ask or message.say, recall.text(message.text)
    if name == "api_req_started" and not session.project then
      session.project = text:match("# Current Work%a+ Directory %((.-)%) Files")
    end
    -- The opening message is the task, whatever it is called.
    if index == 1 and name == "text" and (not item.task or recall.trim(item.task) == recall.trim(text)) then name = "task" end
    if index == 1 and name ~= "task" and item.task then events[1] = { role = "user", text = item.task, ts = message.ts } end
    local event = not (message.partial and index == #messages) and event_of(message, name, text)
    if event then
      if name == "command_output" or name == "mcp_server_response" then event.call = call end
      if event.role == "tool_call" then call = event.call end
      events[#events + 1], event.ts = event, message.ts
    end
  end
  if session.parent and events[1] and events[1].role == "user" then events[1].role = "task" end
  return session, events
end

local homes = homes_of("saoudrizwan.claude-dev")
table.insert(homes, "~/.cline/data")

return {
  id = "cline",
  version = 1,
  description = "Cline",
  homes = homes,
  homes_of = homes_of, -- for the extensions that descend from Cline
  kind = "file",
  roots = { "tasks" },
  glob = "ui_messages.json",
  skip = "checkpoints",
  side_files = { "{dir}/history_item.json", "{dir}/../../state/taskHistory.json" },
  file = read_task,
}
