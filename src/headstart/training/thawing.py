"""Letting some of a network's weights learn."""

from torch import nn

from headstart.encoders.contract import block_of
from headstart.recipe import Recipe, Scope
from headstart.training.anatomy import anatomy_of, is_product
from headstart.training.loop import Group
from headstart.training.penalties import L1
from headstart.training.student import BatchNorm, Student

RANK = 8
HEAD_RATE = 1e-3


def _start_afresh(module: nn.Module, transformer: bool) -> None:
    if transformer and isinstance(module, nn.Linear | nn.Embedding):
        nn.init.normal_(module.weight, std=0.02)
        if getattr(module, "bias", None) is not None:
            nn.init.zeros_(module.bias)  # type: ignore[arg-type]
    elif reset := getattr(module, "reset_parameters", None) or getattr(module, "_reset_parameters", None):
        reset()
    else:
        for each in (each for each in module.parameters(recurse=False) if each.ndim > 1):
            nn.init.normal_(each, std=0.02)


def _add_lora(student: Student, chosen: dict[nn.Module, int]) -> dict[int, list[nn.Parameter]]:
    from peft import LoraConfig, inject_adapter_in_model

    modules = student.backbone.named_modules()
    named = {
        name: chosen[each]
        for name, each in modules
        if each in chosen and is_product(each) and getattr(each, "groups", 1) == 1
    }
    if named:
        inject_adapter_in_model(LoraConfig(r=RANK, lora_alpha=2 * RANK, target_modules=list(named)), student.backbone)
    found: dict[int, list[nn.Parameter]] = {}
    for name, level in named.items():
        layer = student.backbone.get_submodule(name).eval()
        found.setdefault(level, []).extend(each for each in layer.parameters() if each.requires_grad)
    return found


def merge_lora(student: Student) -> None:
    """Add the low-rank parts to copies of the matrices, which leaves a plain network."""
    for name, layer in list(student.backbone.named_modules()):
        if hasattr(layer, "lora_A"):
            plain = layer.get_base_layer()
            plain.weight.data = plain.weight.data + layer.get_delta_weight("default").detach()
            student.backbone.set_submodule(name, plain)
    student.backbone.__dict__.pop("peft_config", None)


def thaw(student: Student, scope: Scope, dropout: float = 0.0) -> dict[int, list[nn.Parameter]]:
    """The weights that learn, by level. Frozen blocks keep their normalisation statistics, and drop nothing out.

    Tables of embeddings learn only from scratch: a few hundred rows would move a few of their entries.
    """
    anatomy = anatomy_of(student)
    chosen = {module: level for module, level in anatomy.levels.items() if scope.low <= level <= scope.high}
    student.skip(
        min(
            scope.low - 1, scope.fresh - 1 if scope.fresh else scope.low, block_of(student.tap) or student.network.depth
        )
    )
    if scope.lora:
        return _add_lora(student, chosen)
    found: dict[int, list[nn.Parameter]] = {}
    for module, level in anatomy.levels.items():
        fresh, learns = bool(scope.fresh) and level >= scope.fresh, module in chosen
        if not (fresh or (learns and not isinstance(module, nn.Embedding))):
            continue
        own = [each for each in module.parameters(recurse=False) if not each.requires_grad and each.is_floating_point()]
        for each in own:
            each.data = each.data.clone()
            if learns:
                each.requires_grad_()
                found.setdefault(level, []).append(each)
        if fresh and own:
            _start_afresh(module, anatomy.transformer)
        if isinstance(module, BatchNorm):
            module.training = fresh and learns  # pretrained statistics are better than those of a small batch
        elif isinstance(module, nn.Dropout) and dropout and learns:
            module.training, module.p = True, dropout
    return found


def groups_of(levels: dict[int, list[nn.Parameter]], scope: Scope, recipe: Recipe, *heads: nn.Module) -> list[Group]:
    """A rate for each depth. With `unfreeze`, levels join from the top down over that share of the run."""
    found = []
    for below, (level, weights) in enumerate(sorted(levels.items(), reverse=True)):
        decay = 1 if scope.fresh and level >= scope.fresh else recipe.decay**below
        found.append(Group(weights, recipe.rate * decay, recipe.unfreeze * (below + 1) / len(levels)))
    rate = recipe.rate if scope.fresh or not found else max(HEAD_RATE, recipe.rate)
    found += [Group(weights, rate) for each in heads if (weights := list(each.parameters()))]
    for group in found if recipe.l1 else ():
        group.shrink = L1([each for each in group.weights if each.ndim > 1], recipe.l1).shrink
    return found
