"""A model to read and edit, with the methods of Intel Neural Compressor's ONNXModel."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, MutableMapping
from copy import deepcopy
from ctypes import byref, c_char_p, c_size_t, c_uint64
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, NoReturn, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from ._errors import ArgumentError
from ._job import Job
from ._library import Handle, StrPath, call, create, decode, pointers, strings
from ._lookup import AnyNode, Lookup, listed, name_of
from ._node import Node
from ._tensors import Array
from ._weights import Part, Weights, part_names

if TYPE_CHECKING:
    import onnx

Source: TypeAlias = "StrPath | bytes | bytearray | memoryview | onnx.ModelProto | ONNXModel"

_LARGEST_MESSAGE = 2**31 - 1
_MATCH = "look for the nodes with match_parent_path()"


def open_copy(source: Source, folder: StrPath | None = None) -> Handle:
    """A handle of the caller's own, which a stage may change."""
    if isinstance(source, ONNXModel):
        with source._handle.lock:
            return create("model_free", "model_copy", source._handle)
    if isinstance(source, str | os.PathLike):
        return create("model_free", "model_open", source)
    if isinstance(source, bytes | bytearray | memoryview):
        data = bytes(source)
    elif type(source).__name__ == "ModelProto":
        data = source.SerializeToString()
    else:
        kind = type(source).__name__
        raise TypeError(f"a model is a path, bytes, an onnx.ModelProto or an ONNXModel, not {kind}")
    folder = None if folder is None else os.fspath(folder)
    return create("model_free", "model_from_bytes", data, len(data), folder)


class _ReplaceName:
    """A method that Neural Compressor's users also call on the class."""

    def __init__(self, side: str) -> None:
        self._side = side

    def __get__(self, model: ONNXModel | None, _: type | None = None) -> Callable[..., None]:
        def replace(node: AnyNode, old: str, new: str) -> None:
            live = model._find(node) if model else None
            for each in [node] if live is None or live is node else [node, live]:
                if isinstance(each, Node) and old and new:  # which reaches into its subgraphs
                    each._call(f"node_replace_{self._side}", name_of(old), name_of(new))
                else:
                    names = getattr(each, self._side)
                    names[:] = [new if name == old else name for name in names]

        def replace_input(node: AnyNode, old_input_name: str, new_input_name: str) -> None:
            replace(node, old_input_name, new_input_name)

        def replace_output(node: AnyNode, old_output_name: str, new_output_name: str) -> None:
            replace(node, old_output_name, new_output_name)

        return replace_input if self._side == "input" else replace_output


class _Absent:
    """A member of Neural Compressor's class that hone lacks, with what to use instead."""

    def __init__(self, advice: str) -> None:
        self._advice = advice

    def __set_name__(self, _: type, name: str) -> None:
        self._name = name

    def __get__(self, *_: object) -> NoReturn:
        raise AttributeError(f"hone's ONNXModel has no {self._name}: {self._advice}")


class ONNXModel(Lookup):
    """A model in the C library, from a path, bytes, an onnx.ModelProto or another ONNXModel.

    Nodes are live handles. Every proto that it takes or gives is a copy, so changing one edits
    nothing. The graph may be incomplete between edits: saving it, or a stage, then raises
    ModelError.

    `folder` holds the external data of a model that is given in memory. No size draws a warning and
    external data is mapped, to be read when it is used, so the other two keywords always hold.
    """

    q_config: Any = None  # the caller's own note; it is not saved in the file
    _path: str | None = None

    def __init__(
        self,
        model: Source,
        *,
        folder: StrPath | None = None,
        ignore_warning: bool = False,
        load_external_data: bool = True,
    ) -> None:
        self._handle = open_copy(model, folder)
        self.model_path = model if isinstance(model, str | os.PathLike) else None

    @classmethod
    def _adopt(cls, handle: Handle) -> ONNXModel:
        model = cls.__new__(cls)
        model._handle = handle
        return model

    def _notes(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_handle"}

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.to_bytes(),), self._notes()

    def __copy__(self) -> ONNXModel:
        other = type(self)(self)
        vars(other).update(self._notes())
        return other

    def __deepcopy__(self, memo: dict[int, Any]) -> ONNXModel:
        other = memo[id(self)] = type(self)(self)
        vars(other).update(deepcopy(self._notes(), memo))
        return other

    def __repr__(self) -> str:
        return f"<ONNXModel of {len(self.nodes())} nodes: {self.input()} -> {self.output()}>"

    # The whole model

    @property
    def model(self) -> onnx.ModelProto:
        """A copy, as it stands. Assign one to start again from it."""
        from onnx import ModelProto

        proto = ModelProto()
        proto.ParseFromString(self._part(Part.MODEL, "") or b"")
        return proto

    @model.setter
    def model(self, model: onnx.ModelProto) -> None:
        handle = open_copy(model, Path(self._path).parent if self._path else None)
        call("model_inherit", handle, self._handle)
        self._handle = handle

    @property
    def model_path(self) -> str | None:
        """The external data of a proto that is assigned to `model` lies beside it."""
        return self._path

    @model_path.setter
    def model_path(self, path: StrPath | None) -> None:
        self._path = None if path is None else os.fspath(path)

    def framework(self) -> str:
        return "onnxruntime"

    @property
    def is_large_model(self) -> bool:
        """Whether it came with external data, or needs it."""
        return bool(self._call("model_has_external_data")) or self.large_size

    def check_is_large_model(self) -> None:
        """Has nothing to do, since is_large_model is current."""

    @property
    def large_size(self) -> bool:
        """Whether it needs external data, as one protobuf holds 2 GB."""
        size = c_uint64()
        self._call("model_size", byref(size))
        return size.value > _LARGEST_MESSAGE

    def is_smoothquant_model(self) -> bool:
        """Goes by the names that Neural Compressor gives to the factors of SmoothQuant."""
        return any("_smooth_scale" in name for name in self.weights)

    def graph(self) -> onnx.GraphProto:
        return self.model.graph

    def ir_version(self) -> int:
        return int(self._call("model_ir_version"))

    def set_ir_version(self, version: int) -> None:
        self._call("model_set_ir_version", version)

    def opset_import(self) -> list[onnx.OperatorSetIdProto]:
        from onnx import helper

        domains = part_names(self._handle, Part.OPSET)
        return [helper.make_opsetid(name, self._call("model_opset", name)) for name in domains]

    def set_opset(self, domain: str, version: int) -> None:
        """Adds or changes an import. It converts no node, as optimize(opset=...) does."""
        self._call("model_set_opset", str(domain), version)

    def update(self) -> None:
        """Has nothing to do, since every look-up is current."""

    # Inputs, outputs and initializers

    def _part(self, part: Part, name: str) -> bytes | None:
        return self._handle.take_bytes("model_get_part", self._handle, part, str(name))

    def _parts(self, part: Part) -> list[bytes]:
        with self._handle.lock:
            return [self._part(part, name) or b"" for name in part_names(self._handle, part)]

    def _set_parts(self, part: Part, protos: Iterable[Any]) -> None:
        data = [proto.SerializeToString() for proto in protos]
        count = len(data)
        sizes = (c_size_t * count)(*map(len, data))
        self._call("model_set_parts", part, (c_char_p * count)(*data), sizes, count)

    def input(self) -> list[str]:
        return part_names(self._handle, Part.INPUT)

    def output(self) -> list[str]:
        return part_names(self._handle, Part.OUTPUT)

    def input_info(self) -> list[onnx.ValueInfoProto]:
        """The inputs with their types and shapes."""
        from onnx import ValueInfoProto

        return [ValueInfoProto.FromString(data) for data in self._parts(Part.INPUT)]

    def output_info(self) -> list[onnx.ValueInfoProto]:
        from onnx import ValueInfoProto

        return [ValueInfoProto.FromString(data) for data in self._parts(Part.OUTPUT)]

    def set_input(self, info: onnx.ValueInfoProto) -> None:
        """Takes the place of the input of its name, or else goes last."""
        self._set_parts(Part.INPUT, [info])

    def set_output(self, info: onnx.ValueInfoProto) -> None:
        """Takes the place of the output of its name, or else goes last."""
        self._set_parts(Part.OUTPUT, [info])

    def remove_input(self, info: str | onnx.ValueInfoProto) -> None:
        self._call("model_remove_parts", Part.INPUT, *strings(name_of(info)))

    def remove_output(self, info: str | onnx.ValueInfoProto) -> None:
        self._call("model_remove_parts", Part.OUTPUT, *strings(name_of(info)))

    def add_tensors_to_outputs(self, tensor_names: Iterable[str]) -> None:
        """Skips those that are outputs already. The runtime works out the types of the others."""
        from onnx import ValueInfoProto

        there = set(self.output())
        new = [name for name in map(name_of, listed(tensor_names)) if name not in there]
        self._set_parts(Part.OUTPUT, [ValueInfoProto(name=name) for name in new])

    def remove_tensors_from_outputs(self, tensor_names: Iterable[str]) -> None:
        """Skips those that are no outputs."""
        there = set(self.output()).intersection(map(name_of, listed(tensor_names)))
        self._call("model_remove_parts", Part.OUTPUT, *strings(there))

    def re_org_output(self, origin_output: Iterable[str]) -> None:
        """Keeps only these outputs, in this order."""
        infos = {info.name: info for info in self.output_info()}
        names = [name_of(name) for name in listed(origin_output)]
        if missing := [name for name in names if name not in infos]:
            raise ArgumentError(f"the graph has no output {missing[0]!r}; it has {list(infos)}")
        self.remove_tensors_from_outputs(infos)
        self._set_parts(Part.OUTPUT, [infos[name] for name in names])

    @property
    def weights(self) -> MutableMapping[str, Array]:
        """The initializers as read-only arrays, without a copy. Assign to add or replace one.

        An array keeps its values through any edit, and outlives the model.
        """
        return Weights(self._handle)

    def initializer(self) -> list[onnx.TensorProto]:
        from onnx import TensorProto

        return [TensorProto.FromString(data) for data in self._parts(Part.INITIALIZER)]

    def _has_initializer(self, name: str) -> bool:
        return name in self.weights and not self.get_producer(name)

    def get_initializer(self, name: str) -> onnx.TensorProto | None:
        from onnx import TensorProto

        data = self._part(Part.INITIALIZER, name_of(name))
        return None if data is None else TensorProto.FromString(data)

    def get_initializer_share_num(self, name: str) -> int:
        """How many nodes read it; 0 for a name that is no initializer's."""
        return len(self.get_consumers(name)) if self._has_initializer(name) else 0

    def add_initializer(self, tensor: onnx.TensorProto) -> None:
        self.add_initializers([tensor])

    def add_initializers(self, tensors: Iterable[onnx.TensorProto]) -> None:
        """Skips those whose name an initializer has already."""
        new: dict[str, onnx.TensorProto] = {}
        for tensor in listed(tensors):
            if not self._has_initializer(tensor.name):
                new.setdefault(tensor.name, tensor)
        self._set_parts(Part.INITIALIZER, new.values())

    def set_initializer(
        self, tensor: str | onnx.TensorProto, array: ArrayLike, raw: bool = False
    ) -> None:
        """Keeps the type, and the shape too if `array` is flat and as long.

        With `raw`, the array's bytes are taken as they are, for the same type and shape.
        """
        name, values = name_of(tensor), np.asarray(array)
        if not self._has_initializer(name):
            raise ArgumentError(f"there is no initializer {name!r}; `weights[name] =` adds one")
        old = self.weights[name]
        if raw:
            from onnx import TensorProto, helper

            kind, data = helper.np_dtype_to_tensor_dtype(old.dtype), values.tobytes()
            proto = TensorProto(name=name, data_type=kind, dims=old.shape, raw_data=data)
            self._set_parts(Part.INITIALIZER, [proto])
        else:
            is_flat = values.shape == (old.size,)
            shaped = values.reshape(old.shape) if is_flat else values
            self.weights[name] = shaped.astype(old.dtype, copy=False)

    def remove_initializer(self, tensor: str | onnx.TensorProto) -> None:
        self.remove_initializers([tensor])

    def remove_initializers(self, init_to_remove: Iterable[str | onnx.TensorProto]) -> None:
        """Skips those that are not there. One that is an input too leaves the inputs."""
        there = filter(self._has_initializer, map(name_of, listed(init_to_remove)))
        self._call("model_remove_parts", Part.INITIALIZER, *strings(there))

    def remove_unused_init(self) -> None:
        """Those that no node reads, unless they are outputs."""
        unread = {name for name in self.weights if not self.get_consumers(name)}
        self.remove_initializers(unread.difference(self.output()))

    def get_scale_zero(
        self, tensor: str
    ) -> tuple[onnx.TensorProto | None, onnx.TensorProto | None]:
        """Each is None if the tensor has none, or it is computed at run time."""
        from onnx import numpy_helper

        def constant(found: c_char_p) -> onnx.TensorProto | None:
            name = decode(found.value or b"")
            values = self.weights.get(name)
            return None if values is None else numpy_helper.from_array(values, name)

        scale, zero_point = c_char_p(), c_char_p()
        self._call("model_scale_zero", name_of(tensor), byref(scale), byref(zero_point))
        return constant(scale), constant(zero_point)

    # Changing nodes

    def add_node(self, node: AnyNode) -> Node:
        return self.add_nodes([node])[0]

    def add_nodes(self, nodes_to_add: Iterable[AnyNode]) -> list[Node]:
        """Appends copies of protos, and handles that were removed. Returns the handles."""
        added = [self._new(node) for node in listed(nodes_to_add)]
        self._call("model_add_nodes", *pointers([node._pointer for node in added]))
        return added

    def remove_node(self, node: AnyNode) -> None:
        self.remove_nodes([node])

    def remove_nodes(self, nodes_to_remove: Iterable[AnyNode]) -> None:
        """Skips those that are not in the graph."""
        found = dict.fromkeys(map(self._find, listed(nodes_to_remove)))
        self._call("model_remove_nodes", *pointers([n._pointer for n in found if n and n.in_graph]))

    replace_node_input = _ReplaceName("input")
    replace_node_output = _ReplaceName("output")

    def replace_input_of_all_nodes(
        self,
        old_input_name: str,
        new_input_name: str,
        white_optype: Iterable[str] = (),
        black_optype: Iterable[str] = (),
    ) -> None:
        """On the operators of `white_optype`, if it has any, and not those of `black_optype`."""
        lists = strings(white_optype)[0], strings(black_optype)[0]
        self._call("model_replace_input", name_of(old_input_name), name_of(new_input_name), *lists)

    def replace_output_of_all_nodes(
        self,
        old_output_name: str,
        new_output_name: str,
        white_optype: Iterable[str] = (),
        black_optype: Iterable[str] = (),
    ) -> None:
        lists = strings(white_optype)[0], strings(black_optype)[0]
        self._call(
            "model_replace_output", name_of(old_output_name), name_of(new_output_name), *lists
        )

    def rename_tensor(self, old_name: str, new_name: str) -> None:
        """Everywhere, the graph's inputs and outputs included."""
        self._call("model_rename", name_of(old_name), name_of(new_name))

    def remove_unused_constant(self) -> None:
        self._call("model_remove_unused_constants")

    def remove_unused_nodes(self) -> None:
        """Loose nodes, and then unused initializers. hone.optimize() removes all dead code.

        A node is loose if nothing uses its outputs, and it reads from no node and no input. So is a
        QuantizeLinear with its DequantizeLinear, which may read an input.
        """
        outputs, inputs = set(self.output()), set(self.input()).difference(self.weights)

        def is_used(node: Node) -> bool:
            return bool(outputs.intersection(node.output) or self.get_children(node))

        loose: list[Node] = []
        for node in self.nodes():
            children = self.get_children(node)
            if outputs.intersection(node.output):
                continue
            if [n.op_type for n in (node, *children)] == ["QuantizeLinear", "DequantizeLinear"]:
                if not self.get_parent(node, 0) and not is_used(children[0]):
                    loose += [node, *children]
            elif not (children or self.get_parents(node) or inputs.intersection(node.input)):
                loose.append(node)
        self.remove_nodes(loose)
        self.remove_unused_init()

    def topological_sort(self, enable_subgraph: bool = False) -> None:
        """Subgraphs are sorted in either case."""
        self._call("model_sort")

    # Saving. Each of these sorts the graph, and raises ModelError if edits have left it broken.

    def check(self) -> None:
        self._call("model_check")

    def to_bytes(self) -> bytes:
        return self._handle.take_bytes("model_to_bytes", self._handle) or b""

    def save(self, root: StrPath, *, overwrite: bool | None = None) -> None:
        """Writes the file `root`, which may be the one that was opened."""
        self.save_model_to_file(root, overwrite=overwrite)

    def save_model_to_file(
        self,
        output_path: StrPath,
        use_external_data_format: bool = False,
        *,
        overwrite: bool | None = None,
    ) -> None:
        """Weights also go to NAME.data if they came from such a file, or pass 2 GB."""
        job = Job({"external_data": bool(use_external_data_format), "overwrite": overwrite})
        job.run(partial(self._call, "model_save", os.fspath(output_path), job.options))

    def export(self, save_path: StrPath, conf: object = None) -> None:
        """Saves a copy whose QLinear operators are in QDQ form; `conf` may ask for nothing else."""
        kinds = [kind.__name__ for kind in type(conf).__mro__]
        if conf is not None and "ONNXQlinear2QDQConfig" not in kinds:
            raise ArgumentError(f"export() only turns QLinear into QDQ, and takes no {kinds[0]}")
        copy = open_copy(self)
        call("qlinear_to_qdq", copy)
        ONNXModel._adopt(copy).save(save_path)

    # What serves Neural Compressor's own quantizer

    hf_config = _Absent("read config.json with transformers.AutoConfig")
    find_qkv_in_attention = _Absent(_MATCH)
    find_ffn_matmul = _Absent(_MATCH)
    find_split_nodes = _Absent(_MATCH)
    find_split_node_for_layer_wise_quantization = _Absent(_MATCH)
    split_model_with_node = _Absent("hone.extract() cuts a model at the tensors that you name")
    merge_split_models = _Absent("onnx.compose.merge_models() joins two models")
    load_model_initializer_by_tensor = _Absent("external data is read as it is used")
    write_external_data_to_new_location = _Absent("save_model_to_file(path, True) writes it anew")
