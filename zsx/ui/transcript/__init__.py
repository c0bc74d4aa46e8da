"""The open session's messages, of which only those on screen are laid out."""
