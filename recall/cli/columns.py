"""The header of each list in CSV, for when there is no row to take it from."""

_SESSION = (
    "id,source,kind,project,title,started,ended,events,parent,relation,path,source_gone,resume"
)
_EVENT = "session,index,type,time,text,tool,error,inherited,superseded,line"
_HAPPENING = f"{_EVENT},source,project"
_CHANGE = "session,index,source,time,path,action"

# By command.
HEADERS = {
    "search": "session,index,source,project,title,time,type,snippet,score,path,line,superseded",
    "sessions": _SESSION,
    "session": f"{_SESSION},score",
    "related": f"{_SESSION},score,shared_files",
    "show": _EVENT,
    "last": _EVENT,
    "conversation": _HAPPENING,
    "history": _HAPPENING,
    "timeline": f"{_HAPPENING},kind,paths,problem",
    "errors": f"{_HAPPENING},kind,command,count,sessions,first,passed,edits",
    "projects": "project,name,sessions,events,sources,folders,last_activity,activity,sparkline",
    "symbols": "name,kind,path,line,session,index,source,project,time",
    "diffs": f"{_CHANGE},added,removed,diff",
    "file-history": f"{_CHANGE},prompt,lines,added,removed,certainty",
}
