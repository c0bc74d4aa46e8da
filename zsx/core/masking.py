"""Hiding what is likely a secret, in text that leaves the session it was said in.

Matching takes linear time: each repeat in a pattern is bounded, or never gives back what it took and cannot
start again inside it.
"""

import re
from collections.abc import Callable, Iterator
from string import ascii_letters, digits
from typing import Any, NamedTuple

from zsx.core.keys import MASK, without_keys
from zsx.core.text import terminal_safe

_CUT = "…"  # ends a title, which may have been cut inside a secret

_VENDOR_PREFIXES = (
    *("sk-", "sk_live_", "sk_test_", "rk_live_", "rk_test_", "whsec_", "gsk_", "xai-", "pplx-", "r8_", "hf_"),
    *("ghp_", "gho_", "ghu_", "ghs_", "ghr_", "github_pat_", "glpat-", "npm_", "pypi-AgE", "dckr_pat_"),
    *("xoxa-", "xoxb-", "xoxp-", "xoxr-", "xoxs-", "xapp-", "AIza", "GOCSPX-", "ya29.", "dop_v1_", "shpat_"),
    *("lin_api_", "ntn_", "nvapi-", "hvs.", "tskey-", "sbp_", "AGE-SECRET-KEY-"),
)
_WORD_START = r"(?:(?<![A-Za-z0-9])|(?<=\\[nrt])|(?<=%[23][0ADad]))"  # also after an escaped separator
_NAME_CHARACTERS = f"{ascii_letters}{digits}_-"
_BASE64 = "[A-Za-z0-9+/=]"

_PASSWORD_NAME = re.compile(r"pass(?:word|wd|phrase)$|(?:\w_|db)(?:pass|pwd)$|secret$")
_KEY_NAME = re.compile(
    r"(?:api|access|secret|private|auth|signing|encryption|master|account|license)_?key$|key_base$"
    r"|(?:api|access|auth|refresh|session|bot|bearer|github|gh|npm)_?token$|credentials?$"
)
_HARMLESS_NAME = re.compile(
    r"(?:public|pub|cache|primary|foreign|sort|partition|idempotency|storage|object|site|hot)_?key$"
    r"|(?:page|next|continuation|[be]os|pad|unk)_?token$|^o?l?d?pwd$|^(?:by)?pass$|^key$"
)
# Where the secret is kept, or what stands in for it.
_REFERENCE = re.compile(
    r"[$<\[(]?\{|[<\[(]|\$[(A-Z_]|\$[a-z_]+$|%[(s]|%\w+%|~/|\.{1,2}/|/[\w.-]{1,12}/|\w+://|your[-_ ]|(.)\1*$"
    r"|(?i:none|null|nil|true|false|undefined|required|optional|redacted|your[-_ ].*)$"
)
_CONSTANT = re.compile(r"[A-Z]+(?:_[A-Z0-9]+)+")
_DOTTED_NAME = re.compile(r"[A-Za-z_]\w{0,30}(?:(?:\??\.|::)[A-Za-z_]\w{0,40})+!?")
_IDENTIFIER = re.compile(r"[&*]?_*[A-Za-z]++\d{0,3}(?:[_-]+[A-Za-z]++\d{0,3}|[A-Z][a-z]++)*+[?!]?")
_OF_SECRETS = re.compile(r"(?i)pass(?:word|wd|phrase)|secret|token|\bkey\b|api_?key")
_TYPE_NAMES = frozenset({"string", "secure", "unknown", "boolean", "varchar", "object", "inherit", "hidden"})


def _is_random(value: str) -> bool:
    """Whether it reads as noise, and not as words."""
    if _DOTTED_NAME.fullmatch(value) and sum(map(str.isdigit, value)) < 4:
        return False
    return any(map(str.isdigit, value)) and any(map(str.isalpha, value)) and not _IDENTIFIER.fullmatch(value)


def _is_vendor_key(match: re.Match[str]) -> bool:
    runs = re.split("[-_]", match["body"])
    return any(
        len(run) >= (16 if run.isalpha() and run.islower() else 8) and not run.istitle() for run in runs
    )


def _is_url_password(match: re.Match[str]) -> bool:
    return not _REFERENCE.match(match["secret"]) and not re.match(r"\d+(?:[?#,;]|$(?<=…))", match["secret"])


def _is_credential(match: re.Match[str]) -> bool:
    value = match["secret"]
    if match["call"] or _CONSTANT.fullmatch(value) or _REFERENCE.match(value):
        return False
    if (match["scheme"] or "").lower() == "basic":
        return not value[1:].islower()
    if match["scheme"] and not _OF_SECRETS.search(value) and (len(value) >= 20 or not value.isalpha()):
        return any(map(str.isdigit, value)) or len(value) >= 20
    return _is_random(value)


def _is_bare_secret(lead: str, name: str, sign: str, value: str, after: str) -> bool:
    if after in ("(", "[", "<") or (_DOTTED_NAME.fullmatch(value) and not _is_random(value)):
        return False
    # In a shell, a flag or a URL, a bare word is the value itself. Elsewhere it may be a variable.
    is_literal = sign == "=" and (name.isupper() or name[0] == "-" or lead.endswith(("?", "&", ";")))
    if is_literal or _is_random(value):
        return _is_secret(name, value)
    if not _PASSWORD_NAME.search(_plain(name)) or "_" in value or value.lower() in _TYPE_NAMES:
        return False
    if value[-1].isdigit() and not re.fullmatch(r"[uif](?:nt)?\d+", value):
        return _is_secret(name, value)
    ends_line = after in ("", "\r", "\n") and not lead.rpartition("\n")[2].strip(" \t+-0123456789")
    is_setting = sign.strip() == ":" or sign == "="
    is_word = len(value) >= 6 and value.islower() and not _OF_SECRETS.fullmatch(value)
    return is_setting and ends_line and is_word and _is_secret(name, value)


def _plain(name: str) -> str:
    return name.lstrip("-").lower().replace("-", "_")


def _is_secret(name: str, value: str) -> bool:
    """For a value that is known to be a literal. The vaguer the name, the more the value must look the part."""
    plain = _plain(name)
    if len(value) < 4 or _REFERENCE.match(value) or (_HARMLESS_NAME.search(plain) and name != "KEY"):
        return False
    is_words = not any(map(str.isdigit, value))
    if is_words and (_CONSTANT.fullmatch(value) or plain == _plain(value) or plain.endswith(f"_{value}")):
        return False
    if " " in value and (_OF_SECRETS.search(value) or not _PASSWORD_NAME.search(plain)):
        return False
    if _PASSWORD_NAME.search(plain):
        return True
    if _KEY_NAME.search(plain) or name.endswith("TOKEN"):
        return len(value) >= 8 or not (is_words or value.isdigit())
    if plain.endswith(("token", "_auth")) or name.endswith("KEY"):
        return len(value) >= 8 and (_is_random(value) or (len(value) >= 24 and value.isalnum()))
    return False


class _Rule(NamedTuple):
    hints: tuple[str, ...]  # a text with none of these, in lower case, need not be searched
    pattern: re.Pattern[str]
    confirms: Callable[[re.Match[str]], bool] = bool


_SECRET_WORDS = ("pass", "pwd", "secret", "token", "key", "credential", "_auth")
_RULES = (
    _Rule(
        ("private key",),
        re.compile(
            rf"(?s)-----BEGIN [A-Z0-9 ]{{0,30}}PRIVATE KEY(?: BLOCK)?-----(?:(?!-----END).){{0,200}}?"
            rf"(?<!\\)(?!\+)(?<!DEK-Info: AES-...-CBC,)(?<!DES-EDE3-CBC,)"
            rf"(?P<secret>(?:{_BASE64}{{32,}}+|MII{_BASE64}*+)(?:(?:\\[rnt]|[^A-Za-z]){{1,24}}+{_BASE64}{{16,}}+)*+"
            r"(?:.{0,100}?(?=(?:\\n|\r?\n[^A-Za-z\n]{0,12}?)?-----END))?)"
        ),
    ),
    _Rule(
        tuple(prefix.lower() for prefix in _VENDOR_PREFIXES),
        re.compile(
            rf"{_WORD_START}(?P<secret>(?:{'|'.join(map(re.escape, _VENDOR_PREFIXES))})"
            rf"(?P<body>[A-Za-z0-9_-]{{16,}}+|[A-Za-z0-9_-]{{6,15}}+(?={_CUT})))"
        ),
        _is_vendor_key,
    ),
    _Rule(
        ("akia", "asia", "sg.", "hooks.slack.com", "api/webhooks"),
        re.compile(
            rf"(?P<secret>{_WORD_START}(?:A[KS]IA[A-Z0-9]{{16}}(?![A-Za-z0-9])|SG\.[\w-]{{22}}\.[\w-]{{43}})"
            r"|(?:(?<=hooks\.slack\.com/services/)|(?<=discord\.com/api/webhooks/))[\w/-]{24,}+)"
        ),
    ),
    _Rule(
        ("eyj",),
        re.compile(
            r"(?:(?<![\w-])|(?<=\\[nrt])|(?<=%[23][0ADad]))"
            rf"(?P<secret>eyJ[\w-]{{8,}}+(?:(?:\.[\w-]*+){{1,3}}\.[\w-]*+|(?:\.[\w-]*+)?(?={_CUT})))"
        ),
    ),
    _Rule(
        ("://",),
        re.compile(rf"://[^\s/:\"'<>]*+:(?P<secret>[^\s/\"'<>]+(?=@)|[^\s/\"'<>@]*+(?<={_CUT}))"),
        _is_url_password,
    ),
    _Rule(
        ("bearer", "authorization"),
        re.compile(
            r"(?i)(?:authorization[\\\"'\]]{0,3} ?[:=] ?[\\\"']{0,2}|\b(?=bearer ))"
            r"(?:(?P<scheme>bearer|basic|token|bot|apikey) {1,4})?(?P<secret>[\w.~+/=-]{6,}+)(?P<call>[(\[])?"
        ),
        _is_credential,
    ),
    _Rule(
        ("cookie: ",),
        re.compile(
            r"(?i)cookie: (?P<secret>[\w.-]{1,80}+=[\w.~+/=%-]{8,}+(?:; [\w.-]{1,80}+=[\w.~+/=%-]*+)*+)"
        ),
    ),
    _Rule(
        ("curl",),
        re.compile(r" (?:-u|--user)[ =][\"']?[\w.@-]{1,80}+:(?P<secret>[^\s\"']{4,}+)"),
        _is_url_password,
    ),
)
_ASSIGNMENT = re.compile(
    r"(?:pass(?:word|wd|phrase)?|pwd|secret|token|key(?:_base)?|credentials?|_auth)"
    r"(?P<gap>(?:\\?[\"']\]?)?(?:: ?&?(?:str|string)(?= ?=))?)"
    r"(?P<sign>[ \t]{0,40}+(?::=|=>|=(?!=)|:(?!:))[ \t]{0,40}+| )(?:b?(?P<quote>\\?[\"']))?",
)
_VALUES: dict[str | None, re.Pattern[str]] = {  # by the quote that opens them
    None: re.compile(r"[^\s\"'`,;&()\[\]{}<>\\]++"),
    **{quote: re.compile(rf"(?:[^\r\n\\{quote}]|\\[^n])++") for quote in "\"'"},
    **{f"\\{quote}": re.compile(rf"[^\r\n\\{quote}]++") for quote in "\"'"},
}
_JUDGED = 100  # a value is judged by this much of it


def _assigned(text: str) -> Iterator[tuple[int, int]]:
    done = 0
    # Far quicker than IGNORECASE. Only İ has a longer lower case, which would shift the places.
    for match in _ASSIGNMENT.finditer(text.replace("İ", "I").lower()):
        start = match.end()
        if start < done:
            continue
        before = text[max(0, match.start("gap") - 60) : match.start("gap")]
        lead = before.rstrip(_NAME_CHARACTERS)
        name, value = before[len(lead) :], _VALUES[match["quote"]]
        if not match["sign"].strip() and not name.startswith("--"):
            continue
        found = value.match(text, start, start + _JUDGED)
        if found and (
            _is_secret(name, found[0])
            if match["quote"]
            else _is_bare_secret(lead, name, match["sign"], found[0], text[found.end() : found.end() + 1])
        ):
            done = (value.match(text, start) or found).end()
            yield start, done


def _spans(rule: _Rule) -> Callable[[str], Iterator[tuple[int, int]]]:
    return lambda text: (
        match.span("secret") for match in rule.pattern.finditer(text) if rule.confirms(match)
    )


_FINDERS = [*((rule.hints, _spans(rule)) for rule in _RULES), (_SECRET_WORDS, _assigned)]


class Masker:
    def __init__(self) -> None:
        self._seen: set[int] = set()
        self._masked = 0

    @property
    def count(self) -> int:
        """How many different secrets it has masked. A title's cut copy of one does not count again."""
        return len(self._seen) or min(self._masked, 1)

    def text(self, text: str) -> str:
        if len(text) < 8:
            return text
        masked = self._without_secrets(text)
        # Colour codes, as grep prints them, can lie inside a secret.
        if ("\x1b" in masked or "\0" in masked) and (plain := terminal_safe(masked)) != masked:
            whole = self._without_secrets(terminal_safe(text))
            return masked if whole == plain else whole
        return masked

    def data(self, value: Any, name: str = "") -> Any:
        """Every string in JSON-like data. A key such as "password" gives its value away."""
        if isinstance(value, str):
            masked = self.text(value)
            if (
                masked == value
                and _ASSIGNMENT.search(f"{name[-20:].lower()}=")
                and _is_secret(name, value[:_JUDGED])
            ):
                return self._hide(value)
            return masked
        if isinstance(value, dict):
            return {self.text(key): self.data(item, key) for key, item in value.items()}
        if isinstance(value, list | tuple):
            return [self.data(item) for item in value]
        return value

    def _without_secrets(self, text: str) -> str:
        text = without_keys(text)
        lower = text.lower()
        for hints, find in _FINDERS:
            if any(map(lower.__contains__, hints)):
                pieces: list[str] = []
                done = 0
                for start, end in find(text):
                    pieces += text[done:start], self._hide(text[start:end], text[end - 1 : end + 1])
                    done = end
                text = "".join([*pieces, text[done:]])
        return text

    def _hide(self, secret: str, at_its_end: str = "") -> str:
        self._masked += 1
        if _CUT not in at_its_end:
            self._seen.add(hash(secret))
        return MASK
