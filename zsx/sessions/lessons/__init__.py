"""What front ends do with lessons, besides asking the book."""
