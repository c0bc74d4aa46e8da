"""Events, commands and the pure folds over them. No I/O."""
