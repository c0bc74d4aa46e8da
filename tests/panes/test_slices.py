import os
import subprocess

import pytest

from tests.panes.multiplexing import put_in_path
from zsx.core.errors import UsageError
from zsx.drivers.panes.slices import in_slice

SYSTEMD_RUN = """
while [ "$1" != -- ]; do
  case $1 in
    --user|--system) [ $1 = "$MANAGER" ] || { echo "Failed to connect to bus: No medium found" >&2; exit 1; };;
    --scope|--quiet|--collect) ;;
    --slice=*) export SLICE=${1#*=};;
    --expand-environment=no) [ $VERSION -ge 254 ] || { echo "unrecognized option '$1'" >&2; exit 1; };;
    *) exit 1;;
  esac
  shift
done
shift
exec "$@"
"""


@pytest.fixture
def systemd(monkeypatch):
    put_in_path(monkeypatch, "systemd-run", SYSTEMD_RUN)
    monkeypatch.setattr(os, "geteuid", lambda: 1000)
    return {**os.environ, "MANAGER": "--user", "VERSION": "257"}


@pytest.mark.parametrize(("version", "name"), [("252", "my-agents"), ("257", "my-agents.slice")])
def test_the_command_runs_in_the_slice(systemd, version, name):
    environment = {**systemd, "VERSION": version}
    command = in_slice(["sh", "-c", 'echo "$SLICE"'], name, environment)
    assert ("--expand-environment=no" in command) == (version == "257")
    assert subprocess.check_output(command, env=environment, text=True) == "my-agents.slice\n"


def test_only_root_falls_back_to_the_systems_manager(systemd, monkeypatch):
    environment = {**systemd, "MANAGER": "--system"}
    with pytest.raises(UsageError, match=r"Failed to connect to bus.*loginctl enable-linger"):
        in_slice(["cat"], "agents", environment)
    monkeypatch.setattr(os, "geteuid", lambda: 0)
    assert "--system" in in_slice(["cat"], "agents", environment)


def test_without_systemd(project):
    with pytest.raises(UsageError, match="systemd-run is not installed"):
        in_slice(["cat"], "agents", {"PATH": str(project)})


@pytest.mark.parametrize("name", ["", ".slice", "-a", "a-", "a--b", "a b", "a/b", "a\n", "é", "a" * 250])
def test_a_bad_name_is_refused(systemd, name):
    with pytest.raises(UsageError, match="cannot name a slice"):
        in_slice(["cat"], name, systemd)
