-- The instructions that each project keeps for its agents.

return {
  id = "memory",
  version = 2,
  description = "each known project's CLAUDE.md and AGENTS.md",
  kind = "file",
  roots = { "{project}/CLAUDE.md", "{project}/AGENTS.md", "{project}/.claude/CLAUDE.md", "{project}/CLAUDE.local.md" },
  glob = { "CLAUDE.md", "AGENTS.md", "CLAUDE.local.md" },
  file = function(doc)
    local session, sections = recall.note(doc, "memory")
    session.project = doc.dir:gsub("/%.claude$", "")
    session.title = session.title == doc.basename and doc.name or doc.name .. ": " .. session.title
    return session, sections
  end,
}
