-- Aider: one Markdown log in each project. `#### ` marks what was typed and `> ` Aider's own output.

local function is_start_up(line)
  return line:find("^Aider v") or line:find("^%a+ model: ") or line:find("^Model: ") or line:find("^Git repo: ")
    or line:find("^Repo%-map: ") or line:find("^Tokens: ") or line:find("^%S*/aider%f[%s\0]") or line:find("^aider %-")
end

local function read_log(doc)
  local session, events, fence, times = nil, {}, nil, {}
  local function close()
    for _, event in ipairs(events) do
      event.text, event.lines, event.ts = recall.trim(table.concat(event.lines, "\n")), nil, session.started_at
      if event.role == "user" and event.text:find("^/%a") and not event.text:find("^/%a+ .+ .") then
        event.role, event.tool = "tool_call", "slash_command"
      end
    end
    if session and session.has_prompt then recall.emit(session, events) end
  end
  local function add(role, text, number)
    local last = events[#events]
    if not last or last.role ~= role then
      if not text:find("%S") then return end
      last = { role = role, tool = role == "tool_result" and "aider" or nil, lines = {}, line = number }
      events[#events + 1] = last
    end
    table.insert(last.lines, text)
  end
  for number, line in ipairs(recall.lines(doc.text)) do
    local started = line:match("^# aider chat started at (.*)")
    if started or not session then
      close()
      local time = started or ""
      times[time] = (times[time] or 0) + 1
      local anchor = time .. times[time]
      local id = recall.hash(doc.path .. anchor):sub(1, 16)
      session = { id = id, anchor = anchor, project = doc.dir, started_at = recall.time(time, "local") }
      events, fence = {}, nil
    end
    -- Aider ends its own lines with two spaces, unlike a reply's headings and quotes.
    local mark, rest = line:match("^(####) ?(.*)")
    if not mark then mark, rest = line:match("^(>) (.*)") end
    if mark and (line:find("^#####") or fence and line:sub(-2) ~= "  ") then mark = nil end
    if mark then
      fence, rest = nil, rest:gsub("  $", "")
      session.has_prompt = session.has_prompt or mark == "####"
      session.model = rest:match("^Main model: (%S+)") or rest:match("^Model: (%S+)") or session.model
      if mark == "####" or not is_start_up(rest) then add(mark == "####" and "user" or "tool_result", rest, number) end
    elseif not started then
      if line:find("^```") then fence = not fence end
      add("assistant", line, number)
    end
  end
  close()
end

return {
  id = "aider",
  version = 2,
  description = "Aider, in each known project",
  kind = "file",
  roots = { "{project}/.aider.chat.history.md" },
  glob = ".aider.chat.history.md",
  file = read_log,
}
