-- Reads one session from each JSONL file under ~/.my-agent, with lines such as
--   {"role": "user", "text": "Why is the build slow?", "time": "2026-03-12T10:00:00Z", "cwd": "/code/app"}
-- See what it makes of a file: recall plugin test my-agent SAMPLE.jsonl
---@type recall.Plugin
return {
  id = "my-agent",
  kind = "line",
  roots = { "~/.my-agent" },
  glob = "*.jsonl",
  -- resume = "my-agent --resume {id}",

  -- Called for each line. `st` is the session, and keeps whatever else you put on it.
  record = function(record, st)
    st.id = st.id or st.basename
    st.project = st.project or record.cwd
    return { role = record.role, text = recall.text(record.text or record.content), ts = record.time }
  end,
}
