"""Makes docs/browser.svg from examples/home: python docs/screenshot.py"""

import asyncio
import os
import re
import shutil
import subprocess
import tempfile
import time
from pathlib import Path

from recall.caller import Caller
from recall.processes import launcher_command
from recall.tui.finder import Browser

DOCS = Path(__file__).resolve().parent
QUERY = "import cycle"


async def capture(size: tuple[int, int] = (136, 36)) -> str:
    browser = Browser(Caller.of_process(), QUERY, {})
    async with browser.run_test(size=size) as pilot:
        while not browser.finder.has_begun or any(lane.is_busy for lane in browser.finder.lanes):
            await pilot.pause(0.1)
        await pilot.pause(0.2)
        # Without the web font, so that looking at the picture fetches nothing.
        return re.sub(r"\s*@font-face \{.*?\}", "", browser.export_screenshot(), flags=re.DOTALL)


def main() -> None:
    with tempfile.TemporaryDirectory() as home:
        shutil.copytree(DOCS.parent / "examples/home", home, dirs_exist_ok=True)
        for name in list(os.environ):
            if not name.startswith(("PATH", "LANG", "HF_", "SSL_", "REQUESTS_CA")):
                del os.environ[name]
        os.environ.update(HOME=home, RECALL_BACKGROUND="0", TZ="UTC")
        time.tzset()
        subprocess.run(launcher_command("index", "--wait"), check=True)  # downloads the model
        (DOCS / "browser.svg").write_text(asyncio.run(capture()))


if __name__ == "__main__":
    main()
