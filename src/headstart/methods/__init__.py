"""The ways to learn from a view of the data. A new method is a file here and a line in `METHODS`."""

from headstart.methods.adaptation.adversarial import DannOnFeatures
from headstart.methods.adaptation.alignment import Coral, Normalise, Subspace
from headstart.methods.adaptation.contract import Adapter
from headstart.methods.adaptation.importance import Importance
from headstart.methods.adaptation.manifold import Manifold
from headstart.methods.adaptation.self_training import SelfTraining
from headstart.methods.adaptation.shares import Shares
from headstart.methods.boosting import Boosting
from headstart.methods.class_names import ClassNames
from headstart.methods.contract import Method
from headstart.methods.discriminant import DiscriminantProbe
from headstart.methods.forest import Forest
from headstart.methods.kernel import Kernel
from headstart.methods.logistic import LogisticProbe
from headstart.methods.pseudo_labels import PseudoLabels
from headstart.methods.related.earlier import EarlierHead
from headstart.methods.related.from_source import FromSource
from headstart.methods.related.pool import Pool, SourceOnly
from headstart.methods.related.shared_specific import SharedSpecific
from headstart.methods.related.source_scores import SourceScores
from headstart.methods.related.tradaboost import TrAdaBoost
from headstart.methods.ridge import RidgeProbe
from headstart.methods.svm import Svm
from headstart.methods.tree import Tree
from headstart.methods.tuning import ways
from headstart.methods.tuning.adapting import Consistency, Dann
from headstart.methods.tuning.pretraining import Autoencoder, MaskedLanguage
from headstart.methods.tuning.sourced import MultiTask, Progressive, TuneFromSource
from headstart.methods.whitened import WhitenedProbe
from headstart.methods.zero_shot.bridges import Attributes, Bridge, Conse, Joint, Names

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
        SourceOnly(),
        FromSource(),
        Pool(),
        SharedSpecific(),
        TrAdaBoost(),
        SourceScores(),
        EarlierHead(),
        PseudoLabels(),
    )
}
TUNINGS: dict[str, ways.Tuning] = {
    each.name: each()
    for each in (
        *(ways.Head, ways.Last, ways.First, ways.Cut, ways.Afresh, ways.Lora, ways.All, ways.Scratch),
        *(TuneFromSource, MultiTask, Progressive, Dann, Consistency, Autoencoder, MaskedLanguage),
    )
}
ADAPTERS: dict[str, Adapter] = {
    each.name: each
    for each in (Shares(), Importance(), Normalise(), Coral(), Subspace(), SelfTraining(), Manifold(), DannOnFeatures())
}
BRIDGES: dict[str, Bridge] = {each.name: each for each in (Names(), Attributes(), Joint(), Conse())}
