-- Obsidian: the Markdown notes in each vault that the app lists.

local function escaped(path)
  return (path:gsub("[^%w._~-]", function(char) return ("%%%02X"):format(char:byte()) end))
end

return {
  id = "obsidian",
  version = 2,
  description = "the notes in your Obsidian vaults",
  opt_in = true,
  home_lists = {
    "$XDG_CONFIG_HOME/obsidian/obsidian.json",
    "~/.config/obsidian/obsidian.json",
    "~/Library/Application Support/obsidian/obsidian.json",
    "~/.var/app/md.obsidian.Obsidian/config/obsidian/obsidian.json",
    "~/snap/obsidian/current/.config/obsidian/obsidian.json",
  },
  home_route = "vaults.*.path",
  homes = { "~/Documents/Obsidian", "~/Documents/Obsidian Vault", "~/Obsidian", "~/obsidian" },
  kind = "file",
  roots = { "." },
  glob = "*.md",
  skip = ".*", -- settings, and the vault's own trash
  file = function(doc)
    local session, sections, fields = recall.note(doc, "note")
    -- In Obsidian a note is known by its file's name, which its text often never mentions.
    local is_named = doc.text:find(doc.basename, 1, true)
    if sections[1] and not is_named and session.title ~= doc.basename then
      sections[1].text = doc.basename .. "\n" .. sections[1].text
    end
    local created = recall.time(fields.created or fields.date or "", "local")
    session.project, session.link = doc.home, "obsidian://open?path=" .. escaped(doc.path)
    session.started_at, session.ended_at = created > 0 and math.min(created, doc.mtime) or nil, doc.mtime
    for _, section in ipairs(sections) do section.ts = doc.mtime end
    return session, sections
  end,
}
