"""The ways to learn from a view of the data. A new method is a file here and a line in `METHODS`."""

from headstart.methods.boosting import Boosting
from headstart.methods.class_names import ClassNames
from headstart.methods.contract import Method
from headstart.methods.discriminant import DiscriminantProbe
from headstart.methods.forest import Forest
from headstart.methods.kernel import Kernel
from headstart.methods.logistic import LogisticProbe
from headstart.methods.ridge import RidgeProbe
from headstart.methods.svm import Svm
from headstart.methods.tree import Tree
from headstart.methods.whitened import WhitenedProbe

METHODS: dict[str, Method] = {
    each.name: each
    for each in (
        RidgeProbe(),
        DiscriminantProbe(),
        ClassNames(),
        Forest(),
        Kernel(),
        WhitenedProbe(),
        LogisticProbe(),
        Boosting(),
        Svm(),
        Tree(),
    )
}
