"""What config.toml says of Lark and Feishu."""

import re
from collections.abc import Iterator

from zsx.config.chat import ChatSettings

_DOMAINS = {"lark": "https://open.larksuite.com", "feishu": "https://open.feishu.cn"}
_URL = re.compile(r"(https://[\w.-]+|http://(127\.0\.0\.1|localhost))(:\d{1,5})?/?", re.ASCII)


class LarkSettings(ChatSettings, frozen=True):
    app_id: str = ""
    app_secret_env: str = "LARK_APP_SECRET"
    domain: str = "lark"

    @property
    def url(self) -> str:
        return _DOMAINS.get(self.domain, self.domain).rstrip("/")


def lark_problems(lark: LarkSettings) -> Iterator[str]:
    if not _URL.fullmatch(lark.url):
        yield 'lark.domain must be "lark", "feishu" or an https address.'
    if not re.fullmatch(r"[A-Z_][A-Z0-9_]*", lark.app_secret_env):
        yield "lark.app_secret_env must be the name of an environment variable, in capitals, not the secret."
    if not all(re.fullmatch(r"ou_[\w-]+", user, re.ASCII) for user in lark.users):
        yield 'lark.users must list open ids, which start with "ou_". The bot tells a stranger theirs.'
    if lark.agent and lark.pane:
        yield "lark.agent and lark.pane both say what a new thread runs. Keep one of them."
