"""The C library through ctypes, which releases the GIL for every call."""

import ctypes
import os
import threading
import weakref
from collections.abc import Iterable, Sequence
from ctypes import byref, c_bool, c_char_p, c_double, c_int, c_int64, c_size_t, c_void_p
from typing import Any

from _hone_native import KERNELS, LIBRARY, native_file

from ._errors import BY_STATUS, ArgumentError, Error

StrPath = str | os.PathLike[str]

# Set here since the library would have to call setenv() while other threads run.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

# The result and the parameters of each function. Of those that return a status ("!"), the last
# parameter is the error, which call() adds.
_TYPES: dict[str, Any] = {
    "!": c_int,
    "-": None,
    "b": c_bool,
    "d": c_double,
    "i": c_int,
    "l": c_int64,
    "p": c_void_p,
    "s": c_char_p,
    "z": c_size_t,
}
SIGNATURES = {
    "accuracy": "!pppp",
    "analyze": "!ppp",
    "build": "!pppp",
    "build_parts": "!pppp",
    "capabilities": "!p",
    "compare": "!pppp",
    "compile": "!pppp",
    "compilers": "!pp",
    "config": "!ppp",
    "datum_item": "ppz",
    "datum_kind_of": "ip",
    "datum_string": "ppzp",
    "datum_tensor": "pppppp",
    "diff": "!pppp",
    "eval_parts": "!ppbpp",
    "export": "!pppp",
    "extract": "!ppzpzp",
    "free": "-p",
    "inspect": "!ppp",
    "model_add_nodes": "!ppz",
    "model_check": "!p",
    "model_consumers": "!pppp",
    "model_copy": "!pp",
    "model_find_node": "!ppp",
    "model_free": "-p",
    "model_from_bytes": "!ppzp",
    "model_get_part": "!pippp",
    "model_has_external_data": "bp",
    "model_inherit": "!pp",
    "model_ir_version": "lp",
    "model_locate": "!ppp",
    "model_names": "!pipp",
    "model_nodes": "!ppp",
    "model_open": "!pp",
    "model_opset": "lpp",
    "model_producer": "!ppp",
    "model_remove_nodes": "!ppz",
    "model_remove_parts": "!pipz",
    "model_remove_unused_constants": "!p",
    "model_rename": "!ppp",
    "model_replace_input": "!ppppp",
    "model_replace_output": "!ppppp",
    "model_save": "!ppp",
    "model_scale_zero": "!pppp",
    "model_set_initializer": "!ppipzpz",
    "model_set_ir_version": "!pl",
    "model_set_opset": "!ppl",
    "model_set_parts": "!pippz",
    "model_size": "!pp",
    "model_sort": "!p",
    "model_to_bytes": "!ppp",
    "model_view_constant": "!ppppppp",
    "node_domain": "sp",
    "node_from_proto": "!pppz",
    "node_in_graph": "bp",
    "node_input": "spz",
    "node_input_count": "zp",
    "node_name": "sp",
    "node_op_type": "sp",
    "node_output": "spz",
    "node_output_count": "zp",
    "node_parents": "!ppp",
    "node_remove_attribute": "!pp",
    "node_replace_input": "!ppp",
    "node_replace_output": "!ppp",
    "node_set_attribute": "!ppz",
    "node_set_inputs": "!ppz",
    "node_set_name": "!pp",
    "node_set_operator": "!ppp",
    "node_set_outputs": "!ppz",
    "node_to_proto": "!ppp",
    "optimize": "!ppp",
    "options_add_input": "!pzpipzpz",
    "options_free": "-p",
    "options_new": "!p",
    "options_set": "!ppp",
    "options_set_cancel": "-ppp",
    "options_set_log": "-ppp",
    "options_set_measure": "!pppd",
    "options_set_progress": "-ppp",
    "pair_datum": "ppizp",
    "perf": "!pppp",
    "prepare_files": "!pzp",
    "qlinear_to_qdq": "!p",
    "quantize": "!ppp",
    "report": "!pppp",
    "result_free": "-p",
    "result_output": "ppzzp",
    "result_render": "!pip",
    "result_save": "!pip",
    "result_save_outputs": "!pp",
    "run": "!ppp",
    "run_folder": "!pbpp",
    "system": "!pp",
    "stage_option": "spzp",
    "version": "s",
}

try:
    library = ctypes.CDLL(native_file(LIBRARY))
except OSError as problem:
    raise ImportError(
        f"cannot load hone's C library: {problem}. In a source tree, run `make python` first"
    ) from problem


def _declare(name: str, signature: str) -> Any:
    function = library[f"hone_{name}"]
    function.restype = _TYPES[signature[0]]
    function.argtypes = [_TYPES[code] for code in signature[1:] + "p" * (signature[0] == "!")]
    return function


_FUNCTIONS = {name: _declare(name, signature) for name, signature in SIGNATURES.items()}


def encode(text: StrPath) -> bytes:
    encoded = os.fsdecode(text).encode("utf-8", "surrogateescape")
    if b"\0" in encoded:
        raise ArgumentError(f"{text!r} holds a NUL character")
    return encoded


def decode(text: bytes) -> str:
    return text.decode("utf-8", "surrogateescape")


def call(name: str, *arguments: object) -> Any:
    """Calls hone_NAME, with text in UTF-8 both ways, and raises what it reports."""
    passed = [encode(a) if isinstance(a, str | os.PathLike) else a for a in arguments]
    if SIGNATURES[name][0] != "!":
        answer = _FUNCTIONS[name](*passed)
        return decode(answer) if isinstance(answer, bytes) else answer
    error = ctypes.create_string_buffer(1024)
    if status := _FUNCTIONS[name](*passed, error):
        raise BY_STATUS.get(status, Error)(error.value.decode("utf-8", "backslashreplace"))
    return None


def kernels_path() -> str:
    """The package's own library of kernels, for SessionOptions.register_custom_ops_library()."""
    return native_file(KERNELS)


def version() -> str:
    return str(call("version"))


def strings(items: Iterable[str]) -> tuple[object, int]:
    """An array that ends in NULL, and its length. A lone string is one item."""
    encoded = [encode(item) for item in ([items] if isinstance(items, str) else items)]
    return (c_char_p * (len(encoded) + 1))(*encoded), len(encoded)


def pointers(items: Sequence[int]) -> tuple[object, int]:
    return (c_void_p * len(items))(*items), len(items)


class Handle:
    """Owns a C object, which is freed with the last node, view or call that refers to this."""

    def __init__(self, pointer: c_void_p, free: str) -> None:
        self._as_parameter_ = pointer
        self.lock = threading.RLock()
        # Not at exit, when a view or another thread may still be at work.
        weakref.finalize(self, call, free, pointer).atexit = False

    def call(self, name: str, *arguments: object) -> Any:
        """Even reading a model changes it, so its calls take turns."""
        with self.lock:
            return call(name, *arguments)

    def take_list(self, item: Any, name: str, *arguments: object) -> list[Any]:
        items, count = ctypes.POINTER(item)(), c_size_t()
        self.call(name, *arguments, byref(items), byref(count))
        try:
            return items[: count.value] if items else []
        finally:
            call("free", items)

    def take_bytes(self, name: str, *arguments: object) -> bytes | None:
        data, size = c_void_p(), c_size_t()
        self.call(name, *arguments, byref(data), byref(size))
        try:
            return ctypes.string_at(data, size.value) if data else None
        finally:
            call("free", data)


def create(free: str, name: str, *arguments: object) -> Handle:
    pointer = c_void_p()
    call(name, byref(pointer), *arguments)
    return Handle(pointer, free)
