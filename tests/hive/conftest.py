from tests.support.rig import protocol, rig  # noqa: F401
from tests.ui.conftest import server, start  # noqa: F401
