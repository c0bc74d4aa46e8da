"""Errors that are shown to the user as they are. Each message names the cause and the fix."""


class ZsxError(Exception):
    """The work failed."""

    exit_status = 1


class UsageError(ZsxError):
    """The call or the config is wrong."""

    exit_status = 2
