-- The user's CLAUDE.md, and the notes that the client keeps for each project.

local function slug_of(path)
  return (path:gsub(utf8.charpattern, function(char) return not char:find("^%w") and ("-"):rep(#char // 4 + 1) end))
end

local function read_memory(doc)
  local session, sections = recall.note(doc, "memory")
  local slug = doc.dir:match("([^/]+)/memory$") or doc.dir:match("([^/]+)/memory/")
  -- A long folder name is cut and given a hash.
  session.project = slug and recall.find_project(function(path) return slug_of(path):sub(1, 200) == slug:sub(1, 200) end)
  return session, sections
end

return {
  kind = "file", roots = { "projects/*/memory", "CLAUDE.md" }, glob = "*.md", rank = 2, uses_projects = true,
  file = read_memory,
}
