"""`config`."""

import tomllib
from contextlib import suppress
from typing import Any

import msgspec
import tomlkit

from zsx.agent.configuration import layers_at, settings_near
from zsx.cli.output import note, say, say_json
from zsx.config.actions import ACTIONS
from zsx.config.credentials import learn_keys
from zsx.config.folders import Folders
from zsx.config.keymap import Keymap
from zsx.config.saving import save_setting
from zsx.config.settings import Settings
from zsx.config.themes import load_theme
from zsx.config.toml_files import dotted, suggestion
from zsx.core.errors import UsageError
from zsx.core.keys import without_keys
from zsx.core.text import valid_text, with_texts
from zsx.sessions.inputs import working_folder


def print_path(as_json: bool) -> None:
    (say_json if as_json else say)(str(Folders.from_environment().config_file))


def get_setting(key: str | None, as_json: bool) -> None:
    value = _value(_in_force(Folders.from_environment()), _split(key) if key else [])
    if as_json:
        say_json(value)
    elif isinstance(value, dict):
        say(tomlkit.dumps(_without_unset(value)).rstrip())
    elif value is not None:
        say(value if isinstance(value, str) else tomlkit.item(value).as_string())


def set_setting(key: str, written: str, as_json: bool) -> None:
    folders, keys = Folders.from_environment(), _split(key)
    try:
        value = tomllib.loads(f"value = {valid_text(written)}")["value"]
    except (ValueError, RecursionError):
        value = valid_text(written)
    if keys == ["theme"]:
        load_theme(str(value), folders.themes)
    saved = _value(save_setting(folders.config_file, keys, value), keys)
    if as_json:
        say_json(saved)
    with suppress(UsageError):
        if keys[0] != "permissions" and _value(settings_near(folders), keys) != saved:
            note("Saved in your own config. In this repository, its .zsx/config.toml overrides that.")


def _in_force(folders: Folders) -> Settings:
    layers = layers_at(folders, working_folder())
    if layers.waiting:
        note(layers.warning)
    return layers.settings


def _split(key: str) -> list[str]:
    """A model's name may hold dots, and needs no quotes here."""
    keys = valid_text(key).split(".")
    if keys[0] == "models" and len(keys) > 2:
        has_field = "/" not in keys[-1] and keys[-1].isidentifier()
        keys = ["models", ".".join(keys[1:-1]), keys[-1]] if has_field else ["models", ".".join(keys[1:])]
    return [part.strip("\"'") for part in keys]


def _value(settings: Settings, keys: list[str]) -> Any:
    learn_keys(settings)
    value = with_texts(without_keys, msgspec.json.decode(msgspec.json.encode(settings)))
    if len(keys) > 1 and keys[0] == "keys":
        keymap = Keymap(settings.keys)
        defaults = {name: keymap.keys(name, next(iter(action.keys))) for name, action in ACTIONS.items()}
        value["keys"] = defaults | value["keys"]
    for depth, key in enumerate(keys, 1):
        if not isinstance(value, dict) or key not in value:
            advice = (
                suggestion(key, value)
                if isinstance(value, dict) and value
                else "`zsx config` prints them all."
            )
            raise UsageError(f"There is no setting {dotted(keys[:depth])}. {advice}")
        value = value[key]
    return value


def _without_unset(table: dict[str, Any]) -> dict[str, Any]:
    kept = ((key, value) for key, value in table.items() if value not in (None, {}))
    return {key: _without_unset(value) if isinstance(value, dict) else value for key, value in kept}
