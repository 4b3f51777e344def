-- Claude Code 1.0 to 2.1. Its readers are in the folder claude/.

return {
  id = "claude",
  version = 2,
  description = "Claude Code, with its memory files",
  resume = "claude --resume {id}",
  homes = { "$CLAUDE_CONFIG_DIR", "~/.claude" },
  readers = { recall.part("transcript"), recall.part("memory"), recall.part("prompts") },
}
