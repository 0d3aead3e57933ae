"""DANN on cached features: a small network between the frozen encoder and the head."""

from headstart.methods.adaptation.contract import Adapted, Adapter, Shift
from headstart.methods.tuning.adapting import Dann


class DannOnFeatures(Adapter):
    name, assumes = "dann-features", Dann.assumes

    def adapt(self, shift: Shift) -> Adapted:
        from headstart.training.shallow import adversarial_head

        head = adversarial_head(shift.task, shift.source, shift.targets, shift.target, shift.seed)
        return Adapted(head, points=(head.expand(shift.source), head.expand(shift.target)))
