"""Tuning with other labels: first on a source's rows, on several tasks at once, or beside an earlier model."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from headstart.methods.tuning.ways import All, Last

if TYPE_CHECKING:
    from headstart.methods.tuning.tuner import Tuner

SOURCE = "the source"


class TuneFromSource(Last):
    """One run on the source's rows, from which every run on the target's starts."""

    name, needs = "tune-from-source", "source"
    once_on_others = True

    def prepare(self, tuner: "Tuner") -> None:
        material, own = tuner.material, tuner.lesson
        assert material.source
        tuner.lesson = tuner.new_lesson(material.source_task, material.source.targets.shape[1])
        tuner.learn(material.source)
        tuner.taught = tuner.lesson.linear() if material.same_task else None
        tuner.lesson = own
        tuner.restart()


class MultiTask(Last):
    """Shared blocks under a head for each task. Each task's loss is divided by that of guessing, to balance them."""

    name, needs = "multi-task", "tasks"

    def __init__(self, tasks: Sequence[str] = (SOURCE,)) -> None:
        self.beside, self.passes = list(tasks), 1 + len(tasks)

    def prepare(self, tuner: "Tuner") -> None:
        import torch

        material = tuner.material
        known = material.tasks | ({SOURCE: (material.source_task, material.source)} if material.source else {})
        for name in self.beside:
            task, rows = known[name]
            other = tuner.new_lesson(task, rows.targets.shape[1])
            other.terms, tuner.others[name] = [], (other, rows)
            tuner.lesson.helpers.append(other.head)

        def term(lesson: Any, rows: Any, _: Any, progress: float) -> Any:
            others = [each for each, _ in tuner.others.values()]
            losses = (
                e(
                    torch.randint(len(e.rows), (max(len(rows), min(len(e.rows), lesson.recipe.batch)),)).numpy(),
                    progress,
                )
                / e.blind
                for e in others
            )
            return lesson.blind * sum(losses) / len(others)

        tuner.lesson.terms.append(term)


class Progressive(All):
    """A new column, with lateral connections from the frozen columns of an earlier model."""

    name, needs = "progressive", "model"
    passes = 1.5
