"""Progress, as records of the `headstart` logger. The command line draws them; a program can listen or not."""

import logging

log = logging.getLogger("headstart")
log.addHandler(logging.NullHandler())


def advance(label: str, done: int, total: int) -> None:
    log.debug("%s: %d of %d", label, done, total, extra={"bar": (label, done, total)})
