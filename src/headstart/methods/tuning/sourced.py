"""Tuning with a labelled source: first on its rows, or on both at once."""

from typing import TYPE_CHECKING, Any

from headstart.methods.tuning.ways import Last

if TYPE_CHECKING:
    from headstart.methods.tuning.tuner import Tuner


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

    name, needs = "multi-task", "source"
    passes = 2

    def prepare(self, tuner: "Tuner") -> None:
        import torch

        from headstart.heads import links

        material = tuner.material
        assert material.source
        other = tuner.new_lesson(material.source_task, material.source.targets.shape[1])
        tuner.ready(other, material.source)
        other.terms = []
        tuner.lesson.helpers.append(other.head)

        def blind(lesson: Any) -> float:
            targets, prior = lesson.targets.cpu().numpy(), lesson.prior.cpu().numpy()
            return (
                float(links.losses(lesson.task, prior[None], targets.mean(0, keepdims=True))[0])
                if lesson.task != "number"
                else 0.5
            )

        def term(lesson: Any, rows: Any, _: Any, progress: float) -> Any:
            batch = torch.randint(len(other.rows), (len(rows),)).numpy()
            return other(batch, progress) * blind(lesson) / blind(other)

        tuner.lesson.terms.append(term)
