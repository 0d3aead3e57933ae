"""The errors that a user can mend."""

from collections.abc import Iterable
from difflib import get_close_matches


class UserError(ValueError):
    """Something is wrong with the data, an option or a file. The message says what, and how to mend it."""


class UnreadableError(UserError):
    """One input cannot be read. The other rows are still good."""


class UnavailableError(UserError):
    """An encoder or a library cannot be had on this machine."""


class DivergedError(ArithmeticError):
    """A training run has blown up. The other candidates are still good."""


def unknown(what: str, name: str, known: Iterable[object]) -> UserError:
    """An error for a mistyped name, with the nearest right one."""
    names = [str(each) for each in known]
    near = get_close_matches(name, names, n=1)
    shown = ", ".join(names[:20]) + (", ..." if len(names) > 20 else "")
    return UserError(
        f"There is no {what} {name!r}. " + (f"Did you mean {near[0]!r}?" if near else f"Choose from: {shown}.")
    )


def needs_extra(what: str, extra: str) -> UnavailableError:
    return UnavailableError(f'{what} need an extra: run pip install ".[{extra}]" in the headstart checkout.')


def refuse_unreadable(names: list[str], errors: dict[int, str], remedy: str = "") -> None:
    if errors:
        row = min(errors)
        raise UserError(
            f"{len(errors)} inputs cannot be read, such as {names[row][:200] or row}: {errors[row]}.{remedy}"
        )
