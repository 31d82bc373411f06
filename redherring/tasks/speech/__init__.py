"""A targeted attack on a speech recogniser, and its defences. Needs the `speech` extra."""
