"""Installing and removing hooks, on the kinds of file that people have."""

import codecs
import json
import os
import stat
import subprocess
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.rig import ZSX
from tests.ui.terminal import Terminal
from zsx.core.errors import UsageError, ZsxError
from zsx.sources.hooks import installing, json_text
from zsx.sources.hooks.agents import agents
from zsx.sources.hooks.hook_files import Commands

THEIRS = {"matcher": "Bash", "hooks": [{"type": "command", "command": "notify-send done"}]}
SETTINGS = {"env": {"TOKEN": "sk-very-secret"}, "hooks": {"Stop": [THEIRS], "AfterTool": [THEIRS]}, "é": []}
COMMENTED = b"""// mine
{
  /* a "quoted" { brace */
  "url": "http://localhost//x", // not /* a block
  "hooks": {
    // none yet
  } // last
}
"""
FILES = {
    "empty": b"",
    "blank": b"\n\n",
    "bare": b"{ }",
    "one line": json.dumps(SETTINGS).encode(),
    "tabs": json.dumps(SETTINGS, indent="\t", ensure_ascii=False).encode(),
    "bom and crlf": codecs.BOM_UTF8 + json.dumps(SETTINGS, indent=4).replace("\n", "\r\n").encode(),
    "empty hooks": b'{\n  "hooks": {"Stop": []}\n}\n',
}


def write(name, data):
    file = agents()[name].file
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_bytes(data)
    return file


def install(name, folders):
    return installing.apply(installing.plan_install(agents()[name], folders), folders)


def uninstall(name, folders):
    return installing.apply(installing.plan_uninstall(agents()[name], folders), folders)


def status(name, folders):
    return next(each for each in installing.hook_statuses(folders) if each.agent == name)


def zsx(*arguments):
    command = [*ZSX, "hooks", *arguments]
    return subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True)


@pytest.mark.parametrize("name", ["claude", "codex", "gemini"])
@pytest.mark.parametrize("data", FILES.values(), ids=FILES)
def test_an_install_adds_only_hooks_and_an_uninstall_restores_every_byte(folders, name, data):
    file = write(name, data)
    assert install(name, folders).read_bytes() == data
    before, after = json.loads(data.strip() or "{}"), json.loads(file.read_bytes())
    for event in agents()[name].kind.events:
        *theirs, ours = after["hooks"][event]
        assert theirs == before.get("hooks", {}).get(event, [])
        assert f"zsx hooks notify {name}" in ours["hooks"][0]["command"]
    assert after | {"hooks": None} == before | {"hooks": None}
    assert not installing.plan_install(agents()[name], folders).is_needed
    uninstall(name, folders)
    assert file.read_bytes() == data


def test_new_lines_match_the_file(folders):
    file = write("claude", FILES["bom and crlf"])
    install("claude", folders)
    text = file.read_bytes().decode()
    assert text == "\ufeff" + json.dumps(json.loads(text[1:]), indent=4).replace("\n", "\r\n")


@pytest.mark.parametrize("name", ["claude", "codex", "gemini", "opencode"])
def test_an_uninstall_removes_the_file_and_folders_that_the_install_made(folders, name):
    assert install(name, folders) is None
    assert stat.S_IMODE(agents()[name].file.stat().st_mode) == 0o600
    uninstall(name, folders)
    assert list(Path.home().iterdir()) == [folders.data]


def test_comments_and_later_edits_survive_an_uninstall(folders):
    file = write("gemini", COMMENTED)
    install("gemini", folders)
    assert status("gemini", folders).state == "installed"
    file.write_bytes(file.read_bytes().replace(b"// mine", b"// edited"))
    uninstall("gemini", folders)
    assert file.read_bytes() == COMMENTED.replace(b"// mine", b"// edited")


def test_a_hook_that_the_user_put_beside_ours_stays(folders):
    install("codex", folders)
    file = agents()["codex"].file
    settings = json.loads(file.read_text())
    settings["hooks"]["Stop"][0]["hooks"] += THEIRS["hooks"]
    file.write_text(json.dumps(settings))
    uninstall("codex", folders)
    assert json.loads(file.read_text()) == {"hooks": {"Stop": [{"hooks": THEIRS["hooks"]}]}}


_words = st.text('a/*"\\{}[],: é', max_size=5)
_values = st.recursive(
    st.none() | st.integers() | _words,
    lambda inner: st.lists(inner) | st.dictionaries(_words, inner),
    max_leaves=6,
)
_gaps = st.sampled_from(["", " ", "\n", "\r\n\t", ' // a, "b" }\n', " /* ] // */ "])


@given(
    st.dictionaries(_words, _values, max_size=3),
    st.sampled_from([{}, {"hooks": SETTINGS["hooks"]}]),
    st.data(),
)
def test_any_layout_keeps_its_values_and_comments(others, hooks, data):
    settings = hooks | others
    lines = json.dumps(settings, indent=0, separators=("\n,", "\n:\n")).split("\n")
    text = "".join(line + data.draw(_gaps) for line in lines)
    table, commands = agents()["gemini"].kind, Commands.of("gemini", "/signals")
    added = table.added(text, commands)
    assert len(table.ours(added)) == len(table.events) and table.added(added, commands) == added
    removed = table.removed(added)
    assert json_text.parse(removed, allows_comments=True) == settings
    assert "".join(removed.split()) == "".join(text.split())


def test_a_link_stays_a_link_and_its_file_keeps_its_mode(folders, tmp_path):
    (target := tmp_path / "dotfiles.json").write_text("{}")
    target.chmod(0o640)
    link = write("codex", b"")
    link.unlink()
    link.symlink_to(target)
    install("codex", folders)
    assert link.is_symlink() and "zsx hooks notify" in target.read_text()
    uninstall("codex", folders)
    assert link.is_symlink() and target.read_text() == "{}" and stat.S_IMODE(target.stat().st_mode) == 0o640


@pytest.mark.parametrize(
    ("name", "data", "complaint"),
    [
        ("claude", b'{\n"a": 1,\n}', "not valid JSON.*line [23]"),
        ("claude", COMMENTED, "not valid JSON.*line 1"),
        ("gemini", b"{} /* open", "not valid JSON"),
        ("codex", b"[]", "not a JSON object"),
        ("codex", b'{"hooks": null}', "not a JSON object"),
        ("codex", b'{"hooks": {"Stop": {}}}', "hooks.Stop that is not a list"),
        ("codex", b'{"hooks": {}, "hooks": {}}', "same key twice"),
        ("codex", "{}".encode("utf-16"), "not UTF-8"),
        pytest.param("codex", b"[" * 100_000, "cannot be edited safely|not valid JSON", id="deep"),
        pytest.param("codex", b" " * (2 << 20), "limit of 1 MB", id="large"),
        ("opencode", b"export const Mine = 1", "not written by zsx"),
    ],
)
def test_an_unfit_file_is_named_and_left_alone(folders, name, data, complaint):
    file = write(name, data)
    with pytest.raises(UsageError, match=f"{file}.*({complaint})"):
        install(name, folders)
    assert file.read_bytes() == data


def test_what_is_not_an_ordinary_file_is_neither_read_nor_replaced(folders):
    file = write("codex", b"")
    file.unlink()
    os.mkfifo(file)
    assert status("codex", folders).state == "unreadable"
    with pytest.raises(UsageError, match="must be a regular file"):
        install("codex", folders)


def test_a_read_only_file_is_left_alone(folders):
    (file := write("codex", b"{}")).chmod(0o444)
    with pytest.raises(ZsxError, match="read-only"):
        install("codex", folders)
    assert file.read_bytes() == b"{}"


def test_a_file_that_changed_after_the_preview_is_left_alone(folders):
    change = installing.plan_install(agents()["codex"], folders)
    file = write("codex", b'{"new": 1}')
    with pytest.raises(ZsxError, match="changed since the preview"):
        installing.apply(change, folders)
    assert file.read_bytes() == b'{"new": 1}'


def test_nothing_is_written_without_a_backup(folders):
    file = write("codex", b"{}")
    folders.data.mkdir()
    (folders.data / "backups").touch()
    with pytest.raises(ZsxError, match="left alone"):
        install("codex", folders)
    assert file.read_bytes() == b"{}"


def test_the_hooks_of_another_zsx_are_updated_where_they_are(folders, tmp_path):
    file = write("claude", b"{}")
    install("claude", type(folders).under(tmp_path / "other"))
    settings = json.loads(file.read_text())
    settings["hooks"]["Stop"] += [THEIRS, settings["hooks"]["Stop"][0]]
    file.write_text(json.dumps(settings))
    assert status("claude", folders).state == "stale"
    install("claude", folders)
    ours, theirs = json.loads(file.read_text())["hooks"]["Stop"]
    assert str(folders.signals) in ours["hooks"][0]["command"] and theirs == THEIRS
    assert status("claude", folders).state == "installed"


@pytest.mark.parametrize(
    ("name", "settings"),
    [
        ("claude", {"disableAllHooks": True}),
        ("gemini", {"hooksConfig": {"enabled": False}}),
        ("gemini", {"hooksConfig": {"disabled": ["zsx"]}}),
    ],
)
def test_hooks_that_a_setting_turns_off_are_inactive(folders, name, settings):
    write(name, json.dumps(settings).encode())
    install(name, folders)
    assert status(name, folders).state == "inactive" and next(iter(settings)) in status(name, folders).detail


def test_codex_hooks_are_inactive_until_they_are_trusted(folders):
    install("codex", folders)
    file = agents()["codex"].file
    assert status("codex", folders).state == "inactive"
    events = ("permission_request", "post_tool_use", "stop", "interrupt")
    trust = "".join(f'hooks.state."{file}:{event}:0:0".trusted_hash = "sha256:1"\n' for event in events)
    for config, state in (
        (trust, "installed"),
        (trust + "features.hooks = false", "inactive"),
        ("[", "unreadable"),
    ):
        file.with_name("config.toml").write_text(config)
        assert status("codex", folders).state == state


def test_folder_variables_are_honoured(monkeypatch):
    for variable in ("CLAUDE_CONFIG_DIR", "CODEX_HOME", "GEMINI_CLI_HOME", "XDG_CONFIG_HOME"):
        monkeypatch.setenv(variable, "~/elsewhere")
    files = [str(agent.file.relative_to(Path.home() / "elsewhere")) for agent in agents().values()]
    assert files == ["settings.json", "hooks.json", ".gemini/settings.json", "opencode/plugins/zsx.js"]


def test_the_commands_cover_the_agents_that_need_hooks():
    (Path.home() / ".claude" / "sessions").mkdir(parents=True)
    file = write("gemini", FILES["one line"])
    states = {each["agent"]: each["state"] for each in json.loads(zsx("--json").stdout)}
    assert states == {"claude": "unneeded", "codex": "absent", "gemini": "missing", "opencode": "absent"}
    preview, unasked = zsx("install", "--dry-run"), zsx("install")
    assert "zsx hooks notify gemini" in preview.stdout and "sk-very-secret" not in preview.stdout
    assert unasked.returncode == 2 and "--yes" in unasked.stderr
    assert file.read_bytes() == FILES["one line"]
    (result,) = json.loads(zsx("install", "--yes", "--json").stdout)
    assert result["changed"] and Path(result["backup"]).read_bytes() == FILES["one line"]
    assert "already installed" in zsx("install").stdout
    assert "removed from" in zsx("uninstall", "--yes").stdout
    assert file.read_bytes() == FILES["one line"]


def test_one_unfit_file_stops_the_whole_install():
    write("claude", b"{}")
    write("gemini", b"{")
    run = zsx("install", "--yes")
    assert run.returncode == 2 and "settings.json is not valid JSON" in run.stderr
    assert agents()["claude"].file.read_bytes() == b"{}"


def test_a_misspelt_agent_gets_a_suggestion():
    run = zsx("install", "codx")
    assert run.returncode == 2 and "codex" in run.stderr


@pytest.mark.parametrize(("answer", "exit_status"), [("y\n", 0), ("\n", 130)])
def test_a_terminal_is_asked_after_the_preview(project, answer, exit_status):
    with Terminal(project, "hooks", "install", "codex") as terminal:
        terminal.see("as shown above? [y/N]")
        assert b"PermissionRequest" in terminal.output and not agents()["codex"].file.exists()
        terminal.type(answer)
        assert terminal.exit_status() == exit_status
    assert agents()["codex"].file.exists() == (exit_status == 0)
