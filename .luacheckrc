std = "lua54"
read_globals = { "recall", "unpack" }
max_line_length = 125
files["recall/host/prelude.lua"] = { globals = { "string" } }
