std = "lua54"
read_globals = { "recall", "unpack" }
max_line_length = 135
files["recall/worker/prelude.lua"] = { globals = { "string" } }
files["plugins/authoring/recall.d.lua"] = { globals = { "recall", "unpack" } }
