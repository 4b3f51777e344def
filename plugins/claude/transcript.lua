-- One JSONL transcript for each session or subagent.

local INJECTED_TAGS = {
  ["system-reminder"] = true, ["ide_opened_file"] = true, ["ide_selection"] = true,
  ["ide_diagnostics"] = true, ["local-command-caveat"] = true, ["local-command-stdout"] = true,
  ["local-command-stderr"] = true, ["user-prompt-submit-hook"] = true,
  ["system_instruction"] = true, ["system-instruction"] = true,
}
local PROMPTS_REMEMBERED = 40
local READ_LIMIT = 2000 -- lines of a read, and in older versions characters of a line

local function blocks_of(content)
  return type(content) == "string" and { { type = "text", text = content } } or recall.table(content)
end

local function inside(text, tag)
  return recall.between(text, "<" .. tag .. ">", "</" .. tag .. ">")
end

-- The client appends reminders to prompts and to tool output.
local function without_reminders(text)
  local start = text:find("<system-reminder>", 1, true)
  while start do
    local _, stop = text:find("</system-reminder>", start, true)
    if not stop then break end
    if start == 1 or text:byte(start - 1) == 10 then
      text = text:sub(1, start - 1) .. text:sub(stop + 1)
      stop = start
    end
    start = text:find("<system-reminder>", stop, true)
  end
  return text
end

-- What is left of a block of a prompt once the client's and the editor's additions are gone.
local function typed_part(text)
  while true do
    local tag = text:match("^%s*<([%w_-]+)>")
    if not INJECTED_TAGS[tag] then break end
    local _, stop = text:find("</" .. tag .. ">", 1, true)
    text = stop and text:sub(stop + 1):gsub("^%s+", "") or ""
  end
  if text:find("^%[Request interrupted by user") then return "" end
  if text:find("<pasted_content", 1, true) then
    text = text:gsub('\n*<pasted_content id="[^"]*">\n?', "\n"):gsub('\n?</pasted_content id="[^"]*">', "")
    text = text:gsub("^\n", ""):gsub("\n$", "")
  end
  return without_reminders(text)
end

-- Undoes line numbers. Returns each run of consecutive lines, and the text that follows the last.
local function unnumbered(text)
  local runs, run, rest = {}, nil, {}
  for line in (text .. "\n"):gmatch("(.-)\n") do
    local number, content = line:match("^ *(%d+)\t(.*)")
    if not number then number, content = line:match("^ *(%d+)→(.*)") end
    if not number then
      run, rest[#rest + 1] = nil, line
    elseif run then
      run[#run + 1] = content
    else
      run, rest = { content, first = tonumber(number) }, {}
      runs[#runs + 1] = run
    end
  end
  return runs, table.concat(rest, "\n")
end

local function has_cut_line(text)
  local half = READ_LIMIT // 2
  for probe = 1, #text - half, half do -- long lines are rare, so look for one before counting
    if (text:find("\n", probe, true) or #text + 1) - probe >= half then
      for line in text:gmatch("[^\n]+") do
        if utf8.len(line) == READ_LIMIT then return true end
      end
      break
    end
  end
end

local function read_of(path, text, first_line, whole)
  local details = { normalised = true, first_line = first_line ~= 1 and first_line or nil }
  details.cut = has_cut_line(text)
  details.whole = whole and not details.cut or nil
  return { action = "read", path = path, text = text, details = details }
end

local function structured_read(file)
  local whole = file.startLine == 1 and file.numLines == file.totalLines
  local read = read_of(file.filePath, file.content, file.startLine, whole)
  -- The client counts the empty piece after a final newline as a line.
  read.details.total_lines = not whole and file.totalLines and file.totalLines - 1 or nil
  return read
end

-- Subagents' reads have only the numbered text. One that stops short of its limit reached the end.
local function numbered_read(text, limit)
  local runs, rest = unnumbered(text)
  local run = runs[1]
  if not run then return nil end
  local is_cut = #run == limit or rest:find("[Tt]runcated") or rest:lower():find("partial")
  return read_of(nil, table.concat(run, "\n"), run.first, run.first == 1 and not is_cut)
end

local function edit_of(path, old, new, all)
  local takes_newline = new == "" and old:sub(-1) ~= "\n"
  return {
    action = "edit", path = path, old = old, text = new,
    details = { all = all == true or nil, takes_newline = takes_newline or nil },
  }
end

-- The file before a change, and the change itself where it is not the one that was asked for.
local function change_evidence(outcome)
  local path, files = outcome.filePath, {}
  local before = outcome.originalFile or outcome.originalFileContents
  if type(before) == "string" then
    files[1] = { action = "snapshot", path = path, text = before, details = { normalised = true } }
  end
  if type(outcome.content) == "string" and (outcome.userModified or path:find("/memory/", 1, true)) then
    files[#files + 1] = { action = "write", path = path, text = outcome.content }
  elseif outcome.userModified and outcome.oldString and outcome.newString then
    files[#files + 1] = edit_of(path, outcome.oldString, outcome.newString, outcome.replaceAll)
  end
  return files
end

local function tool_call(block, input)
  local name, path = block.name, input.file_path
  if (name == "Edit" or name == "MultiEdit") and type(path) == "string" then
    local texts, files = { path }, {}
    for _, edit in ipairs(type(input.edits) == "table" and input.edits or { input }) do
      if type(edit.old_string) == "string" and type(edit.new_string) == "string" then
        files[#files + 1] = edit_of(path, edit.old_string, edit.new_string, edit.replace_all)
        texts[#texts + 1] = edit.old_string .. "\n→\n" .. edit.new_string
      end
    end
    return { role = "tool_call", tool = name, call = block.id, text = table.concat(texts, "\n"), files = files }
  end
  local effect = name == "Bash" and { command = input.command } or name == "Read" and { read = path }
    or name == "Write" and { write = path, text = input.content }
  local call = recall.tool_call(name, block.id, input, effect)
  if name == "NotebookEdit" and type(input.notebook_path) == "string" then
    call.files = { { action = "edit", path = input.notebook_path } }
  end
  return call
end

-- Oversized output is kept beside the transcript. The recorded path may be another machine's.
local function spilled_output(text, st)
  local session, name = text:match("([^/\n]+)/tool%-results/([^/%s]+)")
  if not name then return nil end
  local project_dir = st.dir:match("^(.*)/[^/]+/subagents") or st.dir
  return recall.read(project_dir .. "/" .. session .. "/tool-results/" .. name)
    or recall.read(project_dir .. "/" .. st.basename .. "/tool-results/" .. name)
end

local function tool_result(block, outcome, st)
  local text = recall.text(block.content)
  local result = { role = "tool_result", call = block.tool_use_id, error = block.is_error == true }
  local read_limit = st.reads[block.tool_use_id or ""]
  st.reads[block.tool_use_id or ""] = nil
  if text:find("^<persisted%-output>") then
    local whole = spilled_output(text, st)
    text, result.abridged = whole or text, not whole
  elseif type(outcome.file) == "table" and type(outcome.file.content) == "string" then
    text, result.files = outcome.file.content, { structured_read(outcome.file) }
  elseif read_limit and text:find("^ *%d+[\t\226]") then
    result.files = { numbered_read(text, read_limit) }
    text = result.files[1] and result.files[1].text or text
  elseif read_limit and text:find("^<system%-reminder>Warning: the file exists but the contents are empty") then
    text, result.files = "", { read_of(nil, "", 1, true) }
  else
    text = without_reminders(text)
  end
  if type(outcome.filePath) == "string" then result.files = change_evidence(outcome) end
  result.text = text
  return result
end

-- What the client records under the role `user` in one block of text.
local function user_text(text, record)
  local tag = text:match("^%s*<([%w_-]+)>")
  if tag == "command-name" or tag == "command-message" then
    local name, arguments = inside(text, "command-name"), inside(text, "command-args") or ""
    local typed = name and (arguments == "" and name or name .. " " .. arguments)
    return { role = "tool_call", tool = "slash_command", text = typed }
  elseif tag == "bash-input" then
    return { role = "tool_call", tool = "user_shell", command = inside(text, tag), call = record.uuid }
  elseif tag == "bash-stdout" or tag == "bash-stderr" then
    local output = (inside(text, "bash-stdout") or "") .. (inside(text, "bash-stderr") or "")
    return { role = "tool_result", tool = "user_shell", text = output, call = record.parentUuid }
  elseif tag == "task-notification" then
    return { role = "tool_result", tool = "Agent", text = inside(text, "result") or inside(text, "summary") }
  elseif record.isCompactSummary or text:find("^This session is being continued from a previous") then
    return { role = "summary", text = text:match("^This session is being continued[^\n]*\n+(.*)") or text }
  end
  return { role = record.isSidechain and "task" or "user", text = typed_part(text) }
end

-- A prompt with the same parent as an earlier one replaces it: the person went back.
local function is_rewind(record, st)
  local parent = record.parentUuid
  if type(parent) ~= "string" then return false end
  for _, earlier in ipairs(st.prompt_parents) do
    if earlier == parent then return true end
  end
  table.insert(st.prompt_parents, parent)
  if #st.prompt_parents > PROMPTS_REMEMBERED then table.remove(st.prompt_parents, 1) end
  return false
end

local function from_user(record, content, st)
  local blocks, events, prompt = blocks_of(content), {}, nil
  -- As a string it is a tool's own output, which `recall.table` would decode.
  local outcome = #blocks == 1 and type(record.toolUseResult) == "table" and record.toolUseResult or {}
  for _, block in ipairs(blocks) do
    if block.type == "tool_result" then
      local result = tool_result(block, outcome, st)
      if result.error and result.text:find("File has been [%a ]*modified") then
        result.files = { { action = "read", details = { changed = true } } }
      end
      events[#events + 1] = result
    end
  end
  if #events > 0 or record.isMeta then return events end
  for _, block in ipairs(blocks) do
    local event = type(block.text) == "string" and user_text(block.text, record)
    if event and event.text ~= "" then
      if prompt and event.role == prompt.role then
        prompt.text = prompt.text .. "\n" .. event.text
      else
        events[#events + 1] = event
        if event.role == "user" or event.role == "task" then prompt = event end
      end
    end
  end
  if prompt and prompt.role == "user" then prompt.branch = is_rewind(record, st) end
  return events
end

local function from_assistant(message, st)
  if message.model == "<synthetic>" then return {} end
  st.model = message.model or st.model
  if message.id ~= st.reply and type(message.usage) == "table" then
    st.reply = message.id
    st.tokens_in = (st.tokens_in or 0) + (message.usage.input_tokens or 0)
    st.tokens_out = (st.tokens_out or 0) + (message.usage.output_tokens or 0)
  end
  local events = {}
  for _, block in ipairs(blocks_of(message.content)) do
    if block.type == "text" then
      events[#events + 1] = { role = "assistant", text = block.text }
    elseif block.type == "thinking" then
      events[#events + 1] = { role = "thinking", text = block.thinking }
    elseif block.type == "tool_use" then
      local input = type(block.input) == "table" and block.input or {}
      events[#events + 1] = tool_call(block, input)
      if block.name == "Read" and block.id then st.reads[block.id] = tonumber(input.limit) or READ_LIMIT end
    end
  end
  return events
end

-- The client shows the parts of a file that something else has changed since the agent read it.
local function changed_file(attachment)
  local files, texts = {}, {}
  local length = recall.table(attachment.rereadEntry).contentLength
  for index, run in ipairs((unnumbered(attachment.snippet))) do
    local text = table.concat(run, "\n")
    if utf8.len(text) ~= length then text = text .. "\n" end
    files[index] = read_of(attachment.filename, text, run.first, run.first == 1 and utf8.len(text) == length)
    files[index].details.changed, texts[index] = true, text
  end
  files[1] = files[1] or { action = "read", path = attachment.filename, details = { changed = true } }
  return { role = "tool_result", tool = "file_changed", text = table.concat(texts, "…\n"), files = files }
end

-- Interactive sessions copy a file before its first edit, and at each prompt after a change.
local function from_backups(record, st)
  local backups = recall.table(recall.table(record.snapshot).trackedFileBackups)
  if record.trackingPath then backups = { [record.trackingPath] = record.backup } end
  local paths, events = {}, {}
  for path, backup in pairs(backups) do
    if st.backups[path] ~= backup.version and (st.project or path:find("^/")) then paths[#paths + 1] = path end
  end
  table.sort(paths)
  for _, path in ipairs(paths) do
    local backup = backups[path]
    local name = backup.backupFileName
    local text = name and recall.read(st.home .. "/file-history/" .. st.id .. "/" .. name)
    st.backups[path] = backup.version
    if backup.backupTime and (text and utf8.len(text) or not name and backup.version ~= 1) then
      events[#events + 1] = {
        role = "tool_result", tool = "file_backup", ts = backup.backupTime, key = path .. backup.backupTime,
        files = { { action = "snapshot", path = path, text = text or nil } },
      }
    end
  end
  return events[1] and events
end

local function from_attachment(record, st)
  local attachment = recall.table(record.attachment)
  if attachment.type == "queued_command" then
    return from_user({ isSidechain = record.isSidechain, isMeta = attachment.isMeta }, attachment.prompt, st)
  elseif attachment.type == "edited_text_file" and attachment.filename and attachment.snippet then
    return { changed_file(attachment) }
  end
  local file = attachment.type == "file" and recall.table(attachment.content).file
  if type(file) == "table" and type(file.content) == "string" then
    return { { role = "tool_result", tool = "Read", text = file.content, files = { structured_read(file) } } }
  end
  return {}
end

local function begin(st)
  st.id = st.basename:gsub("^agent%-", "")
  st.resumable = true -- whatever the list of prompts said of this session
  st.is_agent_file = st.id ~= st.basename
  st.reads, st.prompt_parents, st.summaries, st.uuids, st.chains, st.backups = {}, {}, {}, {}, {}, {}
end

-- Versions before 2.1 title a message, which may belong to another file.
local function note_title(record, st)
  if record.type == "custom-title" then
    st.custom_title = record.customTitle
  elseif record.type == "ai-title" then
    st.given_title = record.aiTitle
  elseif record.type == "summary" and type(record.leafUuid) == "string" then
    local leaf = record.leafUuid:sub(1, 8)
    if st.uuids[leaf] then st.given_title = record.summary else st.summaries[leaf] = record.summary end
  elseif record.uuid then
    local leaf = record.uuid:sub(1, 8)
    st.given_title = st.summaries[leaf] or st.given_title
    if not record.version or record.version < "2.1" then st.uuids[leaf] = true end
  end
  st.title = st.custom_title or st.given_title
end

local function note_lineage(record, st)
  if st.is_agent_file then
    st.parent, st.relation = st.parent or record.sessionId, "subagent"
    st.born = #st.id < 12 and st.parent or nil -- version 2.0's ids are short enough to recur
    return
  end
  -- A fork's copies name their origin, in one field or another.
  local origin = recall.table(record.forkedFrom).sessionId or record.requestSessionId or record.sessionId
  if origin ~= st.id then st.origin = origin or st.origin end
  st.has_own_records = st.has_own_records or record.sessionId == st.id
  if st.origin and st.has_own_records then st.parent, st.relation = st.origin, "fork" end
end

-- Version 1.0 writes subagents into the parent's file. Each is named after its first record.
local function emit_inline_subagent(record, events, st)
  local id = st.chains[record.parentUuid or ""] or record.uuid
  st.chains[record.uuid] = id
  recall.emit({ id = id, parent = st.id, relation = "subagent", project = st.project }, events)
end

local function read_record(record, st)
  if not st.id then begin(st) end
  if st.is_warmup then return nil end
  note_title(record, st)
  st.project = st.project or record.cwd
  if record.snapshot or record.backup then return from_backups(record, st) end

  local message, events = recall.table(record.message), {}
  if record.type == "user" then
    st.is_warmup = st.is_agent_file and not st.parent and recall.text(message.content) == "Warmup"
    if st.is_warmup then return nil end
    note_lineage(record, st)
    events = from_user(record, message.content, st)
  elseif record.type == "assistant" then
    note_lineage(record, st)
    events = from_assistant(message, st)
  elseif record.type == "attachment" then
    events = from_attachment(record, st)
  elseif record.subtype == "local_command" then
    events = from_user(record, record.content, st)
  end

  for index, event in ipairs(events) do
    event.ts = record.timestamp
    if record.cwd ~= st.project and type(record.cwd) == "string" then event.working_in = record.cwd end
    event.key = record.uuid and record.uuid .. index
  end
  if record.isSidechain and record.uuid and not st.is_agent_file then
    return emit_inline_subagent(record, events, st)
  end
  return events[1] and events
end

return {
  kind = "line",
  roots = { "projects" },
  glob = "*.jsonl",
  side_files = {
    "{dir}/*/tool-results/*", "{dir}/../tool-results/*", "{dir}/../../../tool-results/*",
    "{home}/file-history/*/*",
  },
  ignore_types = {
    "progress", "queue-operation", "last-prompt", "api-request", "api-request-blob", "api-request-shape",
    "api-request-route", "call-started", "tools-used", "mode", "permission-mode",
  },
  fields = {
    "type", "subtype", "uuid", "parentUuid", "timestamp", "sessionId", "requestSessionId", "cwd",
    "version", "isSidechain", "isMeta", "isCompactSummary", "forkedFrom.sessionId",
    "customTitle", "aiTitle", "summary", "leafUuid", "content",
    "message.id", "message.model", "message.usage.input_tokens", "message.usage.output_tokens",
    "message.content.type", "message.content.text", "message.content.thinking",
    "message.content.id", "message.content.name", "message.content.input",
    "message.content.tool_use_id", "message.content.is_error", "message.content.content.text",
    "toolUseResult.filePath", "toolUseResult.originalFile", "toolUseResult.originalFileContents",
    "toolUseResult.file.filePath", "toolUseResult.file.content", "toolUseResult.file.startLine",
    "toolUseResult.file.numLines", "toolUseResult.file.totalLines",
    "toolUseResult.content", "toolUseResult.userModified", "toolUseResult.oldString",
    "toolUseResult.newString", "toolUseResult.replaceAll",
    "snapshot.trackedFileBackups", "trackingPath", "backup",
    "attachment.filename", "attachment.snippet", "attachment.rereadEntry.contentLength",
    "attachment.type", "attachment.isMeta", "attachment.prompt.text", "attachment.content.file",
  },
  record = read_record,
}
