import re
import runpy
from pathlib import Path

import msgspec.inspect
import pytest
import typer

from zsx.cli.commands import app
from zsx.config import settings

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def test_the_key_reference_is_current():
    generated = runpy.run_path(str(ROOT / "docs" / "make_keys.py"))["keys_page"]()
    assert (ROOT / "docs" / "keys.md").read_text(encoding="utf-8") == generated, "run `make docs`"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text(encoding="utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []


@pytest.mark.parametrize(
    "name",
    [
        "acp.md",
        "agents.md",
        "config.md",
        "cost.md",
        "keys.md",
        "providers.md",
        "permissions.md",
        "mcp.md",
        "trust.md",
    ],
)
def test_example_configs_load(name):
    page = ROOT / "docs" / name
    examples = re.findall(r"```toml\n(.*?)```", page.read_text(encoding="utf-8"), re.DOTALL)
    assert examples
    for example in examples:
        settings.parse_settings(example, page)


@pytest.mark.parametrize(
    "setting", msgspec.inspect.type_info(settings.Settings).fields, ids=lambda it: it.name
)
def test_every_setting_is_documented(setting):
    """In its rows of config.md, or on a page that they link to."""
    lines = (ROOT / "docs" / "config.md").read_text(encoding="utf-8").splitlines()
    rows = [line for line in lines if re.match(rf"\|[^|]*`{setting.name}[.`]", line)]
    pages = {page for row in rows if "| | See" in row for page in re.findall(r"\]\((\w+\.md)", row)}
    text = "\n".join([*rows, *((ROOT / "docs" / page).read_text(encoding="utf-8") for page in pages)])
    table = getattr(setting.type, "value_type", setting.type)
    names = [setting.name, *(each.name for each in getattr(table, "fields", ()))]
    assert [name for name in names if not re.search(rf"[`.]{name}[`.]|\b{name} = ", text)] == []


def test_every_command_is_documented():
    table = (ROOT / "docs" / "cli.md").read_text(encoding="utf-8").partition("| Exit status")[0]
    shown = [name for name, each in typer.main.get_command(app).commands.items() if not each.hidden]
    assert [name for name in shown if not re.search(rf"`(zsx )?{name}[ `]", table)] == []
