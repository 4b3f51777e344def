std = "lua54"
read_globals = { "recall", "unpack" }
max_line_length = 120
files["recall/host/prelude.lua"] = { globals = { "string" } }
