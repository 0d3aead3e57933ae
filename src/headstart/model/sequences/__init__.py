"""Models whose answer is a sequence: they predict, and they score themselves."""
