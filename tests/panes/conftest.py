from tests.support.rig import protocol, rig  # noqa: F401
