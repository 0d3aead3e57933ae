"""The commands. Each imports what it needs when it runs, so that help is instant."""

import atexit
import gc
import io
import json
import shutil
import sys
import time
from pathlib import Path
from typing import Annotated, Any, cast

import typer
from typer import Argument, Option

from headstart.errors import UserError

app = typer.Typer(
    help="Transfer learning from a few hundred labelled photos, texts, sound clips or table rows.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 120},
)

Data = Annotated[Path, Argument(metavar="DATA", help="Class folders, or a table: CSV, TSV, JSONL, Parquet or xlsx.")]
Model = Annotated[Path, Argument(metavar="MODEL", help="A folder that fit wrote.")]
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
    list[str] | None, Option("--set", metavar="KEY=VALUE", help="folds, size, penalty or strength; repeatable.")
]
Json = Annotated[bool, Option("--json", help="Print the result as JSON.")]
REPEATABLE = {"--label", "--encoder", "--method", "--set", "--recall", "--layer"}


def _pairs(given: list[str] | None, example: str) -> dict[str, str]:
    for each in given or []:
        if "=" not in each:
            raise UserError(f"{each!r} needs the form {example}.")
    return {name.strip(): value.strip() for name, _, value in (each.rpartition("=") for each in given or [])}


def _fraction(text: str) -> float:
    try:
        return float(text.removesuffix("%")) / (100 if text.endswith("%") else 1)
    except ValueError:
        raise UserError(f"A recall is a fraction such as 0.95, not {text!r}.") from None


def _print_json(result: Any) -> None:
    print(json.dumps(result, indent=1))


@app.command()
def fit(
    data: Data,
    output: Annotated[
        Path, Option("-o", "--output", metavar="MODEL", help="The model folder. MODEL.html is its report.")
    ],
    label: Label = None,
    group: Annotated[str | None, Option(metavar="COL|subfolder", help="Rows that must never straddle a fold.")] = None,
    kind: Kind = None,
    task: Annotated[
        str | None, Option(metavar="class|multilabel|number", help="What the labels are, where it is unclear.")
    ] = None,
    metric: Annotated[
        str | None, Option(metavar="NAME", help="Such as macro_f1 or balanced_accuracy, for rare classes.")
    ] = None,
    recall: Annotated[
        list[str] | None, Option(metavar="CLASS=0.95", help="The share of a class that must be found.")
    ] = None,
    encoder: Encoders = None,
    method: Annotated[
        list[str] | None, Option(metavar="NAME", help="probe, no-transfer, or a head such as svm; repeatable.")
    ] = None,
    settings: Set = None,
    budget: Annotated[float, Option(metavar="SECONDS", help="The time to plan for.")] = 300,
    seed: Annotated[int, Option(metavar="N", help="Decides the folds and the trees.")] = 0,
    as_json: Json = False,
) -> None:
    """Train a model, and write a report of what was tried and how good it is."""
    start = time.perf_counter()
    from headstart.cli.console import showing_progress
    from headstart.data.labelling import ColumnNames
    from headstart.estimators import Supervised
    from headstart.model import folder
    from headstart.report import report

    page = Path(f"{output.resolve() if output.name in ('', '..') else output}.html")
    folder.check_destination(output)
    report.check_destination(page)
    estimator = Supervised(
        encoder=encoder,
        method=method,
        input=kind,
        metric=metric,
        recall={name: _fraction(value) for name, value in _pairs(recall, "CLASS=0.95").items()},
        settings=_pairs(settings, "KEY=VALUE"),
        budget=budget,
        seed=seed,
        task=task,
    )
    with showing_progress():
        estimator.fit(data, ColumnNames(label or ["label"]), group)
    estimator.save(output)
    found = estimator.report_
    found.save(page)
    found["seconds"] = round(time.perf_counter() - start, 2)
    if as_json:
        brief = ("target", "task", "estimate", "baseline", "metric", "per_class")
        outputs = [{name: each[name] for name in brief if name in each} for each in found["outputs"]]
        _print_json(
            {name: found[name] for name in ("method", "encoders", "estimate", "baseline", "seconds", "notes")}
            | {"outputs": outputs}
        )
    else:
        print(f"{found}\nSaved the model to {output} and its report to {page}, in {found['seconds']:.0f} s.")


@app.command()
def predict(
    model: Model,
    data: Annotated[Path, Argument(metavar="DATA", help="A file, a folder or a table.")],
    output: Annotated[
        Path | None, Option("-o", "--output", metavar="FILE.csv", help="[default: standard output]")
    ] = None,
    proba: Annotated[bool, Option("--proba", help="Add each class's probability.")] = False,
) -> None:
    """Write CSV with a row an input, in order: input, label, confidence, unfamiliar."""
    from headstart.cli.console import check_output, replacing, showing_progress
    from headstart.estimators import load
    from headstart.model.sheet import as_csv

    if output:
        check_output(output, data)
    with showing_progress():
        sheet = load(model).predict_table(data, proba)
    if "error" in sheet:
        print(f"{(sheet['error'] != '').sum()} inputs cannot be read: see the column error.", file=sys.stderr)
    if output:
        with replacing(output) as draft:
            draft.write_text(as_csv(sheet), encoding="utf-8", errors="replace")
    else:
        sys.stdout.write(as_csv(sheet))


@app.command()
def evaluate(
    model: Model,
    data: Data,
    label: Annotated[list[str] | None, Option(metavar="COL", help="The label column. [default: as at fit]")] = None,
    against: Annotated[
        Path | None, Option(metavar="OLD", help="Exit 1 if MODEL is clearly worse than this model.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Score a model on labelled data."""
    from headstart.cli.console import showing_progress
    from headstart.data.labelling import ColumnNames
    from headstart.estimators import load
    from headstart.report.words import evaluation

    with showing_progress():
        scores = load(model).evaluate(data, ColumnNames(label) if label else None, load(against) if against else None)
    _print_json(scores) if as_json else print(evaluation(scores))
    if against and any(each["against"]["verdict"] == "worse" for each in scores.get("outputs", {"": scores}).values()):
        raise typer.Exit(1)


@app.command()
def embed(
    data: Annotated[Path, Argument(metavar="DATA", help="A file, a folder or a table.")],
    output: Annotated[Path, Option("-o", "--output", metavar="FILE", help="Ends in .npy, .npz, .csv or .parquet.")],
    encoder: Encoders = None,
    layer: Annotated[
        list[str] | None, Option(metavar="N", help="A block's number, N.max or N.std; repeatable. [default: output]")
    ] = None,
    kind: Kind = None,
    settings: Set = None,
) -> None:
    """Write a pretrained encoder's features, a row an input."""
    from headstart.cli.console import check_output, replacing, showing_progress
    from headstart.cli.vectors import writer_for
    from headstart.data.sources import as_table
    from headstart.estimators import Featurizer

    write = writer_for(output)
    check_output(output, data)
    table = as_table(data, kind, None)
    with showing_progress():
        featurizer = Featurizer(encoder, layer=layer or "output", input=kind, settings=_pairs(settings, "KEY=VALUE"))
        matrix, names, errors = featurizer.fit(table).extractor_.extract(table)
    for row, why in sorted(errors.items()):
        print(f"{names[row]} cannot be read, so its row is empty: {why}", file=sys.stderr)
    with replacing(output) as draft:
        write(draft, matrix, names)
    print(f"Wrote {len(matrix):,} rows of {matrix.shape[1]:,} features to {output}.")


@app.command()
def demo(
    output: Annotated[Path, Option("-o", "--output", metavar="FOLDER", help="Where to put it.")] = Path(
        "headstart-demo"
    ),
) -> None:
    """Train on a small model-written example of support messages, and predict new ones."""
    example = Path(__file__).parent.parent / "example"
    fit(example / "train.csv", output / "model", encoder=["all-MiniLM-L6-v2"])
    for name in ("train.csv", "new.csv"):
        if not (output / name).exists():
            shutil.copyfile(example / name, output / name)
    print(f"\n$ headstart predict {output / 'model'} {output / 'new.csv'}")
    predict(output / "model", example / "new.csv")


def spread_values(arguments: list[str]) -> list[str]:
    """`--label a b` means `--label a --label b`, once the command's own arguments have been given."""
    spread, option = arguments[:1], ""
    complete = not any(each.startswith("-") for each in arguments[1 : 3 if spread == ["evaluate"] else 2])
    for argument in arguments[1:]:
        if argument.startswith("-") and not argument[1:2].isdigit():
            option = argument if complete and argument in REPEATABLE else ""
        elif option and spread[-1] != option:
            spread.append(option)
        spread.append(argument)
    return spread


def run(arguments: list[str]) -> None:
    try:
        app(spread_values(arguments), prog_name="headstart")
    except (UserError, OSError) as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(2)


def main() -> None:
    # Importing PyTorch and transformers makes a million objects, and each garbage collection walks them all.
    gc.set_threshold(200_000, 20, 100)
    atexit.register(gc.freeze)
    cast(io.TextIOWrapper, sys.stdout).reconfigure(encoding="utf-8", errors="replace")
    run(sys.argv[1:])
