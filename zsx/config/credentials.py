"""Where the settings say that keys are."""

import os
import re
from collections.abc import Iterator, Mapping

from zsx.config.endpoints import key_variables
from zsx.config.folders import Folders
from zsx.config.mcp_servers import VARIABLE
from zsx.config.settings import Settings
from zsx.core.keys import learn

_OF_A_SECRET = re.compile(
    r"(?i)key(?!space|cloak|board|word)|token(?!iz)|secret|passw|credential|auth(?!or(?!iz))|cookie"
    r"|(?<![a-z])(?:pat|sig)$"
)
_OF_A_PLACE = re.compile(
    r"(?i)(?:file|path|dir|ur[il]|host|sock|name|id|domain|endpoint|issuer|audience|scopes?|user|email"
    r"|type|method|model?|project.?key)$"
)
# After a switch such as --no-auth comes the next argument, and no value.
_NO_SECRET = re.compile(r"[/~@]|\.\.?/|--|https?://[^?]*$|.*\.(?:json|pem)$")
_IN_A_URL = re.compile(r"://(?:[^\s/:@]*:)?([^\s/]+)@")
_NAMED = re.compile(r"(?:^|[?&;\s])([\w-]+)(?:=|: )((?:Bearer |Basic )?[^\s&;]+)")


def learn_keys(settings: Settings) -> None:
    """Only of settings that are in force, or a repository could have any text masked in an approval."""
    learn(os.environ.get(name, "") for name in key_variables(settings))
    for provider in settings.providers.values():
        learn(_secrets("", provider.base_url or ""))
    for server in settings.mcp.values():
        learn(_of_program({**server.env, **server.headers, "": server.url or ""}, server.args))
    for agent in settings.agents.values():
        learn(_of_program(agent.env, agent.args or ()))


def learn_web_tokens(folders: Folders) -> None:
    for path in folders.web.glob("*token"):
        try:
            learn([path.read_text("utf-8-sig", "replace")])
        except OSError:
            continue


def _of_program(values: Mapping[str, str], args: tuple[str, ...]) -> Iterator[str]:
    for name, value in (*values.items(), *zip(("", *args), args, strict=False)):
        yield from _secrets(name if name in values or name.startswith("-") else "", value)


def _secrets(name: str, written: str) -> Iterator[str]:
    """By the name of the setting, of a variable in it, or of a parameter in it. A path is none."""
    value = VARIABLE.sub(lambda match: os.environ.get(match[1], "").strip(), written)
    named = [(name, value), *_NAMED.findall(value)]
    named += [(variable, os.environ.get(variable, "")) for variable in VARIABLE.findall(written)]
    for label, text in named:
        if _OF_A_SECRET.search(label) and not _OF_A_PLACE.search(label):
            yield from (word for word in text.split() if not _NO_SECRET.match(word))
    yield from _IN_A_URL.findall(value)
