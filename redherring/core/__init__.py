"""Types, text edits, the batching driver and the store. Nothing here imports torch."""
