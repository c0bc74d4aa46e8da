"""Theme files: the built-in ones, and the user's, which win over them."""

import re
from pathlib import Path
from typing import Any

from msgspec import Struct

from zsx.config import toml_files
from zsx.config.folders import Folders
from zsx.config.settings import Settings
from zsx.config.toml_files import ConfigError, suggestion
from zsx.core.errors import UsageError

_HUES = ("black", "red", "green", "yellow", "blue", "magenta", "cyan", "white")
_COLOR_NAMES = ("default", *_HUES, *(f"bright_{hue}" for hue in _HUES))
_HEX = re.compile("#[0-9a-fA-F]{6}")
_TABLES = ("colors", "syntax")


class Colors(Struct, frozen=True, forbid_unknown_fields=True):
    background: str
    surface: str
    highlight: str
    selection: str
    border: str
    text: str
    muted: str
    accent: str
    success: str
    warning: str
    error: str
    info: str
    added: str
    removed: str


class Syntax(Struct, frozen=True, forbid_unknown_fields=True):
    keyword: str
    string: str
    number: str
    comment: str
    function: str
    type: str
    operator: str


class Theme(Struct, frozen=True):
    """Each colour is "#rrggbb", "default" or an ANSI name."""

    name: str
    dark: bool
    colors: Colors
    syntax: Syntax


class _ThemeFile(Struct, forbid_unknown_fields=True):
    extends: str | None = None
    dark: bool | None = None
    colors: dict[str, str] = {}
    syntax: dict[str, str] = {}


def theme_names(folder: Path) -> list[str]:
    return sorted(_files(_built_in()) | _files(folder))


def load_theme(name: str, folder: Path) -> Theme:
    path = _find(name, folder, [])
    if path is None:
        raise UsageError(f'There is no theme "{name}". {suggestion(name, theme_names(folder))}')
    return toml_files.convert({"name": name, **_read(path, folder, [])}, Theme, path)


def configured_theme(settings: Settings, folders: Folders) -> Theme:
    try:
        return load_theme(settings.theme, folders.themes)
    except toml_files.ConfigError:
        raise  # it names the theme's own file
    except UsageError as error:
        raise toml_files.ConfigError(folders.config_file, f"theme: {error}") from error


def _built_in() -> Path:
    package = Path(__file__).parents[1]
    packaged = package / "_themes"
    return packaged if packaged.is_dir() else package.parent / "themes"


def _files(folder: Path) -> dict[str, Path]:
    return {path.stem: path for path in folder.glob("[!.]*.toml")}


def _find(name: str, folder: Path, reading: list[Path]) -> Path | None:
    """Files that are being read are passed over, so that a theme can extend the built-in that it hides."""
    found = (_files(place).get(name) for place in (folder, _built_in()))
    return next((path for path in found if path and path not in reading), None)


def _read(path: Path, folder: Path, reading: list[Path]) -> dict[str, Any]:
    file = toml_files.convert(toml_files.parse(toml_files.read_text(path), path), _ThemeFile, path)
    values: dict[str, Any] = {"dark": True, "colors": {}, "syntax": {}}
    if file.extends is not None:
        values = _read_base(file.extends, folder, [*reading, path])
    if file.dark is not None:
        values["dark"] = file.dark
    for table, kind in zip(_TABLES, (Colors, Syntax), strict=True):
        keys = kind.__struct_fields__
        for key, color in getattr(file, table).items():
            if key not in keys:
                raise ConfigError(path, f"unknown key {table}.{key}. {suggestion(key, keys)}")
            values[table][key] = _checked(color, f"{table}.{key}", path)
    for table, kind in zip(_TABLES, (Colors, Syntax), strict=True):
        if missing := [key for key in kind.__struct_fields__ if key not in values[table]]:
            fix = 'Add it, or begin the file with extends = "zsx-dark".'
            raise ConfigError(path, f"{table}.{missing[0]} is missing. {fix}")
    return values


def _read_base(name: str, folder: Path, reading: list[Path]) -> dict[str, Any]:
    if base := _find(name, folder, reading):
        return _read(base, folder, reading)
    names = theme_names(folder)
    if name in names:
        raise ConfigError(reading[-1], f'extends = "{name}" leads back to this file. Extend another theme.')
    raise ConfigError(reading[-1], f'extends cannot be "{name}". {suggestion(name, names)}')


def _checked(color: str, key: str, path: Path) -> str:
    if color in _COLOR_NAMES or _HEX.fullmatch(color):
        return color
    fix = 'Write "#rrggbb" with six hex digits'
    fix += "." if color.startswith("#") else f", or a name. {suggestion(color, _COLOR_NAMES)}"
    raise ConfigError(path, f"{key} cannot be {color[:60]!r}. {fix}")
