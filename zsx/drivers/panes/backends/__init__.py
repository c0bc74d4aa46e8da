"""The multiplexers, behind one protocol."""
