"""Four real agents, set up to run offline against a scripted model that counts what it serves."""

import json
import threading
from collections import deque
from contextlib import suppress
from pathlib import Path

from tests.support import agent_model
from tests.support.model_steps import Call, RawCall
from tests.support.model_streams import GeminiStream, gemini_chunk
from tests.support.real_agents import KEY, Claude, Codex


class CountingModel(agent_model.AgentModel):
    """It speaks Gemini's protocol too. A reply of `HOLD` never comes."""

    HOLD = "hold"

    def __init__(self):
        super().__init__()
        self.RequestHandlerClass = _Handler
        self.is_holding, self.released = threading.Event(), threading.Event()
        self.served = deque()  # the tokens of each reply in a conversation, which leaves out titles
        self.heard = ""  # the latest such request's history

    def __exit__(self, *_):
        self.released.set()
        super().__exit__()

    def reply(self, items, is_aside):
        say = super().reply(items, is_aside)
        if say.text == self.HOLD:
            self.is_holding.set()
            self.released.wait()
        elif not is_aside:
            self.served.append(say.tokens)
            self.heard = json.dumps(items)
        return say


class _Handler(agent_model._Handler):
    def do_POST(self):
        if "/models/" not in self.path:
            super().do_POST()
            return
        body = json.loads(self.rfile.read(int(self.headers["content-length"])))
        is_stream = "streamGenerateContent" in self.path
        answer = json.dumps(gemini_chunk({"text": "{}"}, finishReason="STOP") | {"totalTokens": 100}).encode()
        if is_stream:
            stream = GeminiStream(self.server.reply(body["contents"], not body.get("tools")), body)
            answer = b"".join([*stream.words(), *stream.calls(self.server.numbers), *stream.finish()])
        with suppress(OSError):  # it has hung up
            self.send_response(200)
            self.send_header("content-type", "text/event-stream" if is_stream else "application/json")
            self.end_headers()
            self.wfile.write(answer)


def _write(path, data):
    (path := Path.home() / path).parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(data))


def _variables(command):
    return dict(word.split("=", 1) for word in command if "=" in word and not word.startswith("-"))


class AcpClaude(Claude):
    program, model = "claude-agent-acp", ""

    def environment(self, project, url):
        return _variables(self.set_up(project, url))

    def write(self, path, text):
        return Call("Write", file_path=str(path), content=text)


class AcpCodex(Codex):
    program, model = "codex-acp", ""

    def environment(self, project, url):
        return _variables(self.set_up(project, url))

    def write(self, path, text):
        patch = f"*** Begin Patch\n*** Add File: {path}\n+{text}*** End Patch"
        return RawCall("exec", f"text(await tools.apply_patch({json.dumps(patch)}));")


class AcpGemini:
    name, program, model = "gemini", "gemini", "gemini-2.5-pro"

    def environment(self, project, url):
        settings = {
            "security": {"auth": {"selectedType": "gemini-api-key"}},
            "privacy": {"usageStatisticsEnabled": False},
            "general": {"enableAutoUpdate": False},
        }
        _write(".gemini/settings.json", settings)
        return {"GEMINI_API_KEY": KEY, "GOOGLE_GEMINI_BASE_URL": url, "GEMINI_CLI_TRUST_WORKSPACE": "true"}

    def shell(self, command, guarded=False):
        return Call("run_shell_command", command=command)

    def write(self, path, text):
        return Call("write_file", file_path=str(path), content=text)


class AcpOpenCode:
    name, program, model = "opencode", "opencode", ""

    def environment(self, project, url):
        provider = {"anthropic": {"options": {"baseURL": f"{url}/v1", "apiKey": KEY}}}
        _write(
            ".config/opencode/opencode.json", {"model": "anthropic/claude-sonnet-4-5", "provider": provider}
        )
        switches = ("MODELS_FETCH", "AUTOUPDATE", "DEFAULT_PLUGINS", "LSP_DOWNLOAD")
        return {f"OPENCODE_DISABLE_{name}": "1" for name in switches} | {"npm_config_offline": "true"}

    def shell(self, command, guarded=False):
        return Call("bash", command=command, description="Run it")

    def write(self, path, text):
        return Call("write", filePath=str(path), content=text)


AGENTS = {agent.name: agent for agent in (AcpClaude(), AcpCodex(), AcpGemini(), AcpOpenCode())}
