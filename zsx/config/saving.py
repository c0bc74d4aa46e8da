"""Changing config.toml, keeping the user's comments and order."""

import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import tomlkit
from filelock import FileLock

from zsx.config.settings import Settings, parse_settings
from zsx.config.toml_files import ConfigError, dotted, parse, read_text


def save_setting(path: Path, keys: Sequence[str], value: Any) -> Settings:
    return _update(path, keys, lambda _: value)


def save_allow_rules(path: Path, rules: Sequence[str]) -> Settings:
    def extended(saved: Any) -> Any:
        saved = tomlkit.array() if saved is None else saved
        if isinstance(saved, list):
            saved.extend(rule for rule in rules if rule not in saved)
        return saved

    return _update(path, ("permissions", "allow"), extended)


def _update(path: Path, keys: Sequence[str], change: Callable[[Any], Any]) -> Settings:
    """Read, change, check and replace under a lock, so that two saves at once both survive."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
        with FileLock(path.with_name(f".{path.name}.lock")):
            text = read_text(path)
            parse(text, path)  # for its error message, which names the line
            document = tomlkit.parse(text)
            table: Any = document
            for depth, key in enumerate(keys[:-1], 1):
                if key not in table:
                    table[key] = tomlkit.table(is_super_table=depth < len(keys) - 1)
                table = table[key]
                if not isinstance(table, dict):
                    raise ConfigError(
                        path, f"{dotted(keys[:depth])} is a value, not a table. Set it directly."
                    )
            table[keys[-1]] = change(table.get(keys[-1]))
            text = tomlkit.dumps(document)
            settings = parse_settings(text, path)
            _replace(path.resolve(), text)  # resolved, as it may be a link into a dotfiles repository
    except OSError as error:
        raise ConfigError(
            path, f"cannot be saved: {error.strerror}. Check the folder and the disk."
        ) from error
    return settings


def _replace(path: Path, text: str) -> None:
    draft = path.with_name(f".{path.name}.new")
    with draft.open("wb") as file:
        os.fchmod(file.fileno(), path.stat().st_mode if path.exists() else 0o600)
        file.write(text.encode())
        file.flush()
        os.fsync(file.fileno())
    draft.replace(path)
