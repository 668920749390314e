"""Reads checkpoints without running their code, and loads them with every tensor accounted for."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import load_file
from torch.overrides import TorchFunctionMode

from attr_eval.errors import ModelError, listed
from attr_eval.machine.failures import FETCH_AGAIN, WRAP_IT, explained
from attr_eval.models.pickles import read_legacy, read_zipped
from attr_eval.models.places import hub_cache

Tensors = dict[str, torch.Tensor]

WRAPPER_KEYS = ("state_dict", "model_state_dict", "model")
# Added by DistributedDataParallel in front, and by torch.compile at any depth.
TRAINING_PREFIXES = re.compile(r"^(?:module\.|_orig_mod\.)+|(?<=\.)_orig_mod\.")
# A LightningModule keeps its network as `model`, often beside a loss that has tensors of its own.
LIGHTNING_PREFIX, LIGHTNING_LOSS = "model.", ("criterion", "loss")
MAX_NAMES_SHOWN = 5


def read_checkpoint(path: Path) -> Any:
    """The file's content. Its format is told by its first bytes, never by its name."""
    is_from_hub = path.is_relative_to(hub_cache())
    advice = "Remove it with `hf cache rm`, and run again." if is_from_hub else FETCH_AGAIN
    with explained(f"{path.name} is cut short or damaged", advice):
        with path.open("rb") as file:
            start = file.read(64)
        if start.startswith(b"version https://git-lfs"):
            raise ModelError(
                f"{path.name} is a Git LFS pointer, not the weights. Fetch them with git lfs pull."
            )
        if start[8:9] == b"{":
            tensors = load_file(path)
            if is_from_hub:
                return tensors
            # They are mapped from the file, which training may overwrite while they are in use.
            return {name: tensor.clone() for name, tensor in tensors.items()}
        if start.startswith(b"PK"):
            return read_zipped(path)
        if start.startswith(b"\x80"):
            return read_legacy(path)
    raise ModelError(f"{path.name} is neither a PyTorch nor a safetensors file. {advice}")


def tensors_in(content: Any, source: str, keys: Iterable[str] = ()) -> Tensors:
    """The state dict within what training saved, in fp32. `keys` are tried before the usual."""
    for key in (*keys, *WRAPPER_KEYS):
        if isinstance(content, Mapping) and isinstance(content.get(key), Mapping):
            content = content[key]
    items = content.items() if isinstance(content, Mapping) else ()
    tensors = {
        TRAINING_PREFIXES.sub("", name): tensor.float() if tensor.is_floating_point() else tensor
        for name, tensor in items
        if isinstance(name, str) and isinstance(tensor, torch.Tensor)
    }
    if not tensors:
        raise ModelError(
            f"{source} holds no state dict. Save model.state_dict() with torch.save, and give "
            "that file."
        )
    return tensors


def read_tensors(paths: Iterable[Path], keys: Iterable[str] = ()) -> Tensors:
    """The tensors of one file, or of a model's shards."""
    return {
        name: tensor
        for path in paths
        for name, tensor in tensors_in(read_checkpoint(path), path.name, keys).items()
    }


def read_network(paths: Iterable[Path], keys: Iterable[str] = ()) -> Tensors:
    """The tensors of one network, also if Lightning saved it. `keys` are as for `tensors_in`."""
    tensors = read_tensors(paths, keys)
    kept = {name: tensors[name] for name in tensors if not name.startswith(LIGHTNING_LOSS)}
    if not any(name.startswith(LIGHTNING_PREFIX) for name in kept):
        return tensors
    # What lies beside the network stays, so that loading names it as extra.
    stripped = {name.removeprefix(LIGHTNING_PREFIX): tensor for name, tensor in kept.items()}
    return stripped if len(stripped) == len(kept) else kept


def under(prefix: str, tensors: Tensors) -> Tensors:
    return {
        name.removeprefix(prefix): tensor
        for name, tensor in tensors.items()
        if name.startswith(prefix)
    }


def load_strictly(module: torch.nn.Module, tensors: Tensors, source: str, expected: str) -> None:
    """`expected` names the architecture in the error."""
    wanted = module.state_dict()
    # Batch norm's counter plays no part in an embedding, and older files lack it.
    counters = {name: wanted[name] for name in wanted if name.endswith("num_batches_tracked")}
    tensors = tensors | counters
    require_fit(
        source,
        expected,
        missing=wanted.keys() - tensors.keys(),
        extra=tensors.keys() - wanted.keys(),
        misshapen=[
            (name, tensors[name].shape, wanted[name].shape)
            for name in wanted.keys() & tensors.keys()
            if tensors[name].shape != wanted[name].shape
        ],
    )
    module.load_state_dict(tensors, assign=True)


def require_fit(
    source: str,
    expected: str,
    *,
    missing: Iterable[str],
    extra: Iterable[str],
    misshapen: Iterable[tuple[str, Iterable[int], Iterable[int]]],
) -> None:
    """`misshapen` holds a name, the shape found and the shape wanted."""
    shapes = [f"{name} is {list(found)}, not {list(wanted)}" for name, found, wanted in misshapen]
    groups = {"missing": sorted(missing), "extra": sorted(extra), "misshapen": sorted(shapes)}
    problems = [
        f"{len(names)} {problem}: {'; '.join(names[:MAX_NAMES_SHOWN])}"
        + ("; ..." if len(names) > MAX_NAMES_SHOWN else "")
        for problem, names in groups.items()
        if names
    ]
    if problems:
        raise ModelError(
            f"The tensors of {source} do not fit {expected}:\n{listed(problems)}\n"
            f"Check the file and the kind. Is it another architecture? {WRAP_IT}"
        )


class _SkipFilling(TorchFunctionMode):
    # Not Tensor.normal_: a truncated normal draws with it until every number is in range.
    SKIPPED = (torch.nn.init.normal_, torch.nn.init.uniform_, torch.nn.init.kaiming_uniform_)

    def __torch_function__(
        self, func: Callable[..., Any], types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        if func in self.SKIPPED:
            return kwargs["tensor"]
        return func(*args, **(kwargs or {}))


@contextmanager
def uninitialized() -> Iterator[None]:
    """Build modules without drawing weights that `load_strictly` is about to replace.

    The meta device would also leave empty the buffers that no checkpoint holds, such as masks.
    """
    with _SkipFilling():
        yield
