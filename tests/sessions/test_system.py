"""What macOS needs of zsx's processes, as far as any system can show it."""

import resource
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import zsx
from tests.support.model_steps import Call, Say
from tests.ui.terminal import Terminal

LEAVING = """
import os, sys
from zsx.sessions import system
system._SYSTEM, started_as = sys.argv[1], os.getpid()
system.leave_parent()
print(os.getpid() == started_as, os.getsid(0) == os.getpid(), os.read(int(sys.argv[2]), 9).decode())
"""


@pytest.mark.parametrize(("system", "starts_anew"), [("linux", False), ("darwin", True)])
def test_a_detached_process_keeps_its_descriptors_and_is_no_bare_fork_on_macos(system, starts_anew, tmp_path):
    (tmp_path / "handed").write_text("kept")
    with (tmp_path / "handed").open() as handed:
        command = [sys.executable, "-P", "-c", LEAVING, system, str(handed.fileno())]
        said = subprocess.check_output(command, pass_fds=[handed.fileno()], start_new_session=True, text=True)
    assert said == f"{starts_anew} False kept\n"


def test_zsx_is_not_held_to_the_256_files_that_macos_starts_it_with(rig):
    hard = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    rig.script(Say(Call("bash", command="ulimit -n")), Say("Done."))
    rig.zsx(
        "run",
        "--mode",
        "auto",
        "How many?",
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (256, hard)),
    )
    assert int(rig.outputs(rig.adopt())[0].split()[0]) == (hard if 0 < hard < 4096 else 4096)


def test_an_app_that_is_upgraded_while_open_says_so_and_keeps_the_draft(rig, tmp_path):
    checkout, site = Path(zsx.__file__).parents[1], tmp_path / "site"
    shutil.copytree(checkout / "zsx", site / "zsx")
    shutil.copytree(checkout / "themes", site / "themes")
    with Terminal(rig.project, PYTHONPATH=str(site)) as app:
        app.see("scripted")
        app.type("half a thought")
        app.see("half a thought")
        for module in (site / "zsx" / "ui" / "charts").glob("*.py"):
            module.write_text("from zsx.core.text import only_in_the_next_version")
        app.type("\x1b[15~")  # F5
        assert app.exit_status() == 1 and b"upgraded while it ran" in app.output
    assert list(rig.sessions.log.drafts().values()) == ["half a thought"]
    assert not (rig.folders.data / "crash.txt").exists()
