"""A model's initializers as NumPy arrays."""

from collections.abc import Iterator, MutableMapping
from ctypes import POINTER, byref, c_char_p, c_int, c_int64, c_size_t, c_void_p
from enum import IntEnum

from numpy.typing import ArrayLike

from ._library import Handle, decode, strings
from ._tensors import STRING, Array, tensor_arguments, view


class Part(IntEnum):
    INPUT = 0
    OUTPUT = 1
    INITIALIZER = 3
    OPSET = 4
    MODEL = 5


def part_names(model: Handle, part: Part) -> list[str]:
    return [decode(name) for name in model.take_list(c_char_p, "model_names", model, part)]


class Weights(MutableMapping[str, Array]):
    """Lists the initializers. It also looks up the tensors of Constant nodes."""

    def __init__(self, model: Handle) -> None:
        self._model = model

    def __iter__(self) -> Iterator[str]:
        return iter(part_names(self._model, Part.INITIALIZER))

    def __len__(self) -> int:
        return len(part_names(self._model, Part.INITIALIZER))

    def __getitem__(self, name: str) -> Array:
        if not isinstance(name, str):
            raise KeyError(name)
        code, dims, rank = c_int(), POINTER(c_int64)(), c_size_t()
        data, size = c_void_p(), c_size_t()
        found = map(byref, (code, dims, rank, data, size))
        self._model.call("model_view_constant", self._model, name, *found)
        if not code.value:
            raise KeyError(name)
        if code.value == STRING:
            return self._strings(name)
        shape = dims[: rank.value] if dims else []
        return view(self._model, code.value, shape, data.value, size.value)

    def _strings(self, name: str) -> Array:
        from onnx import TensorProto, numpy_helper

        data = self._model.take_bytes("model_get_part", self._model, Part.INITIALIZER, name)
        if data is None:
            raise KeyError(name)
        return numpy_helper.to_array(TensorProto.FromString(data))

    def __setitem__(self, name: str, values: ArrayLike) -> None:
        self._model.call("model_set_initializer", self._model, *tensor_arguments(str(name), values))

    def __delitem__(self, name: str) -> None:
        if name not in self:
            raise KeyError(name)
        self._model.call("model_remove_parts", self._model, Part.INITIALIZER, *strings(name))
