"""Transfer learning from a few hundred labelled photos, texts, sound clips or table rows."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from headstart.errors import UserError

if TYPE_CHECKING:
    from headstart.estimators import Classifier, Featurizer, Regressor, load

__all__ = ["Classifier", "Featurizer", "Regressor", "UserError", "load"]


def __getattr__(name: str) -> Any:
    if name in __all__:
        return getattr(import_module("headstart.estimators"), name)
    raise AttributeError(f"module 'headstart' has no attribute {name!r}")
