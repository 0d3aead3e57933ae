"""The arguments that several commands share, and their reading."""

import json
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from headstart.errors import UserError

Data = Annotated[Path, Argument(metavar="DATA", help="Class folders, or a table: CSV, TSV, JSONL, Parquet or xlsx.")]
Model = Annotated[Path, Argument(metavar="MODEL", help="A folder that fit wrote, or an export.")]
Label = Annotated[
    list[str] | None, Option(metavar="COL", help="The label column; repeat for several. [default: label]")
]
Kind = Annotated[
    str | None, Option("--input", metavar="image|text|sound", help="The kind of input, where it is unclear.")
]
Encoders = Annotated[
    list[str] | None, Option(metavar="NAME", help="A Hugging Face or timm name, or a folder; repeatable.")
]
Set = Annotated[
    list[str] | None, Option("--set", metavar="KEY=VALUE", help="Such as size=336, epochs=8 or l2sp=auto; repeatable.")
]
Json = Annotated[bool, Option("--json", help="Print the result as JSON.")]
Inputs = Annotated[Path, Argument(metavar="DATA", help="A file, a folder or a table.")]
Sheet = Annotated[Path | None, Option("-o", "--output", metavar="FILE.csv", help="[default: standard output]")]
Ray = Annotated[str | None, Option(metavar="ADDRESS", help="Run on this Ray cluster: auto, local, or its address.")]
Seed = Annotated[int, Option(metavar="N", help="Decides whatever is drawn at random.")]


def pairs(given: list[str] | None, example: str) -> dict[str, str]:
    for each in given or []:
        if "=" not in each:
            raise UserError(f"{each!r} needs the form {example}.")
    return {name.strip(): value.strip() for name, _, value in (each.rpartition("=") for each in given or [])}


def print_json(result: Any) -> None:
    print(json.dumps(result, indent=1))
