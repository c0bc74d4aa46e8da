from concurrent.futures import ThreadPoolExecutor

import pytest

from zsx.config.endpoints import key_variables, resolve
from zsx.config.folders import Folders
from zsx.config.saving import save_allow_rules, save_setting
from zsx.config.settings import Settings, load_settings
from zsx.config.toml_files import ConfigError

CLEAN = """\
# café
model = "local/org/qwen2.5"  # the usual

[providers.local]
base_url = "http://127.0.0.1:8080/v1/"
api_key_env = "LOCAL_KEY"

[permissions]
deny = ["read(.env)"]  # keep
"""


@pytest.fixture
def path(tmp_path):
    path = tmp_path / "config.toml"
    path.write_text(CLEAN)
    return path


def test_a_model_name_leads_to_its_server(path):
    settings = load_settings(path)
    endpoint = resolve(settings, settings.model)
    assert (endpoint.model, endpoint.provider.base_url) == ("org/qwen2.5", "http://127.0.0.1:8080/v1")
    assert {"LOCAL_KEY", "ANTHROPIC_API_KEY"} <= key_variables(settings)
    assert load_settings(path.with_name("absent.toml")) == Settings()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("ending", ["\n", "\r\n"])
def test_a_file_as_people_save_it_reads_and_saves_like_a_clean_one(path, encoding, ending):
    clean = load_settings(path)
    path.write_bytes(CLEAN.replace("\n", ending).encode(encoding))
    assert load_settings(path) == clean
    save_setting(path, ["limits", "max_steps"], 7)
    assert (load_settings(path).limits.max_steps, load_settings(path).permissions) == (7, clean.permissions)
    saved = path.read_bytes().decode()
    assert saved.count("\n") == saved.count(ending)


@pytest.mark.prevents("damaged config")
@pytest.mark.parametrize(
    ("text", "problem"),
    [
        ('modle = "a/b"', 'unknown key modle. Did you mean "model"?'),
        ("[permissions]\ndenny = []", 'unknown key permissions.denny. Did you mean "deny"?'),
        ('[models."ollama/a.b"]\ncontext = 1', 'unknown key models."ollama/a.b".context. Did you mean'),
        ('mode = "plna"', 'mode cannot be "plna". Did you mean "plan"?'),
        ('[providers.openai]\nprotocol = "antropic"', 'Did you mean "anthropic"?'),
        ('model = "opnai/x"', 'unknown provider. Did you mean "openai"?'),
        ('model = "gpt"', "must be written provider/model"),
        ('[limits]\nmax_steps = "9"', "limits.max_steps must be a whole number"),
        ("[limits]\nmax_steps = 0", "limits.max_steps must be a whole number >= 1"),
        ("[limits]\nmax_cost = nan", "limits.max_cost must be a number"),
        ("[permissions]\ndeny = [1]", "every item of permissions.deny must be a string"),
        ('[permissions]\ndeny = ["bsh(rm *)"]', 'Did you mean "bash"?'),
        ('[permissions]\ndeny = ["bash(rm"]', 'permissions.deny: "bash(rm" is not a rule'),
        ("[providers.mine]", "providers.mine.base_url is missing"),
        ('[providers.openai]\napi_key_env = "sk-123"', "not the key itself"),
        ('theme = "a"\r\n\r\nmode = ask\r\n', "line 3, column 8). Correct that line."),
        (
            'theme = "a"\nmode =\xa0"ask"',
            "line 2, column 7). That line holds the invisible character <U+00A0>",
        ),
        ('theme = "a"\n[permissions]\ndeny = ["a",\n', "line 3"),
        ('theme = "a"\n# caf\udce9', "line 2 is not UTF-8"),
        pytest.param("a = " + "[" * 5000, "nested too deeply", id="deep"),
        pytest.param("a = " + "9" * 5000, "is not valid TOML", id="digits"),
        pytest.param("#" * (1 << 21), "limit of 1 MB", id="large"),
    ],
)
def test_an_error_names_the_file_the_place_and_the_fix(path, text, problem):
    path.write_bytes(text.encode(errors="surrogateescape"))
    with pytest.raises(ConfigError) as caught:
        load_settings(path)
    assert str(caught.value).startswith(f"{path}: ") and problem in str(caught.value)
    assert "sk-123" not in str(caught.value)


def test_saving_keeps_comments_links_and_the_file_mode(path):
    link = path.with_name("link.toml")
    link.symlink_to(path)
    path.chmod(0o640)
    save_setting(link, ["model"], "local/other")
    assert path.read_text() == CLEAN.replace("org/qwen2.5", "other")
    assert link.is_symlink() and path.stat().st_mode & 0o777 == 0o640


@pytest.mark.parametrize(
    "text",
    [
        'providers.a.base_url = "http://a"\nmode = "ask"\nproviders.b.base_url = "http://b"',
        'providers = { a = { base_url = "http://a" }, b.base_url = "http://b" }',
        '[providers.a]\nbase_url = "http://a"\n[limits]\n[providers.b]\nbase_url = "http://b"',
    ],
)
def test_saving_works_however_a_table_is_written(path, text):
    path.write_text(text)
    save_setting(path, ["providers", "c", "base_url"], "http://c")
    save_setting(path, ["providers", "a", "api_key_env"], "A")
    save_setting(path, ["theme"], "mine")
    settings = load_settings(path)
    urls = {name: provider.base_url for name, provider in settings.providers.items()}
    assert urls == {name: f"http://{name}" for name in "abc"}
    assert (settings.providers["a"].api_key_env, settings.theme) == ("A", "mine")


@pytest.mark.parametrize(("keys", "value"), [(["mode"], "x"), (["model", "name"], "x"), (["limit", "a"], 1)])
def test_a_wrong_value_is_not_saved(path, keys, value):
    with pytest.raises(ConfigError):
        save_setting(path, keys, value)
    assert path.read_text() == CLEAN


@pytest.mark.prevents("damaged config")
def test_saves_at_the_same_time_all_survive(path):
    rules = [f"bash(make {number})" for number in range(8)]
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda rule: save_allow_rules(path, [rule, rules[0]]), rules))
    permissions = load_settings(path).permissions
    assert (sorted(permissions.allow), permissions.deny) == (rules, ("read(.env)",))


def test_without_zsx_home_the_folders_are_the_platforms(monkeypatch, tmp_path):
    assert Folders.from_environment().database == tmp_path / "home/zsx/zsx.db"
    monkeypatch.delenv("ZSX_HOME")
    database = Folders.from_environment().database
    assert database.is_relative_to(tmp_path / "home") and database != tmp_path / "home/zsx/zsx.db"
