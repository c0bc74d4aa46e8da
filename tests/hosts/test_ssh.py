"""What ssh, and the shell at its far end, make of zsx's command."""

import os
import shutil
import subprocess

import pytest

from zsx.config.hosts import HostSettings
from zsx.sessions.machines.ssh import ssh_command

WORDS = ["ends in \\", "; echo ran", "a\\\\b\\'c", '"$HOME" `id` (id) {a,b} *', "", "%1", "=ls", "~", "é\n!!"]


@pytest.mark.parametrize("shell", [name for name in ("sh", "bash", "zsh", "fish") if shutil.which(name)])
@pytest.mark.parametrize("is_named", [True, False])
def test_arguments_reach_zsx_as_they_are(tmp_path, shell, is_named):
    (zsx := tmp_path / "zsx").write_text('#!/bin/sh\nprintf "%s\\0" "$@"\n')
    zsx.chmod(0o700)
    path = f"{tmp_path}:{os.environ['PATH']}"
    for profile in (".profile", ".zprofile"):
        (tmp_path / profile).write_text(f"PATH='{path}'\n")
    (tmp_path / ".local/share/fish/generated_completions").mkdir(parents=True)  # or fish makes them
    there = ssh_command("box", HostSettings(command=str(zsx) if is_named else None), WORDS)[-1]
    environment = {"HOME": str(tmp_path), "PATH": path, "SHELL": shutil.which(shell), "LANG": "C.UTF-8"}
    output = subprocess.check_output([shell, "-c", there], env=environment, encoding="utf-8")
    assert output.split("\0")[:-1] == WORDS


def test_ssh_notices_a_silent_link_and_carries_nobody_elses_logins(need, tmp_path):
    need("ssh")
    (config := tmp_path / "ssh_config").write_text(f"ControlMaster auto\nControlPath {tmp_path}/shared\n")
    command = ssh_command("box", HostSettings(ssh_options=("-G", "-F", str(config))), ["show"])
    options = dict(line.split(" ", 1) for line in subprocess.check_output(command, text=True).splitlines())
    assert 0 < int(options["serveraliveinterval"]) * (int(options["serveralivecountmax"]) + 1) <= 20
    assert (options["controlmaster"], options["controlpath"]) == ("false", f"{tmp_path}/shared")
