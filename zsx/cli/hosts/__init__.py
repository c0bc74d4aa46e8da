"""Commands across machines. Those who have no hosts import only `choice`."""
