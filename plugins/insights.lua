-- The pages that `recall synthesize` writes, and the notes that you keep beside them.

local LISTS = { ["index.md"] = true, ["all.md"] = true }

return {
  id = "insights",
  version = 1,
  description = "the insights that `recall synthesize` wrote",
  kind = "file",
  roots = { "{store}/insights" },
  glob = "*.md",
  file = function(doc)
    local facts = recall.table(doc.text:match("<!%-%- recall%-insight (%b{}) %-%->"))
    if LISTS[doc.name] or facts.superseded_by then return nil end
    local session, sections = recall.note(doc, "insight")
    if not facts.id then return session, sections end
    local lines = {}
    for _, line in ipairs(recall.lines(doc.text)) do
      -- Other pages' titles would make this one match their words.
      if not (line:find("^<!%-%- .*recall") or line:find("^%- Related: ") or line:find("^%- Supersedes ")) then
        lines[#lines + 1] = line
      end
    end
    session.id, session.project = facts.id, facts.project
    return session, { { role = "note", text = recall.trim(table.concat(lines, "\n")), ts = facts.time, line = 1 } }
  end,
}
