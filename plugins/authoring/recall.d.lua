---@meta
-- Types for editors that use the Lua language server. docs/plugins.md explains each field.

---@alias recall.Time integer|string milliseconds since 1970, or ISO 8601
---@alias recall.Names string|string[]

---@class recall.File
---@field path string
---@field name string
---@field basename string the name without its extension
---@field dir string
---@field home string
---@field mtime integer

---@class recall.Document: recall.File
---@field text string

---@class recall.Session
---@field id? string
---@field kind? "session"|"memory"|"note"|"commit"|"insight"
---@field project? string
---@field title? string
---@field parent? string
---@field relation? "fork"|"subagent"
---@field started_at? recall.Time
---@field ended_at? recall.Time
---@field link? string
---@field resumable? boolean
---@field model? string
---@field tokens_in? number
---@field tokens_out? number
---@field cache_read? number
---@field cache_write? number
---@field cost_usd? number

---@class recall.State: recall.File, recall.Session
---@field [string] any

---@class recall.FileRecord
---@field action "read"|"write"|"edit"|"diff"|"patch"|"delete"|"snapshot"
---@field path? string
---@field text? string
---@field old? string
---@field to? string
---@field details? table<string, string|number|boolean>

---@class recall.Message
---@field role? "user"|"assistant"|"thinking"|"tool_call"|"tool_result"|"summary"|"task"|"note"|"commit"|string
---@field text? string
---@field ts? recall.Time
---@field idx? integer
---@field line? integer
---@field key? string
---@field copied? boolean
---@field branch? boolean
---@field tool? string
---@field call? string
---@field command? string
---@field cwd? string
---@field working_in? string
---@field error? boolean
---@field own? boolean
---@field files? recall.FileRecord[]

---@class recall.Commit
---@field id string
---@field author string
---@field time integer
---@field message string
---@field paths string[]

---@class recall.Reader
---@field kind? "line"|"file"|"kv"|"sqlite"|"git"
---@field roots? recall.Names
---@field glob? recall.Names
---@field skip? recall.Names
---@field members? recall.Names
---@field fields? string[]
---@field ignore_types? string[]
---@field side_files? string[]
---@field rank? integer
---@field uses_projects? boolean
---@field dormant? boolean
---@field source? string
---@field table? string
---@field prefix? string
---@field related? string
---@field watermark? string
---@field tables? string[]
---@field keys? string
---@field stamp? string
---@field changed? recall.Names
---@field line? fun(line: string, st: recall.State): recall.Message|recall.Message[]|nil
---@field record? fun(record: table, st: recall.State): table?, recall.Message[]?
---@field file? fun(doc: recall.Document): recall.Session?, recall.Message[]?
---@field session? fun(key: string?, ...: any): recall.Session?, recall.Message[]?
---@field commit? fun(commit: recall.Commit, repository: recall.File): recall.Session?, recall.Message[]?

---@class recall.Plugin: recall.Reader
---@field id string
---@field version? integer counts only in a bundled plugin
---@field description? string
---@field resume? string
---@field homes? recall.Names
---@field home_lists? recall.Names
---@field home_route? string
---@field opt_in? boolean
---@field yields_to? string
---@field readers? recall.Reader[]

---@class recall.Library
---@field json fun(text: string?, fields?: string): any
---@field get fun(json: string, route: string): any
---@field table fun(value: any): table
---@field text fun(content: any): string
---@field describe fun(value: any): string
---@field lines fun(text: string): string[]
---@field trim fun(text: string): string
---@field truncate fun(text: string, bytes: integer): string
---@field between fun(text: string, opening: string, closing: string): string?
---@field time fun(value: string|number, format?: string): integer
---@field hash fun(text: string, algorithm?: string): string
---@field uri_path fun(uri: string?): string?
---@field markdown fun(text: string): recall.Message[], table<string, string>, string?
---@field note fun(doc: recall.Document, kind: string): recall.Session, recall.Message[], table<string, string>
---@field tool_call fun(tool: string?, id: string?, arguments: any, effect?: table): recall.Message
---@field patch_files fun(patch: string): recall.FileRecord[]
---@field emit fun(session: recall.Session, messages?: recall.Message[])
---@field skip fun(reason: string)
---@field read fun(path: string): string?
---@field peek fun(path: string): string?
---@field list fun(folder: string): string[]
---@field query fun(sql: string, values?: table, side_file?: string): table[]
---@field find_project fun(fits: (fun(path: string): boolean), paths?: string[]): string?
---@field bundled fun(name: string): recall.Plugin
---@field part fun(name: string): any
recall = {}

unpack = table.unpack
