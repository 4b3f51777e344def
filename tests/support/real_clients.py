"""Running real agent clients in the scratch home, against the mock model.

AGENT_CLIENTS names a folder in which, with Node 22 or later on PATH, you have run

    npm install @anthropic-ai/claude-code @openai/codex @earendil-works/pi-coding-agent
"""

import json
import os
import subprocess
from pathlib import Path

import pytest

_CODEX_SETTINGS = """\
model_provider = "mock"
approval_policy = "never"
check_for_update_on_startup = false
analytics.enabled = false
feedback.enabled = false

[features]
plugins = false
remote_plugin = false
apps = false
daemon_auto_start = false
daemon_updates = false

[model_providers.mock]
name = "mock"
base_url = "{url}/v1"
wire_api = "responses"
env_key = "MOCK_KEY"
"""


class Clients:
    def __init__(self, home, model):
        if not os.environ.get("AGENT_CLIENTS"):
            pytest.skip("AGENT_CLIENTS is not set; see tests/support/real_clients.py")
        self.programs = Path(os.environ["AGENT_CLIENTS"]) / "node_modules/.bin"
        self.project = home.path / "code/shop"
        subprocess.run(["git", "init", "-q", self.project], check=True)
        self.environment = {
            **{name: os.environ[name] for name in ("HOME", "PATH", "RECALL_BACKGROUND")},
            "ANTHROPIC_BASE_URL": model.url,
            "ANTHROPIC_API_KEY": "mock",
            "MOCK_KEY": "mock",
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
            "DISABLE_TELEMETRY": "1",
            "DISABLE_AUTOUPDATER": "1",
            "PI_OFFLINE": "1",
            "PI_TELEMETRY": "0",
        }
        home.write(".codex/config.toml", _CODEX_SETTINGS.format(url=model.url))
        provider = {"baseUrl": model.url, "api": "anthropic-messages", "apiKey": "mock"}
        providers = {"mock": {**provider, "models": [{"id": "mock"}]}}
        home.write(".pi/agent/models.json", json.dumps({"providers": providers}))
        home.write(".pi/agent/settings.json", '{"defaultProvider": "mock", "defaultModel": "mock"}')

    def run(self, name, *words, input=""):
        """What the client printed. It must succeed."""
        done = subprocess.run(
            [self.programs / name, *words],
            cwd=self.project,
            env=self.environment,
            input=input,
            capture_output=True,
            text=True,
            timeout=180,
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout
