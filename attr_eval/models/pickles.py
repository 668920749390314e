"""Reads what torch.save wrote, in either of its formats, without running the file's code."""

import pickle
import zipfile
from collections import OrderedDict
from pathlib import Path
from typing import Any, BinaryIO

import torch

from attr_eval.errors import ModelError

DICT_CLASSES = {"defaultdict", "AttributeDict", "EasyDict"}
SAVE_TENSORS = "Save its state_dict alone with torch.save, and give that file."
LEGACY_MAGIC_NUMBER = 0x1950A86A20F9469CFC6C
LEGACY_STORAGES = {
    "DoubleStorage": torch.float64,
    "FloatStorage": torch.float32,
    "HalfStorage": torch.float16,
    "BFloat16Storage": torch.bfloat16,
    "LongStorage": torch.int64,
    "IntStorage": torch.int32,
    "ShortStorage": torch.int16,
    "CharStorage": torch.int8,
    "ByteStorage": torch.uint8,
    "BoolStorage": torch.bool,
}


class Inert:
    """Stands in for any class or function that a pickle names. It keeps attributes, and no more."""

    def __new__(cls, *args: object) -> Inert:
        return super().__new__(cls)

    def __setstate__(self, state: object) -> None:
        if isinstance(state, dict):
            vars(self).update(state)


class _InertDict:
    """PyTorch's safe reader fills only plain dictionaries."""

    def __new__(cls, *args: object) -> Any:
        return OrderedDict()


def _stand_in(name: str) -> type:
    return _InertDict if name.rpartition(".")[2] in DICT_CLASSES else Inert


def read_zipped(path: Path) -> Any:
    with path.open("rb") as file:
        with zipfile.ZipFile(file) as archive:
            if any(name.endswith("/constants.pkl") for name in archive.namelist()):
                raise ModelError(f"{path.name} is a TorchScript program. {SAVE_TENSORS}")
        try:
            file.seek(0)
            names = torch.serialization.get_unsafe_globals_in_checkpoint(file)
            file.seek(0)
            with torch.serialization.safe_globals([(_stand_in(name), name) for name in names]):
                return torch.load(file, map_location="cpu", weights_only=True)
        except pickle.UnpicklingError as error:
            raise ModelError(
                f"{path.name} holds objects that cannot be read without running its code, which "
                f"is never done. {SAVE_TENSORS}"
            ) from error


def read_legacy(path: Path) -> Any:
    """The format from before PyTorch 1.6, which torch.load reads only by running the file's code.

    It is five pickles (a magic number, a version, facts about the machine, the content, and the
    order of the storages), and then each storage as its length and its bytes.
    """
    storages: dict[str, torch.Tensor] = {}
    with path.open("rb") as file:

        def next_pickle() -> Any:
            return _LegacyUnpickler(file, storages, max_bytes=path.stat().st_size).load()

        if next_pickle() != LEGACY_MAGIC_NUMBER:
            raise ModelError(
                f"{path.name} is a pickle that torch.save did not write. {SAVE_TENSORS}"
            )
        _, machine, content, order = (next_pickle() for _ in range(4))
        if not machine["little_endian"] or sorted(order) != sorted(storages):
            raise ValueError("its tensors are not laid out as they are listed")
        for storage in map(storages.__getitem__, order):
            length = int.from_bytes(file.read(8), "little")
            received = file.readinto(storage.view(torch.uint8).numpy()) if length else 0
            if (length, received) != (len(storage), storage.nbytes):
                raise EOFError("a tensor's data ends early")
    return content


class _LegacyUnpickler(pickle.Unpickler):
    """A pickle can call only what `find_class` returns, and that imports nothing."""

    def __init__(self, file: BinaryIO, storages: dict[str, torch.Tensor], max_bytes: int) -> None:
        super().__init__(file, encoding="latin1")  # Python 2 wrote bytes as text.
        self._storages = storages
        self._bytes_left = max_bytes

    def find_class(self, module: str, name: str) -> Any:
        match module, name:
            case "collections", "OrderedDict":
                return OrderedDict
            case "torch._utils", "_rebuild_tensor" | "_rebuild_tensor_v2":
                return lambda data, start, shape, steps, *_: data.as_strided(shape, steps, start)
            case "torch._utils", "_rebuild_parameter" | "_rebuild_parameter_with_state":
                return lambda tensor, *_: tensor
            case "torch" | "torch.cuda", _ if name in LEGACY_STORAGES:
                return LEGACY_STORAGES[name]
        # A class of its own, since a pickle can set a class's attributes.
        return type(name, (_stand_in(name),), {})

    def persistent_load(self, saved: Any) -> Any:
        if saved[0] == "module":
            return saved[1]  # The rest is the class's source code.
        _, dtype, key, _, length, view = saved
        if key not in self._storages:
            self._bytes_left -= length * dtype.itemsize
            if self._bytes_left < 0:
                raise EOFError("its tensors are larger than the file")
            self._storages[key] = torch.empty(length, dtype=dtype)
        if view:
            raise ValueError("it has views of storages, which PyTorch dropped in version 0.4")
        return self._storages[key]
