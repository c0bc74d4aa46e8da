"""The settings in force in a repository: its own .zsx/config.toml over the user's, as far as it is trusted."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from zsx.config.folders import Folders
from zsx.config.harmless import Keys, is_harmless, why_it_waits
from zsx.config.settings import Permissions, Settings, checked_settings, rule_problems
from zsx.config.toml_files import ConfigError, convert, dotted, parse, read_text
from zsx.config.trust import digest_of, read_trust

REPOSITORY_FILE = Path(".zsx/config.toml")
_DENY = ("permissions", "deny")


class Waiting(NamedTuple):
    key: str
    value: Any
    reason: str


class Layers(NamedTuple):
    settings: Settings  # those in force
    users: Settings
    repository: str
    path: Path  # of the repository's file, whether or not there is one
    exists: bool = False
    digest: str = ""
    is_trusted: bool = False
    waiting: tuple[Waiting, ...] = ()
    deny: tuple[str, ...] = ()  # the file's own rules
    flaw: str = ""  # the error that would come of trusting it
    providers: dict[str, Any] | None = None  # the file's own

    @property
    def summary(self) -> str:
        """The settings that wait, in a few words."""
        tables = list(dict.fromkeys(each.key.partition(".")[0] for each in self.waiting))
        return ", ".join(tables[:4]) + (" and more" if tables[4:] else "")

    @property
    def standing(self) -> str:
        if self.waiting:
            return f"{self.path} {'waits' if self.exists else 'is gone, and that waits'} for trust: {self.summary}."
        if not self.exists:
            return f"There is no {self.path}."
        return f"{self.path} {'is trusted' if self.is_trusted else 'needs no trust'}, and all of it applies."

    @property
    def warning(self) -> str:
        return (
            f"{REPOSITORY_FILE} (version {self.digest[:7]}) is not trusted, so some of it waits: {self.summary}."
            " Review it with `zsx trust`, or /trust in the app."
        )


def load_layers(folders: Folders, checkout: Path, repository: str) -> Layers:
    """A broken file is an error, as its deny rules cannot be known."""
    users_data = parse(read_text(folders.config_file), folders.config_file)
    users = checked_settings(users_data, folders.config_file)
    path, trust = checkout / REPOSITORY_FILE, read_trust(folders, repository)
    text = _read(path, checkout, folders.config_file)
    if text is None and not (trust.deny or trust.providers):
        return Layers(users, users, repository, path)
    digest = digest_of((text or "").replace("\r\n", "\n"))
    data = parse(text or "", path)
    rules = convert(data, Settings, path).permissions
    for problem in rule_problems(rules):
        raise ConfigError(path, problem)
    if "theme" in data and not _has_theme(folders, data["theme"]):
        del data["theme"]  # another developer's own

    is_trusted, waiting, flaw = digest in trust.digests, [], ""
    # An edit must not send code to a vendor that a trusted gateway stood in for.
    taken = data if is_trusted else {"providers": trust.providers}
    if trust.providers and not is_trusted and "providers" not in data:
        waiting.append(
            Waiting("providers", trust.providers, "no longer sends your code where you last trusted it to")
        )
    if not is_trusted:
        users_values = msgspec.json.decode(msgspec.json.encode(users))
        for keys, value in _leaves(data):
            if not is_harmless(keys, value, _value_at(users_values, keys)):
                waiting.append(Waiting(dotted(keys), value, why_it_waits(keys)))
            elif keys[0] == "mcp" or value != _value_at(users_values, keys):
                taken = _merged(taken, _nested(keys, value))
        try:
            checked_settings(_over(users_data, data), path)
        except ConfigError as error:
            flaw = str(error)
    if dropped := [rule for rule in trust.deny if rule not in (*rules.deny, *users.permissions.deny)]:
        waiting.append(Waiting(dotted(_DENY), dropped, "no longer denies what you last trusted it to deny"))

    permissions = Permissions(
        tuple(dict.fromkeys([*users.permissions.allow, *(rules.allow if is_trusted else ())])),
        tuple(dict.fromkeys([*users.permissions.deny, *rules.deny, *trust.deny])),
    )
    settings = checked_settings(_over(users_data, taken), path)
    settings = msgspec.structs.replace(settings, permissions=permissions)
    exists = text is not None
    return Layers(
        settings,
        users,
        repository,
        path,
        exists,
        digest,
        is_trusted,
        (*waiting,),
        rules.deny,
        flaw,
        data.get("providers"),
    )


def _read(path: Path, checkout: Path, users_file: Path) -> str | None:
    if not os.path.lexists(path):
        return None
    target = Path(os.path.realpath(path))
    if target == Path(os.path.realpath(users_file)):  # ZSX_HOME may be a folder called .zsx
        return None
    if not target.is_relative_to(os.path.realpath(checkout)):
        raise ConfigError(path, "is a link that leads out of the repository. Put the file itself there.")
    return read_text(path)


def _has_theme(folders: Folders, name: str) -> bool:
    from zsx.config.themes import theme_names

    return name in theme_names(folders.themes)


def _leaves(table: dict[str, Any], above: Keys = ()) -> Iterator[tuple[Keys, Any]]:
    for key, value in table.items():
        if isinstance(value, dict) and (value or above != ("hosts",)):  # a name alone adds a host
            yield from _leaves(value, (*above, key))
        else:
            yield (*above, key), value


def _value_at(table: Any, keys: Keys) -> Any:
    for key in keys:
        table = table.get(key) if isinstance(table, dict) else None
    return table


def _nested(keys: Keys, value: Any) -> dict[str, Any]:
    return {keys[0]: _nested(keys[1:], value) if keys[1:] else value}


def _over(users: dict[str, Any], own: dict[str, Any]) -> dict[str, Any]:
    """A server that the repository defines replaces the user's whole, and so never gets that one's secrets."""
    defined = {name for name, server in own.get("mcp", {}).items() if server.keys() & {"command", "url"}}
    kept = {name: server for name, server in users.get("mcp", {}).items() if name not in defined}
    return _merged(users | {"mcp": kept}, own)


def _merged(under: dict[str, Any], over: dict[str, Any]) -> dict[str, Any]:
    return under | {
        key: _merged(under.get(key, {}), value) if isinstance(value, dict) else value
        for key, value in over.items()
    }
