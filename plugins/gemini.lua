-- Gemini CLI: a JSONL log of updates to a chat, or in older versions one JSON document.

local function tool_call(call, args)
  local name, path, effect = call.name, args.file_path or args.absolute_path, nil
  if name == "run_shell_command" then
    effect = { command = args.command }
  elseif name == "read_file" then
    effect = { read = path }
  elseif name == "write_file" then
    effect = { write = path, text = args.content }
  elseif name == "replace" then
    local all = args.allow_multiple == true or (tonumber(args.expected_replacements) or 1) > 1
    effect = { edit = path, old = args.old_string, new = args.new_string, all = all }
  end
  return recall.tool_call(name, call.id, args, effect)
end

local function read_of(text, hides_line_ends)
  local details = { first_line = 1, whole = true, normalised = hides_line_ends or nil }
  local _, stop = text:find("--- FILE CONTENT (truncated) ---\n", 1, true)
  if stop and text:find("^%s*IMPORTANT: The file content") then
    details.first_line = tonumber(text:match("Showing lines (%d+)"))
    text, details.whole, details.cut = text:sub(stop + 1), false, text:find("... [truncated]", stop, true) and true
  elseif text:find("^Cannot display content of") or text:find("^Binary content") then
    return nil
  end
  return { action = "read", text = text, details = details }
end

local function tool_result(call, hides_line_ends)
  local response = {}
  for _, part in ipairs(recall.table(call.result)) do
    local answer = recall.table(part.functionResponse)
    if answer.response and (answer.id == call.id or not next(response)) then response = recall.table(answer.response) end
  end
  local text, shown = recall.text(response.error or response.output), call.resultDisplay
  local result = { role = "tool_result", call = call.id, ts = call.timestamp, text = text }
  result.error = call.status ~= "success" or response.error ~= nil
  if result.error then return result end
  if call.name == "run_shell_command" then
    -- The command's own output could say the same, so only the last such line counts.
    result.error = (tonumber(text:match("^.*\nExit Code: (%-?%d+)")) or 0) ~= 0
    if type(shown) == "string" and (shown ~= "" or not result.error) then
      result.text = shown
    else
      result.text = text:gsub("</?untrusted_context>\n?", "")
    end
  elseif call.name == "read_file" and type(response.output) == "string" then
    local read = read_of(text, hides_line_ends)
    if read then result.text, result.files = read.text, { read } end
  elseif type(shown) == "table" and type(shown.newContent) == "string" then
    local old = not shown.isNewFile and type(shown.originalContent) == "string" and shown.originalContent or nil
    result.text = text:match("^(.-) Here is the updated code:") or text
    local details = { normalised = old and true }
    result.files = { { action = "write", path = shown.filePath, text = shown.newContent, old = old, details = details } }
  end
  return result
end

local function prose(content, is_prompt)
  if type(content) ~= "table" then content = { { text = content } } end
  local texts = {}
  for _, part in ipairs(content[1] and content or { content }) do
    local text = type(part) == "string" and part or not part.thought and recall.text(part.text) or ""
    -- What follows is the content of the files that the prompt mentioned with @.
    if is_prompt and text:find("^%s*%-%-%- Content from referenced files") then break end
    text = text:match("^%s*<loaded_context>.-</loaded_context>%s*(.*)") or text
    if text ~= "" and not text:find("^<session_context>") and not text:find("^<hook_context>") then
      texts[#texts + 1] = text
    end
  end
  return table.concat(texts, "\n")
end

-- The header and the messages. A message is written again as it progresses, and the last wins.
local function fold(text)
  local header, messages, places, went_back = {}, {}, {}, nil
  local function put(message, line)
    local place = places[message.id or message] or #messages + 1
    local earlier = messages[place] or { line = line, branch = went_back }
    message.line, message.branch, went_back = earlier.line, earlier.branch, nil
    places[message.id or message], messages[place] = place, message
  end
  local lines = recall.lines(text)
  for number, line in ipairs(lines) do
    -- Patches only restate messages in another form, so they are not even decoded.
    local record = line:find("%S") and not line:find('^{"%$patch"') and (recall.json(line) or line)
    if type(record) == "table" then
      if record["$rewindTo"] then
        went_back = true
      elseif record.type then
        put(record, number)
      else
        for name, value in pairs(recall.table(record["$set"] or record)) do header[name] = value end
        for _, message in ipairs(recall.table(header.messages)) do
          if not places[message.id or message] then put(message, number) end
        end
        header.messages = nil
      end
    elseif record and (number < #lines or text:find("\n$", -1)) then
      recall.skip(("line %d: not a JSON record"):format(number))
    end
  end
  return header, messages
end

local function project_of(doc, header, messages)
  local folder, name = doc.dir:match("^(.*/([^/]+))/chats")
  local recorded = folder and recall.read(folder .. "/.project_root")
  if recorded and recorded:find("%S") then return recall.trim(recorded) end
  local paths = {}
  for path, short in pairs(recall.table(recall.table(recall.peek(doc.home .. "/projects.json")).projects)) do
    if short == name then return path end
    paths[#paths + 1] = path
  end
  for _, message in ipairs(messages) do
    for _, call in ipairs(recall.table(message.toolCalls)) do
      local args = recall.table(call.args)
      paths[#paths + 1] = args.file_path or args.absolute_path or args.path or args.dir_path
      paths[#paths + 1] = recall.table(call.resultDisplay).filePath
    end
  end
  -- Older versions record only a hash of the path.
  return recall.find_project(function(path) return recall.hash(path) == (header.projectHash or name) end, paths)
end

local function read_chat(doc)
  local is_log = doc.name:find("%.jsonl$") ~= nil
  local header, messages
  if is_log then
    header, messages = fold(doc.text)
  else
    header = recall.json(doc.text) or doc.text:find("%S") and error("not valid JSON", 0) or {}
    messages = recall.table(header.messages)
  end
  local parent = doc.dir:match("/chats/([^/]+)$")
  local session = {
    id = header.sessionId, project = project_of(doc, header, messages), tokens_in = 0, tokens_out = 0,
    parent = parent, relation = (parent or header.kind == "subagent") and "subagent" or nil,
  }
  session.title = not session.relation and header.summary or nil
  local events = {}
  for _, message in ipairs(messages) do
    local function add(event)
      event.ts, event.line = event.ts or message.timestamp, message.line
      events[#events + 1] = event
    end
    if message.type == "user" then
      local text = prose(message.displayContent or message.content, true)
      local role = text:find("^<state_snapshot>") and "summary" or session.relation and "task" or "user"
      add({ role = role, text = text, branch = message.branch })
    elseif message.type == "gemini" then
      local tokens = recall.table(message.tokens)
      session.model = message.model or session.model
      session.tokens_in = session.tokens_in + (tokens.input or 0)
      session.tokens_out = session.tokens_out + (tokens.output or 0)
      for _, thought in ipairs(recall.table(message.thoughts)) do
        add({ role = "thinking", text = recall.trim(recall.text(thought.subject) .. "\n" .. recall.text(thought.description)) })
      end
      add({ role = "assistant", text = prose(message.content) })
      for _, call in ipairs(recall.table(message.toolCalls)) do
        add(tool_call(call, recall.table(call.args)))
        if call.result or call.status == "error" or call.status == "cancelled" then add(tool_result(call, is_log)) end
      end
    end
  end
  return session, events
end

return {
  id = "gemini",
  version = 1,
  description = "Gemini CLI",
  resume = "gemini --resume {id}",
  homes = { "$GEMINI_CLI_HOME/.gemini", "~/.gemini" },
  kind = "file",
  roots = { "tmp/*/chats" },
  glob = { "*.jsonl", "*.json" },
  side_files = { "{dir}/../.project_root", "{dir}/../../.project_root", "{home}/projects.json" },
  uses_projects = true,
  file = read_chat,
}
