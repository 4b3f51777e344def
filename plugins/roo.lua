-- Roo Code descends from Cline, and keeps its tasks in the same form.

local plugin = recall.bundled("cline")
plugin.id, plugin.description = "roo", "Roo Code"
plugin.version = 1
plugin.homes = plugin.homes_of("rooveterinaryinc.roo-cline")
return plugin
