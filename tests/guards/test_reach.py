"""Each way in which a file's content can reach a model, against one set of denials."""

from tests.support.model_server import Call, Say
from tests.support.pictures import png
from tests.tools.bench import make_files
from zsx.core import events as ev

SECRET = "quince grove"


def test_no_agent_at_any_depth_gets_a_denied_or_outside_file(rig, tmp_path):
    make_files(
        rig.project, {"private/a.md": SECRET, "private/b.png": png(), "sub/ok": "", "../out/c": SECRET}
    )
    for name, target in {"AGENTS.md": "private/a.md", "door": "private", "sub/away": "../../out"}.items():
        (rig.project / name).symlink_to(target)
    rig.configure(permissions={"deny": ["read(private/**)"], "allow": ["bash(cat *)", "bash(sh *)"]})
    rig.configure(limits={"max_depth": 2})
    denied = [
        Call("read", path="door/a.md"),
        Call("read", path="sub/../private/b.png"),
        Call("grep", pattern="q", path="door"),
        Call("edit", path="AGENTS.md", old="quince", new="plum"),
        Call("bash", command="sh -c 'cd door; cat a*'"),
        Call("read", path="sub/away/c"),
        Call("bash", command="cat <sub/away/c"),
        Call("glob", pattern="sub/away/*"),
    ]
    tries = Say(*denied, Call("grep", pattern="grove"))
    task = Call("task", prompt="Look")
    rig.script(tries, task, tries, task, tries, "Done.", "Done.", "Done.")
    rig.zsx("run", "--mode", "edit", "See @door/a.md and @private/b.png")
    streams = [stream.id for stream in rig.sessions.log.streams() if stream.kind != "lessons"]
    assert len(streams) == 3
    for stream in streams:
        results = [result for result in rig.events(ev.ToolResult, stream) if result.name != "task"]
        assert sorted(result.output[:6] for result in results) == ["(no ma"] + ["Denied"] * len(denied)
        assert not any(message.images for message in rig.events(ev.UserMessage, stream))
    assert not any(SECRET in request.text for request in rig.requests)
