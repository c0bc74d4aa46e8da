from tests.support.rig import protocol, rig

__all__ = ["protocol", "rig"]
