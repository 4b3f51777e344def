-- ChatGPT's data export. A conversation is a tree; the branch last shown leads up from `current_node`.

local function text_of(content)
  local texts = { content.text or content.result }
  for _, part in ipairs(recall.table(content.parts)) do
    texts[#texts + 1] = type(part) == "string" and part or recall.table(part).text
  end
  for _, thought in ipairs(recall.table(content.thoughts)) do texts[#texts + 1] = thought.content end
  return recall.text(texts)
end

local function event_of(message)
  local author, content = recall.table(message.author), recall.table(message.content)
  local is_hidden = recall.table(message.metadata).is_visually_hidden_from_conversation
  if is_hidden or author.role == "system" or content.content_type == "reasoning_recap" then return nil end
  local event = { role = author.role, text = text_of(content), ts = recall.time(message.create_time, "unix_s") }
  if author.role == "tool" then
    event.role, event.tool = "tool_result", author.name
  elseif content.content_type == "thoughts" then
    event.role = "thinking"
  elseif author.role == "assistant" and (message.recipient or "all") ~= "all" then
    event.role, event.tool = "tool_call", message.recipient
  end
  return event
end

local function newest_node(mapping)
  local newest, latest = nil, -1
  for name, node in pairs(mapping) do
    local time = tonumber(recall.table(node.message).create_time) or 0
    if not recall.table(node.children)[1] and (time > latest or time == latest and name > newest) then
      newest, latest = name, time
    end
  end
  return newest
end

local function read_conversation(chat)
  local id, mapping = chat.conversation_id or chat.id, chat.mapping
  if type(mapping) ~= "table" then
    return recall.skip(chat.chat_messages and "this is a Claude export: add it to claude-ai" or "not a conversation")
  end
  local name, upwards, seen = mapping[chat.current_node or ""] and chat.current_node or newest_node(mapping), {}, {}
  while mapping[name or ""] and not seen[name] do
    upwards[#upwards + 1] = event_of(recall.table(mapping[name].message))
    seen[name], name = true, mapping[name].parent
  end
  local events = {}
  for index = #upwards, 1, -1 do events[#events + 1] = upwards[index] end
  return {
    id = id, title = chat.title, model = chat.default_model_slug, link = id and "https://chatgpt.com/c/" .. id,
    started_at = recall.time(chat.create_time, "unix_s"),
  }, events
end

return {
  id = "chatgpt",
  version = 1,
  description = "a ChatGPT data export, zipped or not",
  opt_in = true,
  kind = "file",
  roots = { "." },
  glob = { "conversations.json", "conversations-*.json", "*.zip" },
  members = { "conversations.json", "conversations-*.json" },
  record = read_conversation,
}
