"""Several tasks on shared blocks, beside the main one tuned alone. A task that hurts it is dropped."""

from typing import TYPE_CHECKING

from headstart.methods.tuning.sourced import SOURCE, MultiTask
from headstart.planner.request import MULTI_TASK
from headstart.planner.search import Search

if TYPE_CHECKING:
    from headstart.planner.tuning import Tuners


def learn_together(tuners: "Tuners", siblings: list[Search]) -> None:
    """With the encoder and the recipe of the main task's best run alone. Unasked, only if that run paid."""
    search, asked = tuners.search, MULTI_TASK in tuners.request.methods
    labels = tuners.company.labels if tuners.company else {}
    names = [each.target.name for each in siblings if each.learnable] + [SOURCE] * (search.target.name in labels)
    pool = search.finished if asked else [each.candidate for each in search.so_far().picks]
    alone = min((e for e in pool if e.recipe and not e.view.borrows), key=lambda each: each.loss, default=None)
    if alone is None or not names:
        return
    subject = next(each for each in tuners.subjects if alone.view.branch.startswith(f"{each.base.name}, "))
    same = {"blocks": subject.top or subject.network.depth} | alone.recipe
    for number, chosen in enumerate([names, *([each] for each in names if names[1:])]):
        found = tuners.job(MultiTask(chosen), subject, same, tuners.budget.left, siblings)
        if (number or not asked) and (tuners.budget.over() or not tuners.budget.affords(found[2].seconds)):
            tuners.budget.refuse(f"{MULTI_TASK} with {' and '.join(chosen)}", found[2].seconds)
            continue
        tuners.run(*found, asked=asked, siblings=siblings)
        if not number and not (last := search.candidates[-1]).stopped and last.loss <= alone.loss:
            return
