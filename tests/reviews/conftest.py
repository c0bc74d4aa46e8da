from tests.support.rig import protocol, rig
from tests.ui.conftest import server, start

__all__ = ["protocol", "rig", "server", "start"]
