"""Other machines: each runs `zsx relay` behind the user's own ssh, and is linked to over its stdin and stdout."""
