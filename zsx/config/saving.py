"""Changing config.toml, keeping the user's comments and order."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import tomlkit
from filelock import FileLock

from zsx.config.replacing import replace_file
from zsx.config.settings import Settings, parse_settings
from zsx.config.toml_files import ConfigError, dotted, parse, read_text
from zsx.core.errors import fix_for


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
            # tomlkit adds lines with LF, and right onto a last line that has no ending.
            document = tomlkit.parse(text and text.replace("\r\n", "\n").removesuffix("\n") + "\n")
            _change(document, keys, change, path)
            text = tomlkit.dumps(document).replace("\n", "\r\n" if "\r\n" in text else "\n")
            settings = parse_settings(text, path)
            replace_file(path.resolve(), text.encode())  # it may be a link into a dotfiles repository
    except OSError as error:
        raise ConfigError(path, f"cannot be saved: {error.strerror}. {fix_for(error)}") from error
    return settings


def _change(
    document: tomlkit.TOMLDocument, keys: Sequence[str], change: Callable[[Any], Any], path: Path
) -> None:
    table: Any = document
    depth = 0
    while depth < len(keys) - 1 and keys[depth] in table:
        table, depth = table[keys[depth]], depth + 1
        if not isinstance(table, dict):
            raise ConfigError(path, f"{dotted(keys[:depth])} is a value, not a table. Set it directly.")
    value = change(table.get(keys[depth]))
    for key in reversed(keys[depth + 1 :]):
        value = {key: value}
    # A [header] among dotted keys would take the lines after it for its own.
    if isinstance(value, dict) and any(key and key.is_dotted() for key, _ in document.body):
        value, members = tomlkit.inline_table(), value
        value.update(members)
    table[keys[depth]] = value
