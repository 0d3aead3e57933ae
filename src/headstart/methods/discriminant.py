"""Shrinkage linear discriminant analysis, which differs from ridge once there are more than two classes."""

from headstart.heads.discriminant import Discriminant
from headstart.methods.contract import Goal, Learner, View
from headstart.methods.ridge import RidgeProbe


class DiscriminantProbe(RidgeProbe):
    name = "discriminant"
    weighs = False

    def applies(self, view: View, goal: Goal) -> bool:
        return super().applies(view, goal) and goal.task == "class"

    def promising(self, view: View, goal: Goal) -> bool:
        return goal.outputs > 2

    def learner(self, view: View, goal: Goal) -> Learner:
        return Discriminant(view.spectrum, goal.targets)
