import re
import runpy
from pathlib import Path

import msgspec
import pytest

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


def test_every_setting_is_documented():
    text = "".join(
        (ROOT / "docs" / name).read_text(encoding="utf-8")
        for name in (
            "config.md",
            "acp.md",
            "providers.md",
            "context.md",
            "mcp.md",
            "subagents.md",
            "hive.md",
            "lessons.md",
            "hosts.md",
        )
    )
    tables = [
        value
        for value in vars(settings).values()
        if isinstance(value, type) and issubclass(value, msgspec.Struct)
    ]
    assert [name for table in tables for name in table.__struct_fields__ if name not in text] == []
