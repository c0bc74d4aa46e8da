"""Errors that are shown to the user as they are. Each message names the cause and the fix."""


class ZsxError(Exception):
    """The work failed."""

    exit_status = 1


class Refusal(ZsxError):
    """A command cannot be carried out as things stand. Nothing has changed."""


class UsageError(ZsxError):
    """The call or the config is wrong."""

    exit_status = 2


def explained(error: BaseException) -> str:
    return str(error) if isinstance(error, ZsxError) else f"A fault in zsx: {error!r}"
