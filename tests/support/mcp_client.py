"""Speaking to `recall mcp` line by line."""

import json
import os
import re
import subprocess
from itertools import count

from support.home import RECALL


class Wire:
    def __init__(self, *words, cwd=None, **variables):
        self.process = subprocess.Popen(
            [RECALL, "mcp", *map(str, words)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            cwd=cwd,
            env={**os.environ, **variables},
        )
        self._ids = count()

    def __enter__(self):
        self.greeting = self.ask("initialize", protocolVersion="2025-06-18")["result"]
        return self

    def __exit__(self, *_):
        try:
            assert self.process.communicate(timeout=30)[0] == b""
            assert self.process.returncode == 0
        finally:
            self.process.kill()

    def send(self, message):
        line = message if isinstance(message, bytes) else json.dumps(message).encode()
        self.process.stdin.write(line + b"\n")
        self.process.stdin.flush()

    def receive(self):
        return json.loads(self.process.stdout.readline())

    def ask(self, method, **params):
        number = next(self._ids)
        self.send({"jsonrpc": "2.0", "id": number, "method": method, "params": params})
        reply = self.receive()
        assert reply["id"] == number
        return reply

    def call(self, tool, *, fails=False, meta=None, **arguments):
        result = self.ask("tools/call", name=tool, arguments=arguments, _meta=meta)["result"]
        assert result["isError"] == fails, result
        return result["content"][0]["text"]

    def pages(self, tool, **arguments):
        """The reply, and those to each call that it names for more."""
        while True:
            yield (text := self.call(tool, **arguments))
            if not (more := re.findall(r"More: (recall_\w+) (\{.*\})", text)):
                return
            tool, arguments = more[-1][0], json.loads(more[-1][1])
