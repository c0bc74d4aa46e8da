"""Reading a TOML file into a typed struct, with errors that name the file, the key and the fix."""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from zsx.config.files import SETTINGS_MB, UnfitFileError, encoding_of, read_whole
from zsx.core.errors import UsageError, fix_for
from zsx.core.nesting import MOST_LEVELS, is_too_deep
from zsx.core.text import revealed

# The parser's time and memory grow with the square of a dotted key's length.
_LONG_KEY = rf"""(?:\.[ \t]*+(?:[\w-]++|"(?:[^"\\\n]|\\.)*+"|'[^'\n]*+')[ \t]*+){{{MOST_LEVELS}}}"""
_T = TypeVar("_T")
_TYPE_WORDS = {
    "str": "a string in quotes",
    "int": "a whole number",
    "float": "a number",
    "bool": "true or false",
    "array": "a list in [brackets]",
    "object": "a table",
}


class ConfigError(UsageError):
    def __init__(self, path: Path, problem: str) -> None:
        super().__init__(f"{path}: {problem}")


def suggestion(word: str, known: Iterable[str]) -> str:
    """A sentence with the nearest spelling, or with all the choices when none is near."""
    from difflib import get_close_matches

    choices = sorted(known)
    if close := get_close_matches(word.lower(), choices):
        # Swapped letters are the likeliest slip, though difflib scores a dropped one higher.
        nearest = max(close, key=lambda choice: sorted(choice) == sorted(word.lower()))
        return f'Did you mean "{nearest}"?'
    return f"Choose from: {', '.join(choices)}."


def read_text(path: Path) -> str:
    """The file's text, or "" when there is no such file."""
    try:
        data = read_whole(path, SETTINGS_MB)
    except FileNotFoundError:
        if path.is_symlink():  # to take it for empty would drop its deny rules
            raise ConfigError(path, "is a link to a file that does not exist. Mend or remove it.") from None
        return ""
    except UnfitFileError as error:
        raise ConfigError(path, error.problem) from error
    except OSError as error:
        fix = fix_for(error, "Check that path.")
        raise ConfigError(path, f"cannot be read: {error.strerror}. {fix}") from error
    try:
        return data.decode(encoding_of(data))
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise ConfigError(path, f"line {line} is not UTF-8. Save the file as UTF-8.") from error


def parse(text: str, path: Path) -> dict[str, Any]:
    if not text:
        return {}
    import tomllib

    try:
        has_long_key = text.count(".") >= MOST_LEVELS and re.search(_LONG_KEY, text)
        if not has_long_key and not is_too_deep(data := tomllib.loads(text)):
            return data
    except ValueError as error:
        last_line = text.rstrip().count("\n") + 1
        problem = str(error).replace("at end of document", f"at line {last_line}, the end of the file")
        raise ConfigError(path, f"is not valid TOML: {problem}. {_line_advice(text, problem)}") from error
    except RecursionError:
        pass
    raise ConfigError(
        path, f"is nested too deeply: the limit is {MOST_LEVELS} levels. Is this the right file?"
    )


def _line_advice(text: str, problem: str) -> str:
    """A line pasted from a web page can look right. It is never quoted, as it might hold a key."""
    place = re.search(r"at line (\d+)", problem)
    line = text.split("\n")[int(place[1]) - 1].removesuffix("\r") if place else ""
    hidden = re.search(r"<U\+\w+>", revealed(line))
    return (
        f"That line holds the invisible character {hidden[0]}. Retype it." if hidden else "Correct that line."
    )


def convert(data: dict[str, Any], kind: type[_T], path: Path) -> _T:
    """`kind` and the structs inside it must forbid unknown fields."""
    try:
        return msgspec.convert(data, kind)
    except msgspec.ValidationError as error:
        raise ConfigError(path, _explain(data, kind) or str(error)) from error


def dotted(keys: Iterable[str]) -> str:
    return ".".join(key if re.fullmatch(r"[\w-]+", key) else f'"{key}"' for key in keys)


def _explain(value: Any, kind: Any, keys: tuple[str, ...] = ()) -> str | None:
    """Find the key at fault. msgspec's own message leaves out table names and nearest spellings."""
    try:
        msgspec.convert(value, kind)
    except msgspec.ValidationError as error:
        message = str(error)
    else:
        return None
    if isinstance(value, dict) and (members := _members(value, kind)) is not None:
        for key, item in value.items():
            if key not in members:
                return f"unknown key {dotted([*keys, key])}. {suggestion(key, members)}"
            if problem := _explain(item, members[key], (*keys, key)):
                return problem
    name = dotted(keys)
    if missing := re.search(r"missing required field `(.+?)`", message):
        return f"{dotted([*keys, missing[1]])} is missing. Add it."
    if message.startswith("Invalid enum value") and (choices := _choices(kind)):
        return f'{name} cannot be "{value}". {suggestion(str(value), choices)}'
    if expected := re.match(r"Expected `(\w+)[^`]*`( [<>]=? [\d.]+)?", message):
        wanted = _TYPE_WORDS.get(expected[1], expected[1]) + (expected[2] or "")
        target = f"every item of {name}" if " - at `$[" in message else name
        return f"{target} must be {wanted}, not {str(value)[:60]!r}."
    return f"{name}: {message}."


def _members(table: dict[str, Any], kind: Any) -> dict[str, Any] | None:
    if isinstance(kind, type) and issubclass(kind, msgspec.Struct):
        return {field.encode_name: field.type for field in msgspec.structs.fields(kind)}
    if getattr(kind, "__origin__", None) is dict:
        return dict.fromkeys(_choices(kind.__args__[0]) or table, kind.__args__[1])
    return None


def _choices(kind: Any) -> list[str]:
    if isinstance(kind, str):
        return [kind]
    return [choice for argument in getattr(kind, "__args__", ()) for choice in _choices(argument)]
