"""Limits on the size of input and on the cost of a run. The docs state them."""

MAX_TEXT_CHARACTERS = 100_000
MAX_FILE_BYTES = 2**30
MAX_QUERIES_PER_TEXT = 1_000_000
MAX_CLIP_SECONDS = 30
MAX_IMAGE_SIDE = 512

CALLABLE_BATCH_SIZE = 32
"""The default for the most texts in one call of a user's classifier or detector."""
MAX_WINDOW_TIMES_TEXT_CHARACTERS = 50_000_000
"""Attacks and detectors send a callable one copy of a text per word in the window, so their cost
is proportional to this product. A text of up to 7,071 characters is edited anywhere."""

HUB_TIMEOUT_SECONDS = 8
