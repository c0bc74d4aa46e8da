import pytest

from tests.support.rig import MODEL, ZSX
from zsx.cli.doctor import examine
from zsx.config.settings import parse_settings


def in_shell(line):
    """A program that runs zsx as the "$@" of a shell line."""
    return ("bash", "-c", line, "bash", *ZSX)


def test_config_sets_and_gets_and_keeps_comments(rig, folders):
    folders.config_file.write_text("# mine\n[limits]\nmax_steps = 5  # few\n")
    assert rig.zsx("config", "set", "limits.max_steps", "7")[0] == ""
    assert rig.json("config", "set", "models.ollama/qwen2.5.context_window", "9000") == 9000
    assert folders.config_file.read_text().startswith("# mine\n[limits]\nmax_steps = 7  # few\n")
    assert rig.zsx("config", "get", "limits.max_steps")[0] == "7\n"
    assert rig.json("config")["models"]["ollama/qwen2.5"]["context_window"] == 9000
    assert rig.json("config", "path") == str(folders.config_file)
    everything = rig.zsx("config")[0]
    assert parse_settings(everything, folders.config_file) == rig.sessions.settings()


@pytest.mark.prevents("damaged config")
def test_a_save_that_runs_out_of_room_leaves_the_deny_rules_in_place(rig, folders):
    folders.config_file.write_text(saved := "# a note\n" * 500 + 'permissions.deny = ["bash"]\n')
    cramped = in_shell('ulimit -f 2; PYTHONDONTWRITEBYTECODE=1 exec "$@"')  # Python would cache half a module
    _, err = rig.zsx("config", "set", "mode", "auto", program=cramped, status=2)
    assert "cannot be saved" in err and folders.config_file.read_text() == saved


@pytest.mark.prevents("damaged config")
def test_two_saves_at_once_both_survive(rig):
    saves = [
        rig.spawn("config", "set", *pair) for pair in (("mode", "plan"), ("permissions.deny", '["bash"]'))
    ]
    assert [process.wait() for process in saves] == [0, 0]
    settings = rig.sessions.settings()
    assert (settings.mode, settings.permissions.deny, settings.model) == ("plan", ("bash",), MODEL)


def test_doctor_says_what_is_set_up_and_never_prints_a_key(rig, monkeypatch):
    rig.use_key("LOCAL_KEY")
    report = rig.json("doctor", status=1)
    (wrong,) = (check for check in report["checks"] if check["status"] == "error")
    assert not report["ok"] and "LOCAL_KEY is not set" in wrong["detail"]
    monkeypatch.setenv("LOCAL_KEY", "made-up")
    out, _ = rig.zsx("doctor")
    assert "local (LOCAL_KEY)" in out and "prices known" in out and "made-up" not in out


@pytest.mark.prevents("locked database")
@pytest.mark.parametrize(("file_system", "mark"), [("ext4", "✓"), ("nfs4", "!")])
def test_doctor_warns_of_a_log_on_a_network_file_system(folders, monkeypatch, capfd, file_system, mark):
    monkeypatch.setattr("zsx.sessions.file_changes.waiting._mounts", lambda: {"/": file_system})
    examine(as_json=False)
    (line,) = (line for line in capfd.readouterr().out.splitlines() if line.startswith(f"{mark} log "))
    assert ("Set ZSX_HOME" in line) == (mark == "!")


def test_broken_files_are_named(rig, folders):
    rig.sessions.close()
    folders.config_file.write_text("[limits]\nmax_step = 1\n")
    problem = f'{folders.config_file}: unknown key limits.max_step. Did you mean "max_steps"?'
    assert problem in rig.zsx("run", "go", status=2)[1]
    folders.database.write_bytes(b"no database " * 500)
    assert f"{folders.database} is damaged" in rig.zsx("ls", "--no-hosts", status=1)[1]
    out, _ = rig.zsx("doctor", status=1)
    assert problem in out and "not a database" in out


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        ([], "needs a terminal"),
        (["--no-detach"], "needs a terminal"),
        (["demo"], "needs a terminal"),
        (["open", "zz", "--no-detach"], 'starts with "zz"'),
        (["show", "\udcff\x1b[2J"], "No session has an id"),
        (["run", "go"], "Pass --model"),
        (["run", "-"], "The prompt is empty"),
        (["run", "go", "--model", "openai/gpt"], "OPENAI_API_KEY is not set"),
        (["run", "go", "--model", "opnai/\udcff"], 'Did you mean "openai"?'),
        (["run", "go", "--model", "local/a", "--cwd", "missing"], "missing is not a folder"),
        (["run", "go", "--max-cost", "nan"], "--max-cost must be"),
        (["run", "go", "--mode", "\udcff"], "--mode must be one of ask, edit, plan, auto."),
        (["run", "go", "--json", "--events"], "Give one of them"),
        (["config", "get", "limits.max_step"], 'Did you mean "max_steps"?'),
        (["config", "set", "theme", "zsx-drak"], 'Did you mean "zsx-dark"?'),
        (["config", "set", "limits.max_steps", "[" * 3000], "must be a whole number"),
    ],
    ids=lambda value: ascii(value)[:40],
)
def test_a_wrong_call_names_the_cause_and_starts_nothing(rig, folders, arguments, said):
    folders.config_file.write_text(f'providers.local.base_url = "{rig.server.base_url()}"')
    out, err = rig.zsx(*arguments, status=2)
    assert said in err and (out, rig.sessions.runtimes()) == ("", [])


@pytest.mark.parametrize(
    ("line", "status", "said"),
    [
        ('"$@" <&- >&-', 0, "success"),
        ('"$@" 1< /dev/null', 1, "Cannot write the output"),
        ('mkdir gone; cd gone; rmdir ../gone; "$@"', 2, "folder no longer exists"),
        ('PYTHONIOENCODING=ascii "$@"', 0, "success"),
    ],
)
def test_odd_surroundings_give_no_traceback(rig, line, status, said):
    rig.script("Voilà.")
    assert said in rig.zsx("run", "go", program=in_shell(line), status=status)[1]
