"""The largest input that is accepted. Each is checked before the memory is spent."""

MAX_PIXELS = 150_000_000
MAX_CLIP_SECONDS = 2 * 3600
MAX_TEXT_CHARACTERS = 2_000_000
MAX_CLASSES = 2_000
