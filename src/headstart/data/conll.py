"""CoNLL and CoNLL-U files: a line a token, and an empty line between sentences."""

import re
from collections.abc import Iterable, Iterator
from itertools import groupby
from pathlib import Path

from headstart.data.table import LABEL
from headstart.errors import UserError

TOKENS = "tokens"
UNIVERSAL = {TOKENS: 1, LABEL: 3, "upos": 3, "xpos": 4, "deprel": 7}
_COMMENT = re.compile(r"#( [\w. -]+ ?=| new(doc|par))[^\t]*|-DOCSTART-.*", re.DOTALL)


def _cells(line: str) -> list[str]:
    return [each.strip() for each in line.rstrip().split("\t")] if "\t" in line.rstrip() else line.split()


def read_conll(path: Path, lines: Iterable[str]) -> Iterator[dict[str, list[str]]]:
    """`label` is the last column, or in CoNLL-U the universal part of speech. Those between are `column2` and so on."""
    universal, width = path.suffix.lower() == ".conllu", 0
    for empty, block in groupby(enumerate(lines, 1), lambda each: not each[1].strip()):
        rows = []
        for number, line in () if empty else block:
            if line.startswith("#") if universal else _COMMENT.fullmatch(line):
                continue
            cells = _cells(line)
            if len(cells) != (width := 10 if universal else width or len(cells)):
                raise UserError(f"{path}, line {number}: {len(cells)} columns, where {width} are expected.")
            if not universal or cells[0].isdigit():  # 1-2 spans two words, and 1.1 is an omitted one
                rows.append(cells)
        places = (
            {TOKENS: 0} | {f"column{at + 1}": at for at in range(1, width - 1)} | ({LABEL: -1} if width > 1 else {})
        )
        if rows:
            yield {name: [row[at] for row in rows] for name, at in (UNIVERSAL if universal else places).items()}
