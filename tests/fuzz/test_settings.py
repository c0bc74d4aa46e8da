"""A spoilt config, workflow or theme is read, or refused with an error that names it."""

import re
from pathlib import Path

from tests.fuzz.mutating import ODD_TEXT, fuzzed, spoilt_list, spoilt_text
from zsx.config.settings import parse_settings
from zsx.config.themes import load_theme
from zsx.config.toml_files import ConfigError
from zsx.config.workflow_files import parse_workflow

ROOT = Path(__file__).parents[2]
EXAMPLES = [
    example
    for page in sorted(ROOT.glob("docs/*.md"))
    for example in re.findall(r"```toml\n(.*?)```", page.read_text("utf-8"), re.DOTALL)
]
BITS = [bit for bit in ODD_TEXT if not "\ud800" <= bit <= "\udfff"]
VALUES = [
    *[
        "nan",
        "inf",
        "-1",
        "0",
        "1e999",
        "9" * 30,
        "true",
        "[]",
        "{}",
        "[[]]",
        '[""]',
        "[{}]",
        "{a = 1}",
        "2026-01-01",
    ],
    *[
        '""',
        '" "',
        '"\\u0000"',
        '"http://[x"',
        '"http://a:b/"',
        '"~nobody"',
        '"a/"',
        '"${"',
        '"ctrl+"',
        '"("',
        '"²"',
    ],
]


@fuzzed(200)
def test_the_manuals_examples_spoilt(folders, random):
    lines = spoilt_list(random, (example := random.choice(EXAMPLES)).splitlines())
    for at in random.sample(range(len(lines)), min(len(lines), random.randint(1, 2))):
        key, equals, value = lines[at].partition(" = ")
        odd = random.choice([random.choice(VALUES), '"' + spoilt_text(random, value.strip('"'), BITS) + '"'])
        lines[at] = (
            key + equals + odd if equals and random.random() < 0.8 else spoilt_text(random, lines[at], BITS)
        )
    text, path = "\n".join(lines), folders.themes / "own.toml"
    try:
        if "[steps." in example:
            assert parse_workflow(text, path).steps
        elif "[colors]" in example:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text, "utf-8")
            assert load_theme("own", folders.themes).colors.text
        else:
            assert parse_settings(text, path).limits.max_steps > 0
    except ConfigError as error:
        assert str(error).startswith(f"{path}: ")
