"""One line of the report."""

from collections.abc import Callable
from typing import Literal, NamedTuple

from zsx.core.errors import ZsxError

Health = Literal["ok", "warning", "error"]


class Check(NamedTuple):
    name: str
    status: Health
    detail: str


def checked(name: str, look: Callable[[], tuple[Health, str]]) -> Check:
    try:
        return Check(name, *look())
    except ZsxError as error:
        return Check(name, "error", str(error))
