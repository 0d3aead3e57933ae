"""Tuning with unlabelled rows in each step."""

from typing import TYPE_CHECKING, Any, ClassVar

from headstart.methods.tuning.ways import Last

if TYPE_CHECKING:
    from headstart.methods.tuning.tuner import Tuner

SURE = 0.9


class _WithUnlabelled(Last):
    """Normalisation statistics are kept apart for the two sets, and the target's are those that ship."""

    passes = 2.0
    assumes: ClassVar[str]

    def finish(self, tuner: "Tuner") -> None:
        if tuner.material.adapting:
            tuner.student.take_statistics(tuner.material.unlabelled)


class Dann(_WithUnlabelled):
    """Features that predict the labels and do not tell the two sets apart (Ganin et al. 2016)."""

    name, needs = "dann", "target"
    assumes = "the classes have about the same shares in both sets, and features that mix the sets keep them apart"

    def prepare(self, tuner: "Tuner") -> None:
        from headstart.training.adversarial import DANNLoss

        lesson = tuner.lesson
        loss, size = DANNLoss(lesson.head.in_features).to(lesson.mean.device), lesson.head.in_features**0.5
        gain = size if lesson.scaler.unit else 1.0
        lesson.helpers.append(loss)

        def term(_: Any, rows: Any, features: Any, progress: float) -> Any:
            with tuner.student.statistics_held():
                theirs = lesson.features(tuner.draw_unlabelled(len(rows)), lesson.recipe.augment)
            return loss(gain * features, gain * theirs, progress)

        lesson.terms.append(term)


class Consistency(_WithUnlabelled):
    """An unlabelled row that the model is sure of must get the same class when it is changed (Sohn et al. 2020).

    Pictures are recoloured at random, so it is for classes that are told by shape.
    """

    name, needs = "consistency", "unlabelled"
    passes = 2.4
    defaults: ClassVar = {"augment": "colour"}
    assumes = "colour and texture do not decide the class, and the model's surest answers on the target are right"

    def prepare(self, tuner: "Tuner") -> None:
        import torch

        from headstart.errors import UserError

        lesson = tuner.lesson
        if lesson.task != "class":
            raise UserError(f"The method {self.name} is for one class a row.")

        def term(_: Any, rows: Any, __: Any, progress: float) -> Any:
            drawn = tuner.draw_unlabelled(len(rows))
            with tuner.student.statistics_held():
                with torch.no_grad():
                    sureness, guess = lesson.scores(lesson.features(drawn)).softmax(1).max(1)
                scores = lesson.scores(lesson.features(drawn, lesson.recipe.augment))
            losses = torch.nn.functional.cross_entropy(scores, guess, reduction="none")
            return min(1.0, 3 * progress) * (losses * (sureness > SURE)).mean()

        lesson.terms.append(term)
