"""What a code-mode script is going to do, as far as its literals tell. Codex logs that only afterwards."""

import re

from msgspec import Struct

from zsx.core.text import valid_text
from zsx.sources.codex.patches import PATCH_START

_TOKEN = re.compile(
    r"""//[^\n]*
    |\btools\.(?P<tool>\w+)
    |(?:["']?\b(?P<key>cmd|command|workdir|step|status)["']?\s*+[:=]\s*+)?
     (?P<raw>String\.raw)?
     (?:"(?P<double>(?:[^"\\\n]|\\.)*+)"?|'(?P<single>(?:[^'\\\n]|\\.)*+)'?|`(?P<back>(?:[^`\\]|\\.)*+)`?)""",
    re.VERBOSE | re.DOTALL,
)
_ESCAPE = re.compile(r"\\(u[0-9a-fA-F]{4}|x[0-9a-fA-F]{2}|.)", re.DOTALL)
_ESCAPED = {"n": "\n", "t": "\t", "r": "\r", "\n": ""}


class Script(Struct):
    tools: list[str] = []
    patches: list[str] = []
    values: dict[str, list[str]] = {}  # the strings that it gives for each key

    @property
    def commands(self) -> list[str]:
        return self.values.get("cmd") or self.values.get("command") or []


def read_script(source: str) -> Script:
    script = Script()
    for token in _TOKEN.finditer(source):
        if token["tool"]:
            script.tools.append(token["tool"])
        elif text := token["double"] or token["single"] or token["back"]:
            if token["key"]:
                script.values.setdefault(token["key"], []).append(text if token["raw"] else _unescaped(text))
            elif PATCH_START in text:
                script.patches.append(text if token["raw"] else _unescaped(text))
    return script


def _unescaped(text: str) -> str:
    return valid_text(_ESCAPE.sub(_character, text))


def _character(escape: re.Match[str]) -> str:
    code = escape[1]
    return chr(int(code[1:], 16)) if len(code) > 1 else _ESCAPED.get(code, code)
