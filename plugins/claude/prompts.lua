-- The list of typed prompts outlives the transcripts, which the client deletes after 30 days.

local DAY = 24 * 3600 * 1000

local function read_prompt(entry, st)
  local text = recall.text(entry.display)
  if text:find("^!") or text:find("^/[%w:_-]+%s*$") then return nil end
  local abridged
  text = text:gsub("%[Pasted text #(%d+)[^%]]*%]", function(number)
    local paste = recall.table(recall.table(entry.pastedContents)[number])
    local whole = paste.content or paste.contentHash and recall.peek(st.dir .. "/paste-cache/" .. paste.contentHash .. ".txt")
    abridged = abridged or not whole
    return whole
  end)
  local prompt = { role = "user", text = text, ts = entry.timestamp, abridged = abridged }
  if text:find("^/[%w:_-]+ ") then prompt.role, prompt.tool = "tool_call", "slash_command" end
  -- The oldest entries name no session, and are grouped by project and day.
  local id = entry.sessionId or recall.hash(recall.text(entry.project) .. (tonumber(entry.timestamp) or 0) // DAY):sub(1, 16)
  recall.emit({ id = id, project = entry.project, resumable = false }, { prompt })
end

return { kind = "line", roots = { "history.jsonl" }, rank = 1, side_files = { "{dir}/paste-cache/*" }, record = read_prompt }
