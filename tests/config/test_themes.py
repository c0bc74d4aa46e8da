from pathlib import Path

import pytest
from msgspec.structs import asdict

from zsx.config.themes import load_theme, theme_names
from zsx.core.errors import UsageError

BUILT_IN = [path.stem for path in sorted((Path(__file__).parents[2] / "themes").glob("*.toml"))]
INKS = ("text", "muted", "accent", "success", "warning", "error", "info")


def luminance(color):
    channels = [int(color[at : at + 2], 16) / 255 for at in (1, 3, 5)]
    red, green, blue = (c / 12.92 if c <= 0.04045 else ((c + 0.055) / 1.055) ** 2.4 for c in channels)
    return 0.2126 * red + 0.7152 * green + 0.0722 * blue


def contrast(first, second):
    darker, lighter = sorted([luminance(first), luminance(second)])
    return (lighter + 0.05) / (darker + 0.05)


def test_contrast_matches_the_published_figures():
    assert contrast("#000000", "#ffffff") == pytest.approx(21)
    assert contrast("#767676", "#ffffff") == pytest.approx(4.54, abs=0.01)


@pytest.mark.parametrize("name", [name for name in BUILT_IN if name != "terminal"])
def test_all_text_is_readable_on_what_it_is_drawn_on(name, tmp_path):
    theme = load_theme(name, tmp_path)
    colors = asdict(theme.colors)
    inks = {ink: colors[ink] for ink in INKS} | asdict(theme.syntax)
    pairs = [(ink, shade) for ink in inks for shade in ("background", "surface", "added", "removed")]
    pairs += [(ink, "highlight") for ink in INKS] + [("text", "selection")]
    least = 7 if name == "high-contrast" else 4.5
    ratios = {(ink, shade): contrast(inks[ink], colors[shade]) for ink, shade in pairs}
    assert {pair: ratio for pair, ratio in ratios.items() if ratio < least} == {}
    assert theme.dark == (luminance(colors["background"]) < 0.5)


def test_the_terminal_theme_assumes_no_background(tmp_path):
    theme = load_theme("terminal", tmp_path)
    used = {*asdict(theme.colors).values(), *asdict(theme.syntax).values()}
    assert used <= {"default", "red", "green", "yellow", "blue", "magenta", "cyan"}


def test_names_include_the_users_files_without_reading_them(tmp_path):
    (tmp_path / "mine.toml").write_text("not TOML at all")
    (tmp_path / ".#mine.toml").write_text("an editor's lock")
    assert theme_names(tmp_path) == sorted([*BUILT_IN, "mine"])
    assert len(theme_names(tmp_path / "absent")) >= 7


def test_a_users_file_wins_and_can_extend_the_theme_it_hides(tmp_path):
    original = load_theme("zsx-light", tmp_path)
    text = '\ufeffextends = "zsx-light"\r\n[colors]\r\naccent = "bright_red"\r\n'
    (tmp_path / "zsx-light.toml").write_bytes(text.encode())
    theme = load_theme("zsx-light", tmp_path)
    assert asdict(theme.colors) == asdict(original.colors) | {"accent": "bright_red"}
    assert (theme.dark, theme.syntax) == (False, original.syntax)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ('extends = "zsx-drak"', ["extends", '"zsx-dark"']),
        ('extends = "mine"', ["leads back"]),
        ('extend = "dusk"', ['"extends"']),
        ('extends = "dusk"\n[colors]\nacent = "red"', ["colors.acent", '"accent"']),
        ('extends = "dusk"\n[colors]\naccent = "gren"', ["colors.accent", '"green"']),
        ('extends = "dusk"\n[syntax]\nstring = "#12345"', ["syntax.string", "#rrggbb"]),
        ('extends = "dusk"\n[syntax]\nstring = 5', ["syntax.string", "a string"]),
        ('[colors]\ntext = "red"', ["colors.background is missing", "extends"]),
        ("[colors", ["line 1"]),
    ],
)
def test_a_bad_file_is_named_with_the_key_and_the_fix(text, words, tmp_path):
    (tmp_path / "mine.toml").write_text(text)
    with pytest.raises(UsageError) as raised:
        load_theme("mine", tmp_path)
    assert [word for word in ["mine.toml", *words] if word not in str(raised.value)] == []


def test_an_unknown_theme_gets_the_nearest_spelling(tmp_path):
    with pytest.raises(UsageError, match='Did you mean "zsx-light"'):
        load_theme("zsx-ligth", tmp_path)
