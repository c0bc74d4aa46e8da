"""What opens over the main screen. A dialog is plain state and rows; one frame shows them all."""
