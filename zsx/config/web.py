"""What config.toml says of the web view."""

import re
from collections.abc import Iterator

from zsx.config.tables import Table

_URL = re.compile(
    r"https?://([a-z0-9][a-z0-9.-]*|\[[0-9a-f:]+\])(:[0-9]{1,5})?(/[\w.~-]+)*/?", re.ASCII | re.I
)


class WebSettings(Table, frozen=True):
    url: str | None = None  # where browsers reach `zsx serve`

    def link_to(self, session: str) -> str | None:
        """It holds no token, so it is safe to post."""
        return None if self.url is None else f"{self.url.rstrip('/')}/?session={session}"


def web_problems(web: WebSettings) -> Iterator[str]:
    if web.url is not None and not _URL.fullmatch(web.url):
        yield 'web.url must be an address such as "https://zsx.example.com", with no token or other query.'
