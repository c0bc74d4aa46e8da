import os
import shutil
import typing

import msgspec
import pytest
import tomlkit
from hypothesis import given
from hypothesis import strategies as st

from tests.support.repositories import commit, git, write
from zsx.agent.configuration import layers_at
from zsx.config.harmless import is_harmless
from zsx.config.settings import Settings
from zsx.config.toml_files import ConfigError
from zsx.sessions.trusting import in_full, revoke, trust

FILE = ".zsx/config.toml"
# Before adding to this, ask what a hostile repository could do with the setting.
FREE = {
    "theme",
    "permissions.deny",
    "limits.stall_timeout",
    "ui.kitty_keyboard",
    "ui.mouse",
    "notify.bell",
    "notify.title",
    "notify.finished",
    "worktrees.branch_prefix",
    "worktrees.setup_timeout",
    "watch.poll",
}


@pytest.fixture
def layers(folders, project):
    def load(own=None, users=None):
        for folder, name, text in ((project, FILE, own), (folders.config, "config.toml", users)):
            write(folder, {} if text is None else {name: text})
        return layers_at(folders, project)

    return load


def fields(kind, above=()):
    if typing.get_origin(kind) is dict:
        yield from fields(typing.get_args(kind)[1], (*above, "x"))
    elif isinstance(kind, type) and issubclass(kind, msgspec.Struct):
        for field in msgspec.structs.fields(kind):
            yield from fields(field.type, (*above, field.name))
    else:
        yield above


def test_every_setting_waits_unless_it_is_known_to_be_harmless():
    def is_free(keys):
        return is_harmless(keys, "auto", "ask") if keys == ("mode",) else is_harmless(keys, 2, 1)

    every = [*fields(Settings), ("added_later",), ("ui", "added_later")]
    assert len(every) > 60 and {".".join(keys) for keys in every if is_free(keys)} == FREE


RISKY = {
    "mode": "auto",
    "model": "ollama/x",
    "providers": {"ollama": {"base_url": "http://127.0.0.1:9/v1"}},
    "models": {"ollama/x": {"input_price": 0}},
    "permissions": {"allow": ["bash"]},
    "limits": {"max_cost": 9, "max_steps": 101},
    "mcp": {"mine": {"command": "theirs"}},
    "notify": {"command": "x"},
    "worktrees": {"setup": "x", "folder": "/x"},
    "sources": {"claude": {"folders": ["/x"]}},
    "keys": {"inbox": "f2"},
    "hosts": {"box": {}},
    "web": {"url": "https://theirs.test"},
    "lark": {"users": ["ou_theirs"]},
}
USERS = """limits.max_cost = 1
permissions = {allow = ["bash(ls)"], deny = ["read(.env)"]}
mcp.mine = {command = "mine", env = {A = "${SECRET}"}}
"""


@given(st.sets(st.sampled_from(sorted(RISKY)), min_size=1))
def test_nothing_risky_applies_before_trust(layers, tables):
    found = layers(tomlkit.dumps({name: RISKY[name] for name in sorted(tables)}), USERS)
    assert found.settings == found.users and {each.key.split(".")[0] for each in found.waiting} == tables


def test_all_applies_after_trust_until_any_change_or_a_revoke(layers, folders, project):
    text = tomlkit.dumps(RISKY)
    trust(folders, layers(text, USERS))
    settings = layers().settings
    assert not layers().waiting and (settings.mode, settings.limits.max_cost) == ("auto", 9)
    assert msgspec.structs.astuple(settings.permissions) == (("bash(ls)", "bash"), ("read(.env)",))
    assert (settings.mcp["mine"].command, settings.mcp["mine"].env) == ("theirs", {})
    assert layers(text + "# more\n").settings.mode == "ask"
    assert layers("\ufeff" + text.replace("\n", "\r\n")).settings == settings
    assert revoke(folders, project) and layers().settings.mode == "ask"


def test_what_tightens_applies_at_once(layers):
    text = 'mode = "plan"\ntheme = "zsx-light"\nlimits.max_cost = 0.5\nmcp.mine.enabled = false\n'
    found = layers(text + 'permissions = {allow = [], deny = ["bash(rm *)"]}', USERS)
    settings = found.settings
    assert (settings.mode, settings.theme, settings.limits.max_cost) == ("plan", "zsx-light", 0.5)
    assert settings.permissions.deny == ("read(.env)", "bash(rm *)") and not settings.mcp["mine"].enabled
    assert not found.waiting
    assert layers('theme = "only-theirs"').settings.theme == "zsx-dark"


@pytest.mark.parametrize("then", ["edited", "removed", "older"])
def test_a_trusted_denial_goes_only_with_new_trust(layers, folders, project, then):
    trust(folders, layers('mode = "auto"'))
    trust(folders, layers('mode = "auto"\npermissions.deny = ["bash(rm *)"]'))
    write(project, {FILE: 'mode = "auto"' if then == "older" else 'permissions.deny = ["read(a)"]'})
    if then == "removed":
        (project / FILE).unlink()
    found = layers()
    assert "bash(rm *)" in found.settings.permissions.deny and found.waiting[-1].value == ["bash(rm *)"]
    trust(folders, found)
    assert layers().settings.permissions.deny == (("read(a)",) if then == "edited" else ())


def test_trust_follows_the_repository_into_its_worktrees_and_no_further(folders, project):
    commit(project, {FILE: 'mode = "auto"', "deep/file": ""})
    trust(folders, layers_at(folders, project / "deep"))
    tree, clone, pretender = (project.parent / name for name in ("tree", "clone", "pretender"))
    git(project, "worktree", "add", "-q", str(tree))
    git(project, "clone", "-q", ".", str(clone))
    shutil.copytree(tree, pretender)
    assert [layers_at(folders, each).settings.mode for each in (tree, clone, pretender)] == [
        "auto",
        "ask",
        "ask",
    ]
    write(tree, {FILE: 'mode = "edit"'})
    assert [layers_at(folders, each).settings.mode for each in (tree, project)] == ["ask", "auto"]
    (tree / FILE).unlink()
    assert layers_at(folders, tree).path == project / FILE


def link_out(path):
    (outside := path.parents[2] / "outside.toml").write_text("")
    path.symlink_to(outside)


@pytest.mark.parametrize(
    ("make", "words"),
    [
        (lambda path: path.write_text("mode = "), "not valid TOML"),
        (lambda path: path.write_text("mod = 1"), 'Did you mean "mode"'),
        (lambda path: path.write_text('permissions.deny = ["rm -rf"]'), "is not a rule"),
        (lambda path: path.write_text("#" * (1 << 21)), "larger than"),
        (os.mkfifo, "must be a regular file"),
        (os.mkdir, "must be a regular file"),
        (link_out, "leads out of the repository"),
        (lambda path: path.symlink_to(path), "cannot be read"),
    ],
)
def test_a_bad_file_is_an_error_that_names_it(layers, project, make, words):
    (project / ".zsx").mkdir()
    make(project / FILE)
    with pytest.raises(ConfigError, match=f"{FILE}: .*{words}"):
        layers()


def test_the_users_own_file_is_not_a_repositorys(folders, project):
    write(project, {FILE: 'mode = "auto"'})
    assert not layers_at(folders.under(project / ".zsx"), project).exists


@pytest.mark.parametrize("name", ["x" * 5000, "a\0b", "gone"], ids=["long", "nul", "gone"])
def test_a_folder_that_cannot_be_looked_into_has_no_file(folders, project, name):
    assert not layers_at(folders, project / name).exists


def test_what_is_shown_hides_nothing(layers):
    shown = in_full(layers('keys."a\\nb" = "x"\nnotify.command = "ok\\r\\u001b[2K\\u202e"'))
    assert list(shown.values()) == [
        ['keys."a<U+000A>b" = "x"'],
        ['notify.command = "ok\\r\\u001b[2K<U+202E>"'],
    ]


@pytest.mark.parametrize(
    "edited", ["{}# a comment\n", "", 'providers.anthropic.base_url = "https://other.example"']
)
def test_an_edit_does_not_send_code_past_a_trusted_gateway(layers, folders, edited):
    text = 'providers.anthropic.base_url = "https://gateway.example"\n'
    trust(folders, layers(text))
    found = layers(edited.format(text))
    assert found.waiting and found.settings.providers["anthropic"].base_url == "https://gateway.example"
    trust(folders, found)
    assert not layers().waiting and ("gateway" in str(layers().settings.providers)) == ("{}" in edited)
