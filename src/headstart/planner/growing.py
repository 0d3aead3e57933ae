"""A new column beside an earlier model's network."""

import copy
from dataclasses import replace
from typing import Any

from headstart.encoders import machine
from headstart.encoders.catalogue import OWN, Entry, entry_for
from headstart.encoders.contract import items_of
from headstart.encoders.loading import load_network
from headstart.encoders.progressive import Progressive, columns_of
from headstart.errors import UserError
from headstart.planner.encoding import Encoding
from headstart.planner.tuning import Subject


def progressive_subject(encodings: list[Encoding], named: list[Entry]) -> Subject:
    """The column starts where a model of the target alone would: from the pretrained weights, or from random ones."""
    old: Any = next((each for each in encodings if each.entry.network is not None), None)
    if old is None or not old.network.depth:
        raise UserError("The method progressive needs a source model that has a network of several blocks.")
    earlier, like = old.entry.network, columns_of(old.network.backbone)[0]
    if fresh := earlier.licence in (OWN, "untrained"):
        column = copy.deepcopy(like)
    else:
        column = load_network(named[0] if named else entry_for(earlier.name), old.source.kind).backbone
        column.cut(len(like.blocks()))
    if type(column.model) is not type(like.model):
        raise UserError(f"A progressive column must be of the same family as {earlier.name}.")
    batch = machine.on_device(earlier.frontend.collate(earlier.frontend.windows(items_of(old.cells[:1])[0])))
    backbone = Progressive.beside(earlier.backbone.to(machine.device()), column.to(machine.device()), batch)
    network = replace(earlier, backbone=backbone, revision="", precisions=[])
    return Subject(replace(old.source, features={}), network, untrained=fresh)
