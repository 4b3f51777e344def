-- Claude.ai's data export.

local function add_message(message, events)
  local role = message.sender == "human" and "user" or "assistant"
  local function add(event)
    event.ts, events[#events + 1] = message.created_at, event
  end
  local has_text = false
  for _, block in ipairs(recall.table(message.content)) do
    if block.type == "text" and recall.text(block.text) ~= "" then
      has_text = true
      add({ role = role, text = block.text })
    elseif block.type == "thinking" then
      add({ role = "thinking", text = block.thinking })
    elseif block.type == "tool_use" then
      add(recall.tool_call(block.name, block.id, block.input))
    elseif block.type == "tool_result" then
      local text = recall.text(block.content)
      add({ role = "tool_result", tool = block.name, call = block.tool_use_id, text = text, error = block.is_error == true })
    end
  end
  -- `text` repeats the blocks, where there are any.
  if not has_text then add({ role = role, text = message.text }) end
  for _, file in ipairs(recall.table(message.attachments)) do
    add({ role = "tool_result", tool = "attachment", text = recall.text({ file.file_name or "", file.extracted_content }) })
  end
end

local function read_conversation(chat)
  if type(chat.chat_messages) ~= "table" then
    return recall.skip(chat.mapping and "this is a ChatGPT export: add it to chatgpt" or "not a conversation")
  end
  local events = {}
  for _, message in ipairs(chat.chat_messages) do add_message(message, events) end
  local link = chat.uuid and "https://claude.ai/chat/" .. chat.uuid
  return { id = chat.uuid, title = chat.name, started_at = chat.created_at, link = link }, events
end

return {
  id = "claude-ai",
  version = 1,
  description = "a Claude.ai data export, zipped or not",
  opt_in = true,
  kind = "file",
  roots = { "." },
  glob = { "conversations.json", "conversations-*.json", "*.zip" },
  members = { "conversations.json", "conversations-*.json" },
  record = read_conversation,
}
