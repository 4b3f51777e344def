-- The Cursor editor: every chat is a header and its messages ("bubbles") in one key-value table.

local CHAT_FIELDS = "name createdAt fullConversationHeadersOnly.bubbleId conversation modelConfig.modelName "
  .. "workspaceIdentifier trackedGitRepos.repoPath subagentInfo.parentComposerId subagentComposerIds"
local BUBBLE_FIELDS = "type text thinking.text toolFormerData createdAt workspaceProjectDir"
local ENTRY_FIELDS = "allComposers.composerId allComposers.workspaceIdentifier allComposers.subagentInfo"
local OLDEST_CHATS = "workbench.panel.aichat.view.aichat.chatdata"
local NO_CONTENT = "composer.content." .. recall.hash("")

local function value_of(table_name, key, database)
  local sql = "SELECT CAST(value AS BLOB) AS value FROM " .. table_name .. " WHERE key = ?"
  return (recall.query(sql, { key }, database)[1] or {}).value
end

-- For what only some versions have, or another workspace's database, which may be damaged.
local function if_possible(action, ...)
  local worked, result = pcall(action, ...)
  return worked and result or nil
end

local function listed_chats(key, database)
  local entries, text = {}, if_possible(value_of, "ItemTable", key, database)
  for _, entry in ipairs(recall.table(recall.table(recall.json(text, ENTRY_FIELDS)).allComposers)) do
    entries[entry.composerId or ""] = entry
  end
  return entries
end

-- By database, what takes long to gather and serves all its chats. A worker lives for one run.
local gathered = {}

local function once(file, name, gather)
  local key = file.path .. name
  gathered[key] = gathered[key] or gather()
  return gathered[key]
end

local function index_entry(id, file)
  local sql = "SELECT workspaceId, CAST(value AS BLOB) AS value FROM composerHeaders WHERE composerId = ?"
  local row = (if_possible(recall.query, sql, { id }) or {})[1]
  if row then return recall.table(row.value), row.workspaceId end
  return once(file, "headers", function() return listed_chats("composer.composerHeaders") end)[id] or {}
end

local function workspace_folder(folder)
  local workspace = recall.table(recall.peek(folder .. "/workspace.json"))
  local several = recall.uri_path(workspace.workspace)
  return recall.uri_path(workspace.folder) or several and several:match("^(.*)/[^/]*%.code%-workspace$")
end

local function project_of(id, chat, entry, workspace_id, file)
  local storage = file.dir .. "/../workspaceStorage/"
  for _, holder in ipairs({ chat, entry }) do
    local identifier = recall.table(holder.workspaceIdentifier)
    local path = recall.table(identifier.uri).fsPath or recall.table(recall.table(holder.trackedGitRepos)[1]).repoPath
    if path then return path end
    workspace_id = workspace_id or identifier.id
  end
  -- Before version 3, only each workspace's own database lists its chats.
  workspace_id = workspace_id or once(file, "workspaces", function()
    local owners = {}
    for _, name in ipairs(recall.list(storage)) do
      for listed in pairs(listed_chats("composer.composerData", storage .. name .. "/state.vscdb")) do
        owners[listed] = name
      end
    end
    return owners
  end)[id]
  return workspace_id and workspace_folder(storage .. workspace_id)
end

local function parent_of(id, chat, entry)
  local parent = recall.table(entry.subagentInfo or chat.subagentInfo).parentComposerId
  return parent ~= id and parent or nil
end

local function tool_events(tool, id)
  local args = recall.table(tool.params)
  for name, value in pairs(recall.table(tool.rawArgs)) do args[name] = value end
  local name, effect = recall.text(tool.name):gsub("_v2$", ""), nil
  local path = args.targetFile or args.target_file or args.file_path or args.relativeWorkspacePath or args.path
  if name == "run_terminal_cmd" or name == "run_terminal_command" then
    effect = { command = args.command }
  elseif name == "read_file" then
    effect = { read = path }
  elseif name == "write" then
    effect = { write = path, text = args.contents or args.content }
  elseif name == "search_replace" then
    effect = { edit = path, old = args.old_string, new = args.new_string, all = args.replace_all }
  elseif name == "delete_file" then
    effect = { delete = path }
  elseif name == "apply_patch" then
    effect = { patch = args.patch or type(tool.rawArgs) == "string" and tool.rawArgs:find("^%*%*%*") and tool.rawArgs }
  end
  local call = recall.tool_call(tool.name, id, args, effect)
  if name == "edit_file" and type(path) == "string" then call.files = { { action = "edit", path = path } } end
  if tool.status == "loading" or tool.status == "running" then return call end

  local outcome, extra = recall.table(tool.result), recall.table(tool.additionalData)
  local text = outcome.output or outcome.contents or next(outcome) and recall.describe(outcome) or tool.result
  local result = { role = "tool_result", call = id, text = recall.text(text or recall.table(tool.error).modelVisibleErrorMessage) }
  result.error = tool.status == "error" or tool.status == "cancelled" or extra.status == "error"
    or extra.userDecision == "rejected" or tool.userDecision == "rejected" or (outcome.exitCode or 0) ~= 0
  if result.error or type(path) ~= "string" then return call, result end
  if name == "read_file" and type(outcome.contents) == "string" then
    local first = tonumber(args.offset or args.startLineOneIndexed or args.start_line_one_indexed)
    local is_part = first or args.limit or outcome.didShortenLineRange or outcome.didShortenCharRange
    local total = tonumber(outcome.totalLinesInFile or outcome.totalLines)
    local whole = not is_part and (not total or total <= select(2, outcome.contents:gsub("\n", "")) + 1)
    result.files = { { action = "read", text = outcome.contents, details = { first_line = first or 1, whole = whole } } }
  elseif type(outcome.afterContentId) == "string" then
    local before, after = outcome.beforeContentId, value_of("cursorDiskKV", outcome.afterContentId)
    local old = type(before) == "string" and before ~= NO_CONTENT and value_of("cursorDiskKV", before) or nil
    result.text = after
    result.files = after and { { action = "write", path = path, text = after, old = old } }
  end
  return call, result
end

local function add_bubble(bubble, id, session, events)
  local function add(event)
    if event then events[#events + 1], event.ts = event, bubble.createdAt end
  end
  session.project = session.project or bubble.workspaceProjectDir
  if bubble.type == 1 then
    return add({ role = session.parent and "task" or "user", text = recall.text(bubble.text) })
  end
  add({ role = "thinking", text = recall.text(recall.table(bubble.thinking).text) })
  add({ role = "assistant", text = recall.text(bubble.text) })
  local tool = recall.table(bubble.toolFormerData)
  if type(tool.name) == "string" then
    local call, result = tool_events(tool, tool.toolCallId or id)
    add(call)
    add(result)
  end
end

local function decoded(key, fields)
  local text = value_of("cursorDiskKV", key)
  local value = text and recall.json(text, fields)
  if text and type(value) ~= "table" then recall.skip(key .. " is not a JSON object") end
  return type(value) == "table" and value or nil
end

local function read_chat(id, file)
  local chat = decoded("composerData:" .. id, CHAT_FIELDS) or {}
  local headers, inline = recall.table(chat.fullConversationHeadersOnly), recall.table(chat.conversation)
  if not (headers[1] or inline[1]) then return nil end
  local entry, workspace_id = index_entry(id, file)
  local session = {
    title = chat.name or entry.name, started_at = chat.createdAt, model = recall.table(chat.modelConfig).modelName,
    project = project_of(id, chat, entry, workspace_id, file), parent = parent_of(id, chat, entry), resumable = false,
  }
  session.relation = session.parent and "subagent"
  for _, child in ipairs(recall.table(chat.subagentComposerIds)) do
    recall.emit({ id = child, parent = id, relation = "subagent" })
  end
  local events = {}
  for _, header in ipairs(headers) do
    local bubble = header.bubbleId and decoded("bubbleId:" .. id .. ":" .. header.bubbleId, BUBBLE_FIELDS)
    if bubble then add_bubble(bubble, header.bubbleId, session, events) end
  end
  for index, bubble in ipairs(headers[1] and {} or inline) do add_bubble(bubble, index, session, events) end
  return session, events
end

local function read_oldest_chat(id, file)
  for _, tab in ipairs(recall.table(recall.table(value_of("ItemTable", OLDEST_CHATS)).tabs)) do
    if tab.tabId == id then
      local events = {}
      for index, bubble in ipairs(recall.table(tab.bubbles)) do
        events[index] = { role = bubble.type == "user" and "user" or "assistant", text = bubble.text or bubble.rawText }
      end
      local project = workspace_folder(file.dir)
      return { title = tab.chatTitle, project = project, started_at = tab.lastSendTime, resumable = false }, events
    end
  end
end

local OLDEST_TABS = ([[
  FROM ItemTable i, json_each(iif(json_valid(CAST(i.value AS TEXT)), CAST(i.value AS TEXT), '{}'), '$.tabs') tab
  WHERE i.key = '%s']]):format(OLDEST_CHATS)

return {
  id = "cursor",
  version = 1,
  description = "the Cursor editor",
  homes = { "$XDG_CONFIG_HOME/Cursor/User", "~/.config/Cursor/User", "~/Library/Application Support/Cursor/User" },
  readers = {
    {
      kind = "sqlite",
      roots = { "globalStorage/state.vscdb" },
      glob = "state.vscdb",
      -- ItemTable also holds sign-in tokens, so only named keys are fetched from it.
      tables = { "cursorDiskKV", "composerHeaders", "ItemTable" },
      side_files = { "{dir}/../workspaceStorage/*/workspace.json", "{dir}/../workspaceStorage/*/state.vscdb" },
      keys = "SELECT substr(key, 14) FROM cursorDiskKV WHERE key > 'composerData:' AND key < 'composerData;'",
      stamp = [[
        SELECT CAST(value AS BLOB) FROM cursorDiskKV WHERE key = 'composerData:' || :key
        UNION ALL SELECT CAST(value AS BLOB) FROM cursorDiskKV
        WHERE key > 'bubbleId:' || :key || ':' AND key < 'bubbleId:' || :key || ';']],
      changed = [[
        SELECT iif(key GLOB 'bubbleId:*', substr(key, 10, instr(substr(key, 10), ':') - 1), substr(key, 14)), rowid
        FROM cursorDiskKV WHERE rowid >= :since]],
      session = read_chat,
    },
    {
      kind = "sqlite",
      roots = { "workspaceStorage/*/state.vscdb" },
      dormant = true,
      tables = { "ItemTable" },
      side_files = { "{dir}/workspace.json" },
      keys = "SELECT tab.value ->> 'tabId' " .. OLDEST_TABS,
      stamp = "SELECT tab.value " .. OLDEST_TABS .. " AND tab.value ->> 'tabId' = :key",
      session = read_oldest_chat,
    },
  },
}
