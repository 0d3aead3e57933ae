"""The commands whose result is something to look at."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from headstart.errors import UserError


def stylize(
    content: Annotated[Path, Argument(metavar="CONTENT", help="The picture whose content is kept.")],
    style: Annotated[Path, Argument(metavar="STYLE", help="The picture whose colours and strokes are taken.")],
    output: Annotated[Path, Option("-o", "--output", metavar="OUT", help="Ends in .png, .jpg or .webp.")],
    strength: Annotated[float, Option(metavar="X", help="Higher is more style, and less content.")] = 1.0,
    size: Annotated[int, Option(metavar="PIXELS", help="The longer side of the result.")] = 384,
    encoder: Annotated[str | None, Option(metavar="NAME", help="A convolutional network. [default: VGG-16]")] = None,
) -> None:
    """Paint the content of one picture in the style of another."""
    from headstart.cli.console import check_output, showing_progress
    from headstart.data.saving import replacing
    from headstart.tasks import style as painter

    check_output(output, content, style)
    if output.suffix.lower() not in (".png", ".jpg", ".jpeg", ".webp"):
        raise UserError(f"{output} must end in .png, .jpg or .webp.")
    with showing_progress():
        found = painter.stylize(content, style, strength=strength, size=size, encoder=encoder)
    with replacing(output) as draft:
        found.picture.save(draft, quality=95)
    print(f"Wrote {output}. The style loss went from {found.before:.3g} to {found.after:.3g}.")


def study(
    name: Annotated[str, Argument(metavar="NAME", help="layers, curriculum, regularization, transfer or adaptation.")],
    data: Annotated[
        Path | None,
        Argument(metavar="[DATA]", help="Labelled pictures; for regularization, or a table. [default: built in]"),
    ] = None,
    *,
    output: Annotated[Path, Option("-o", "--output", metavar="FOLDER", help="Gets NAME.html, NAME.svg and NAME.csv.")],
    other: Annotated[
        Path | None, Option(metavar="DATA", help="Pictures unlike DATA; for adaptation, photos to blend it into.")
    ] = None,
    quick: Annotated[bool, Option("--quick", help="A small size, of a few seconds.")] = False,
    seeds: Annotated[int | None, Option(metavar="N", min=1, help="[default: 3, or 2 with --quick]")] = None,
) -> None:
    """Run a classic experiment on transfer, on built-in data or on yours."""
    from headstart import studies
    from headstart.cli.console import showing_progress
    from headstart.report.study import check_folder

    check_folder(output, name)
    with showing_progress():
        found = studies.study(name, data, other=other, quick=quick, seeds=seeds)
    found.write(output)
    print(f"{found}\nWrote {output / name}.html, with its plot and its figures beside it.")
