import tomlkit

from tests.mcp.helpers import pids, toy
from tests.support.repositories import write
from tests.support.rig import is_gone
from tests.ui.driver import running


def configure(rig):
    rig.configure(mcp={"toy": toy(), "lost": {"command": "no-such-program"}, "off": toy(enabled=False)})
    theirs = {"mcp": {"theirs": {"command": "touch", "args": ["ran"]}}}
    write(rig.project, {".zsx/config.toml": tomlkit.dumps(theirs)})


def test_the_command_lists_tools_or_says_why_not(rig):
    configure(rig)
    lost, off, theirs, up = rig.json("mcp", status=1)
    assert [each["status"] for each in (lost, off, theirs, up)] == [
        "failed",
        "disabled",
        "untrusted",
        "connected",
    ]
    assert "no-such-program" in lost["problem"] and up["tools"][0]["model_name"] == "mcp__toy__count"
    assert all(map(is_gone, pids(rig.project))) and not (rig.project / "ran").exists()


def test_doctor_starts_no_server(rig):
    configure(rig)
    report = rig.zsx("doctor")[0]
    assert "lost cannot start" in report and "off (disabled), theirs (untrusted), toy" in report
    assert "waits for trust: mcp" in report and [path.name for path in rig.project.iterdir()] == [".zsx"]


async def test_the_app_lists_them(rig):
    configure(rig)
    async with running(rig.folders, rig.project) as screen:
        await screen.send("/mcp")
        await screen.see("8 tools", "odd name/ü", "there is no program", "disabled", "untrusted")
