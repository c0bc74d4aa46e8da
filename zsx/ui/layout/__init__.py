"""Text, Markdown, code and diffs as lines of a given width. It needs no Textual."""
