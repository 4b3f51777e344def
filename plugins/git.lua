-- Git: each commit on a local branch, with its message and the paths that it changed.

local PATHS_KEPT = 200

return {
  id = "git",
  version = 1,
  description = "the commits of each known project",
  opt_in = true,
  kind = "git",
  roots = { "{project}" },
  commit = function(commit, repository)
    local lines = { commit.message, "", "Author: " .. commit.author }
    table.move(commit.paths, 1, PATHS_KEPT, #lines + 1, lines)
    if #commit.paths > PATHS_KEPT then lines[#lines + 1] = ("and %d more files"):format(#commit.paths - PATHS_KEPT) end
    return { id = commit.id, kind = "commit", project = repository.path, title = commit.message:match("[^\n]*") },
      { { role = "commit", text = table.concat(lines, "\n"), ts = commit.time } }
  end,
}
