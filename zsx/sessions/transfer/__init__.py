"""Sessions on their way out of zsx and into it. Either way, one travels as a `Story`."""
