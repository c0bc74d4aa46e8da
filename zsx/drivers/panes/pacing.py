"""How long to leave a pane that keeps drawing."""

import time

_REST_PER_LOOK = 5
_LONGEST_S = 2.0


def rest_after(look_began: float, least_s: float) -> float:
    """Longer after a slow look, as one at zellij 0.43 is, so that looking never takes much of a core."""
    return max(least_s, min(_REST_PER_LOOK * (time.monotonic() - look_began), _LONGEST_S))
