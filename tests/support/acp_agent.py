"""A scripted agent that speaks the Agent Client Protocol on its stdin and stdout.

    agent = ScriptedAgent(rig)               # adds [agents.fake] to the rig's config
    agent.script("hi", say("Hello."), shell("ls", asks=True))
    rig.session = rig.sessions.create(rig.project, "", "ask", agent="fake")

A prompt with no script gets "Noted.". Run as a program, this file takes the folder that holds its script, and
imports nothing of zsx.
"""

import json
import os
import queue
import sys
import threading
import uuid
from pathlib import Path

MODES = {"ask": "careful", "edit": "edits", "plan": "plan", "auto": "wild"}
MODELS = ("small", "large")
USAGE = {"inputTokens": 100, "outputTokens": 20, "cachedReadTokens": 50, "totalTokens": 170}
OPTIONS = [
    {"optionId": "no", "kind": "reject_once", "name": "No"},
    {"optionId": "ever", "kind": "allow_always", "name": "Yes, for this session"},
    {"optionId": "yes", "kind": "allow_once", "name": "Yes"},
]


def update(which, **fields):
    return {"update": {"sessionUpdate": which, **fields}}


def say(text, which="agent_message_chunk"):
    return update(which, content={"type": "text", "text": text})


def call(asks=False, options=OPTIONS, output="", **fields):
    """It is announced, asks if it is to, and completes unless it is refused."""
    return {"calls": [fields], "options": options if asks else None, "output": output}


def shell(command, **more):
    return call(kind="execute", title="Terminal", rawInput={"command": command}, **more)


def edit(path, old, new, **more):
    diff = {"type": "diff", "path": str(path), "oldText": old, "newText": new}
    return call(kind="edit", title="Edit", content=[diff], **more)


def wait_for(name):
    """Until a file of this name is in the project, or the prompt is cancelled."""
    return {"wait": name}


class ScriptedAgent:
    """`habits`: loads ("early", "late", "resume", "fails", or None), options (modes and models come as config
    options), deaf (to a cancel), and steps to take at `start` and at `new`."""

    def __init__(self, rig, name="fake", settings=None, **habits):
        self.folder = Path.home() / f"{name}-agent"
        self.folder.mkdir()
        self._plan = {"prompts": {}, "loads": "early"}
        self.change(**habits)
        self.table = {"command": sys.executable, "args": ["-S", __file__, str(self.folder)], "modes": MODES}
        rig.configure(agents={name: self.table | (settings or {})})

    def change(self, **habits):
        self._plan |= habits
        (self.folder / "next").write_text(json.dumps(self._plan))
        (self.folder / "next").replace(self.folder / "plan")

    def script(self, prompt, *steps):
        self.change(prompts=self._plan["prompts"] | {prompt: steps})

    def heard(self, method=None):
        """The params of each such message to it; with no method, its requests' results."""
        path = self.folder / "heard"
        messages = map(json.loads, path.read_text().split("\n")[:-1] if path.exists() else [])
        return [each.get("params", each.get("result")) for each in messages if each.get("method") == method]

    def prompts(self):
        return [params["prompt"][0]["text"] for params in self.heard("session/prompt")]

    @property
    def process(self):
        """The latest one's pid and environment."""
        return json.loads((self.folder / "process").read_text())


class _Agent:
    def __init__(self, folder):
        self.folder, self.session, self.replaying = folder, None, None
        self.values = {"mode": "wild", "model": MODELS[0], "thought_level": "low"}
        self.answers, self.cancelled, self.mutex = queue.Queue(), threading.Event(), threading.Lock()
        (folder / "process").write_text(json.dumps({"pid": os.getpid(), "env": dict(os.environ)}))

    @property
    def plan(self):
        return json.loads((self.folder / "plan").read_text())

    def send(self, **message):
        with self.mutex:
            line = json.dumps({"jsonrpc": "2.0", **message}, ensure_ascii=False)
            print(line.encode(errors="backslashreplace").decode(), flush=True)  # as Node escapes: only halves

    def tell(self, step):
        self.send(method="session/update", params={"sessionId": self.session, **step})

    def serve(self):
        self.play(self.plan.get("start", []))
        for line in sys.stdin:
            with (self.folder / "heard").open("a") as heard:
                heard.write(line)
            message = json.loads(line)
            method, id, params = message.get("method"), message.get("id"), message.get("params")
            if method is None:
                self.answers.put(message)
            elif method == "session/cancel" and not self.plan.get("deaf"):
                self.cancelled.set()
            elif method == "session/prompt":
                self.cancelled.clear()
                threading.Thread(target=self.prompt, args=(id, params), daemon=True).start()
            elif id is not None:
                getattr(self, method.removeprefix("session/"))(id, params)

    def initialize(self, id, _):
        loads = self.plan["loads"]
        can = {"loadSession": bool(loads), "sessionCapabilities": {"resume": {}} if loads == "resume" else {}}
        self.send(id=id, result={"protocolVersion": self.plan.get("version", 1), "agentCapabilities": can})

    def dials(self):
        offered = {"mode": MODES.values(), "model": MODELS, "thought_level": ("low", "high")}
        if self.plan.get("options"):
            options = [
                {"id": f"its-{name}", "category": name, "currentValue": self.values[name]}
                | {"options": [{"value": each, "name": each.title()} for each in offered[name]]}
                for name in offered
            ]
            return {"configOptions": options}
        modes = [{"id": each, "name": each.title()} for each in MODES.values()]
        models = [{"modelId": each, "name": each.title()} for each in MODELS]
        return {
            "modes": {"currentModeId": self.values["mode"], "availableModes": modes},
            "models": {"currentModelId": self.values["model"], "availableModels": models},
        }

    def new(self, id, _):
        self.session = str(uuid.uuid4())
        self.send(
            id=id,
            **self.play(self.plan.get("new", [])) or {"result": {"sessionId": self.session, **self.dials()}},
        )
        commands = [{"name": "review", "description": "Review the changes", "input": {"hint": "what"}}]
        self.tell(update("available_commands_update", availableCommands=commands))

    def resume(self, id, params):
        self.session = params["sessionId"]
        self.send(id=id, result=self.dials())

    def load(self, id, params):
        loads, self.session = self.plan["loads"], params["sessionId"]
        if loads == "fails":
            self.send(id=id, error={"code": -32002, "message": "No such session"})
            return
        if loads == "late":  # other requests are answered meanwhile, so that none of them waits it out
            self.replaying = threading.Timer(0.4, self.replay)
            self.replaying.start()
        else:
            self.replay()
        self.resume(id, params)

    def replay(self):
        history = self.folder / f"history-{self.session}"
        for line in history.read_text().splitlines() if history.exists() else []:
            self.tell(json.loads(line))

    def set(self, id, name, value):
        if name == "model" and value not in MODELS:
            self.send(id=id, error={"code": -32602, "message": "Unknown model"})
            return
        self.values[name] = value
        self.send(id=id, result=self.dials() if self.plan.get("options") else {})

    def set_mode(self, id, params):
        self.set(id, "mode", params["modeId"])

    def set_model(self, id, params):
        self.set(id, "model", params["modelId"])

    def set_config_option(self, id, params):
        self.set(id, params["configId"].removeprefix("its-"), params["value"])

    def prompt(self, id, params):
        if self.replaying:
            self.replaying.join()
        text = params["prompt"][0]["text"]
        steps = self.plan["prompts"].get(text, [say("Noted.")])
        with (self.folder / f"history-{self.session}").open("a") as history:
            for step in (say(text, "user_message_chunk"), *(step for step in steps if "update" in step)):
                print(json.dumps(step), file=history)
        ending = self.play(steps)
        reason = "cancelled" if self.cancelled.is_set() else "end_turn"
        self.send(id=id, **ending or {"result": {"stopReason": reason, "usage": USAGE}})
        self.play([later for step in steps for later in step.get("later", [])])

    def play(self, steps):
        """Gives the result or the error that a step ends the request with."""
        for step in steps:
            if self.cancelled.is_set():
                break
            if "result" in step or "error" in step:
                return step
            if "update" in step:
                self.tell(step)
            if "calls" in step:
                self.calls(**step)
            if "request" in step:
                self.send(id="mine", method=step["request"], params={})
                self.answers.get()
            while "wait" in step and not (Path(step["wait"]).exists() or self.cancelled.wait(0.01)):
                pass
            for name in step.keys() & {"stdout", "stderr"}:
                print(step[name] * step.get("times", 1), file=getattr(sys, name), flush=True)
            if "exit" in step:
                os._exit(step["exit"])
        return None

    def calls(self, calls, options, output):
        """They all ask at once."""
        ids = [f"t{uuid.uuid4().hex[:6]}" for _ in calls]
        for id, fields in zip(ids, calls, strict=True):
            self.tell(update("tool_call", toolCallId=id, status="pending", **fields))
            if options:
                params = {"sessionId": self.session, "toolCall": {"toolCallId": id}, "options": options}
                self.send(id=id, method="session/request_permission", params=params)
        for id in ids:
            answer = self.answers.get() if options else {"id": id, "result": {"outcome": {"optionId": "yes"}}}
            status = (
                "completed" if answer["result"]["outcome"].get("optionId") in ("yes", "ever") else "failed"
            )
            content = [{"type": "content", "content": {"type": "text", "text": output}}]
            self.tell(update("tool_call_update", toolCallId=answer["id"], status=status, content=content))


if __name__ == "__main__":
    _Agent(Path(sys.argv[1])).serve()
