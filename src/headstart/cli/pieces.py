"""A long job in pieces that are kept on disk, so that memory stays flat and a killed run goes on where it stopped."""

import shutil
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta
from pathlib import Path

from headstart.data.chunks import Chunks, fingerprint
from headstart.data.digests import digest
from headstart.data.saving import replacing
from headstart.data.schema import Field
from headstart.data.table import Table
from headstart.progress import log

Work = Callable[[Table], bytes]
EVERY = 10  # seconds between lines of progress


def rows_for(fields: list[Field]) -> int:
    """About a minute's work."""
    return 256 if any(each.kind in ("image", "sound") for each in fields) else 4096


def _results(work: Work, jobs: Iterable[tuple[str, Table]], ray: str | None) -> Iterator[tuple[str, bytes]]:
    if ray is None:
        return ((name, work(table)) for name, table in jobs)
    from headstart.cli.on_ray import on_ray

    return on_ray(ray, work, jobs)


def _run(work: Work, about: str, chunks: Chunks, folder: Path, ray: str | None) -> list[Path]:
    sizes = {digest(about + fingerprint(table)): len(table) for table in chunks}
    waiting = {name: size for name, size in sizes.items() if not (folder / name).exists()}
    total, left = sum(sizes.values()), sum(waiting.values())
    if left < total:
        log.info("Resuming after %s of %s inputs", f"{total - left:,}", f"{total:,}")
    jobs = ((name, table) for name, table in zip(sizes, chunks, strict=True) if name in waiting)
    start, told, done = time.monotonic(), time.monotonic(), 0
    for name, result in _results(work, jobs, ray) if waiting else ():
        with replacing(folder / name) as draft:
            draft.write_bytes(result)
        done += sizes[name]
        if done < left and time.monotonic() - told > EVERY:
            told = time.monotonic()
            rate = done / (told - start)
            rest = timedelta(seconds=round((left - done) / rate))
            log.info("%s of %s inputs, %.1f a second, %s left", f"{total - left + done:,}", f"{total:,}", rate, rest)
    return [folder / name for name in sizes]


@contextmanager
def in_pieces(work: Work, about: str, chunks: Chunks, output: Path | None, ray: str | None) -> Iterator[list[Path]]:
    """The files of the results, in order. `about` stands for the work. They are kept until the block has ended well."""
    for note in chunks.whole.notes if chunks.whole else ():
        log.info("Note: %s", note)
    if output is None or (output.exists() and not output.is_file()):
        with tempfile.TemporaryDirectory() as scratch:
            yield _run(work, about, chunks, Path(scratch), ray)
        return
    folder = output.with_name(f".{output.name}.unfinished")
    folder.mkdir(exist_ok=True)
    try:
        yield _run(work, about, chunks, folder, ray)
        shutil.rmtree(folder, ignore_errors=True)
    finally:
        with suppress(OSError):
            folder.rmdir()
