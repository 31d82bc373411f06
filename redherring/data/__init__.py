"""Data sets, file readers and label matching."""
