"""The processes that `torchrun` starts. Outside `together`, there is one."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, TypeVar

T = TypeVar("T")
_GROUP: ContextVar[Any] = ContextVar("group", default=None)  # torch.distributed, once it is joined


@contextmanager
def together() -> Iterator[None]:
    """Under `torchrun`, the fits in this block share their work. Every process must make the same calls."""
    if int(os.environ.get("WORLD_SIZE", 1)) == 1 or "MASTER_ADDR" not in os.environ:
        yield
        return
    import torch
    from torch import distributed

    if torch.cuda.is_available():
        torch.cuda.set_device(int(os.environ.get("LOCAL_RANK", 0)))
    if ours := not distributed.is_initialized():
        distributed.init_process_group("cpu:gloo,cuda:nccl" if torch.cuda.is_available() else "gloo")
    token = _GROUP.set(distributed)
    try:
        yield
    finally:
        _GROUP.reset(token)
        if ours:
            distributed.destroy_process_group()


def count() -> int:
    return group.get_world_size() if (group := _GROUP.get()) else 1


def own() -> int:
    return group.get_rank() if (group := _GROUP.get()) else 0


def agreed(value: T) -> T:
    """The first process's value. Clocks and disks differ, and all must take the same decisions."""
    box = [value]
    if group := _GROUP.get():
        group.broadcast_object_list(box)
    return box[0]


def gathered(value: T) -> list[T]:
    values = [value] * count()
    if group := _GROUP.get():
        group.all_gather_object(values, value)
    return values


def average(tensors: Sequence[Any]) -> None:
    """Each tensor becomes its mean over the processes."""
    if (group := _GROUP.get()) and tensors:
        import torch

        flat = torch.cat([each.detach().flatten().float() for each in tensors]) / count()
        group.all_reduce(flat)
        for each, mean in zip(tensors, flat.split([each.numel() for each in tensors]), strict=True):
            each.detach().copy_(mean.view(each.shape))
