"""Claude Code's file tools, called in a transcript."""

from support.home import PROJECT

PATH = f"{PROJECT}/app/main.py"


def write(session, text, path=PATH):
    return session.tool("Write", {"file_path": path, "content": text}, "done")


def edit(session, old, new, path=PATH, output="done", **outcome):
    arguments = {"file_path": path, "old_string": old, "new_string": new}
    return session.tool("Edit", arguments, output, **outcome)


def read(session, text, first=1, total=None, path=PATH):
    count = text.count("\n") + 1
    file = {"filePath": path, "content": text, "startLine": first, "numLines": count}
    outcome = {"type": "text", "file": {**file, "totalLines": total or count}}
    return session.tool("Read", {"file_path": path}, text, toolUseResult=outcome)
