"""A model to read and edit, with the method names of Intel Neural Compressor's ONNXModel."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, MutableMapping
from ctypes import byref, c_char_p, c_size_t, c_uint64, c_void_p
from functools import partial
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from ._errors import ArgumentError
from ._job import Job
from ._library import Handle, StrPath, call, create, decode, pointers, strings
from ._node import Node
from ._tensors import Array
from ._weights import Part, Weights, part_names

if TYPE_CHECKING:
    import onnx

Source: TypeAlias = "StrPath | bytes | bytearray | memoryview | onnx.ModelProto | ONNXModel"
AnyNode: TypeAlias = "Node | onnx.NodeProto"

_LARGEST_MESSAGE = 2**31 - 1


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


def _name(item: Any) -> str:
    return item if isinstance(item, str) else str(item.name)


def _listed(items: Any) -> Iterable[Any]:
    """A lone name, node or tensor stands for a list of one."""
    return items if isinstance(items, Iterable) and not isinstance(items, str) else [items]


def _outline(node: AnyNode) -> tuple[object, ...]:
    if not hasattr(node, "op_type"):
        raise TypeError(f"a node is a hone.Node or an onnx.NodeProto, not {type(node).__name__}")
    return node.name, node.op_type, list(node.input), list(node.output)


class _ReplaceName:
    """A method that Neural Compressor's users also call on the class."""

    def __init__(self, side: str) -> None:
        self._side = side

    def __get__(self, model: ONNXModel | None, _: type | None = None) -> Callable[..., None]:
        def replace(node: AnyNode, old: str, new: str) -> None:
            live = model._find(node) if model else None
            for each in [node] if live is None or live is node else [node, live]:
                names = getattr(each, self._side)
                names[:] = [new if name == old else name for name in names]

        def replace_input(node: AnyNode, old_input_name: str, new_input_name: str) -> None:
            replace(node, old_input_name, new_input_name)

        def replace_output(node: AnyNode, old_output_name: str, new_output_name: str) -> None:
            replace(node, old_output_name, new_output_name)

        return replace_input if self._side == "input" else replace_output


class ONNXModel:
    """A model in the C library, from a path, bytes, an onnx.ModelProto or another ONNXModel.

    Nodes are live handles. Every proto that it gives is a copy, so changing one edits nothing. The
    graph may be incomplete between edits: saving it, or a stage, then raises ModelError.

    `folder` holds the external data of a model that is given in memory.
    """

    def __init__(self, model: Source, *, folder: StrPath | None = None) -> None:
        self._handle = open_copy(model, folder)
        self._path = os.fspath(model) if isinstance(model, str | os.PathLike) else None

    @classmethod
    def _adopt(cls, handle: Handle) -> ONNXModel:
        model = cls.__new__(cls)
        model._handle, model._path = handle, None
        return model

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.to_bytes(),)

    def __copy__(self) -> ONNXModel:
        return type(self)(self)

    def __deepcopy__(self, _: object) -> ONNXModel:
        return type(self)(self)

    def __repr__(self) -> str:
        inputs, outputs = (part_names(self._handle, part) for part in (Part.INPUT, Part.OUTPUT))
        return f"<ONNXModel of {len(self.nodes())} nodes: {inputs} -> {outputs}>"

    def _call(self, name: str, *arguments: object) -> Any:
        return self._handle.call(name, self._handle, *arguments)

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
        self._handle = open_copy(model)

    @property
    def model_path(self) -> str | None:
        return self._path

    @property
    def large_size(self) -> bool:
        """Whether it needs external data, as one protobuf holds 2 GB."""
        size = c_uint64()
        self._call("model_size", byref(size))
        return size.value > _LARGEST_MESSAGE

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

    def input(self) -> list[onnx.ValueInfoProto]:
        from onnx import ValueInfoProto

        return [ValueInfoProto.FromString(data) for data in self._parts(Part.INPUT)]

    def output(self) -> list[onnx.ValueInfoProto]:
        from onnx import ValueInfoProto

        return [ValueInfoProto.FromString(data) for data in self._parts(Part.OUTPUT)]

    def set_input(self, info: onnx.ValueInfoProto) -> None:
        """Takes the place of the input of its name, or else goes last."""
        self._set_parts(Part.INPUT, [info])

    def set_output(self, info: onnx.ValueInfoProto) -> None:
        """Takes the place of the output of its name, or else goes last."""
        self._set_parts(Part.OUTPUT, [info])

    def remove_input(self, info: str | onnx.ValueInfoProto) -> None:
        self._call("model_remove_parts", Part.INPUT, *strings(_name(info)))

    def remove_output(self, info: str | onnx.ValueInfoProto) -> None:
        self._call("model_remove_parts", Part.OUTPUT, *strings(_name(info)))

    @property
    def weights(self) -> MutableMapping[str, Array]:
        """The initializers as read-only arrays, without a copy. Assign to add or replace one.

        An array keeps its values through any edit, and outlives the model.
        """
        return Weights(self._handle)

    def initializer(self) -> list[onnx.TensorProto]:
        from onnx import TensorProto

        return [TensorProto.FromString(data) for data in self._parts(Part.INITIALIZER)]

    def get_initializer(self, name: str) -> onnx.TensorProto | None:
        from onnx import TensorProto

        data = self._part(Part.INITIALIZER, _name(name))
        return None if data is None else TensorProto.FromString(data)

    def add_initializer(self, tensor: onnx.TensorProto) -> None:
        self.add_initializers([tensor])

    def add_initializers(self, tensors: Iterable[onnx.TensorProto]) -> None:
        """Skips those whose name an initializer has already."""
        new: dict[str, onnx.TensorProto] = {}
        for tensor in _listed(tensors):
            if tensor.name not in self.weights or self.get_producer(tensor.name):
                new.setdefault(tensor.name, tensor)
        self._set_parts(Part.INITIALIZER, new.values())

    def set_initializer(self, tensor: str | onnx.TensorProto, array: ArrayLike) -> None:
        """Keeps the type, and the shape too if `array` is flat and as long."""
        name, values = _name(tensor), np.asarray(array)
        old = self.weights.get(name)
        if old is None or self.get_producer(name):
            raise ArgumentError(f"there is no initializer {name!r}; `weights[name] =` adds one")
        if values.ndim == 1 and values.size == old.size:
            values = values.reshape(old.shape)
        self.weights[name] = values.astype(old.dtype, copy=False)

    def remove_initializer(self, tensor: str | onnx.TensorProto) -> None:
        self.remove_initializers([tensor])

    def remove_initializers(self, init_to_remove: Iterable[str | onnx.TensorProto]) -> None:
        """Skips those that are not there. One that is an input too leaves the inputs."""
        names = dict.fromkeys(map(_name, _listed(init_to_remove)))
        there = [name for name in names if name in self.weights and not self.get_producer(name)]
        self._call("model_remove_parts", Part.INITIALIZER, *strings(there))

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
        self._call("model_scale_zero", _name(tensor), byref(scale), byref(zero_point))
        return constant(scale), constant(zero_point)

    # Finding nodes

    def _nodes(self, name: str, *arguments: object) -> list[Node]:
        found = self._handle.take_list(c_void_p, name, *arguments)
        return [Node(self._handle, pointer) for pointer in found]

    def _node(self, name: str, key: str) -> Node | None:
        found = c_void_p()
        self._call(name, str(key), byref(found))
        return Node(self._handle, found.value) if found.value else None

    def _find(self, node: AnyNode) -> Node | None:
        """The handle itself, or the node of the graph that a proto is a copy of."""
        if isinstance(node, Node):
            return node if node._model is self._handle else None
        outline = _outline(node)
        likely = self.get_producer(node.output[0]) if node.output else None
        if likely and _outline(likely) == outline:
            return likely
        readers = self.get_consumers(node.input[0]) if any(node.input[:1]) else self.nodes()
        return next((other for other in readers if _outline(other) == outline), None)

    def _new(self, node: AnyNode) -> Node:
        """The handle itself, or else a copy that is not in the graph yet."""
        if isinstance(node, Node) and node._model is self._handle:
            return node
        data = (node.to_proto() if isinstance(node, Node) else node).SerializeToString()
        made = c_void_p()
        self._handle.call("node_from_proto", byref(made), self._handle, data, len(data))
        return Node(self._handle, made.value or 0)

    def nodes(self) -> list[Node]:
        return self._nodes("model_nodes", self._handle)

    @property
    def graph_info(self) -> dict[str, str]:
        """Each node's operator, by its name."""
        return {node.name: node.op_type for node in self.nodes()}

    @property
    def input_name_to_nodes(self) -> dict[str, list[Node]]:
        """Made at each use; get_consumers() looks up one name."""
        names = dict.fromkeys(name for node in self.nodes() for name in (*node.input, *node.output))
        for part in (Part.INPUT, Part.INITIALIZER):  # which perhaps only a subgraph reads
            names.update(dict.fromkeys(part_names(self._handle, part)))
        return {name: found for name in names if name and (found := self.get_consumers(name))}

    @property
    def output_name_to_node(self) -> dict[str, Node]:
        """Made at each use; get_producer() looks up one name."""
        return {name: node for node in self.nodes() for name in node.output if name}

    def get_producer(self, name: str) -> Node | None:
        return self._node("model_producer", name)

    def get_consumers(self, name: str) -> list[Node]:
        """With the nodes whose subgraphs read it."""
        return self._nodes("model_consumers", self._handle, str(name))

    def get_children(self, node: AnyNode) -> list[Node]:
        return self._nodes("node_children", (self._find(node) or self._new(node))._pointer)

    def get_parents(self, node: AnyNode) -> list[Node]:
        return self._nodes("node_parents", (self._find(node) or self._new(node))._pointer)

    def get_parent(self, node: AnyNode, idx: int) -> Node | None:
        return self.get_producer(node.input[idx]) if idx < len(node.input) else None

    def get_nodes_chain(
        self, start_node: Iterable[str | AnyNode], stop_node: Iterable[str | AnyNode]
    ) -> list[str]:
        """The names of the starts and their ancestors, up to and without the stops."""

        def listed(nodes: Iterable[str | AnyNode]) -> tuple[object, int]:
            found = []
            for node in _listed(nodes):
                live = self.find_node_by_name(node) if isinstance(node, str) else self._find(node)
                if not isinstance(live, Node):
                    raise ArgumentError(f"the graph has no node {_name(node)!r}")
                found.append(live._pointer)
            return pointers(found)

        chain = self._nodes("model_chain", self._handle, *listed(start_node), *listed(stop_node))
        return [node.name for node in chain]

    def find_node_by_name(
        self,
        node_name: str,
        new_nodes_list: Iterable[AnyNode] = (),
        graph: onnx.GraphProto | None = None,
    ) -> AnyNode | None:
        """Looks in `graph`, by default the model's own, and then in `new_nodes_list`."""
        if graph is None:
            found: AnyNode | None = self._node("model_find_node", node_name)
        else:
            found = next((self._find(n) or n for n in graph.node if n.name == node_name), None)
        return found or next((n for n in new_nodes_list if n.name == node_name), None)

    def find_nodes_by_initializer(
        self, graph: onnx.GraphProto | None, initializer: str | onnx.TensorProto
    ) -> list[AnyNode]:
        """None stands for the model's own graph, and spares copying it."""
        name = _name(initializer)
        if graph is None:
            return list(self.get_consumers(name))
        return [self._find(node) or node for node in graph.node if name in node.input]

    # Changing nodes

    def add_node(self, node: AnyNode) -> Node:
        return self.add_nodes([node])[0]

    def add_nodes(self, nodes_to_add: Iterable[AnyNode]) -> list[Node]:
        """Appends copies of protos, and handles that were removed. Returns the handles."""
        added = [self._new(node) for node in _listed(nodes_to_add)]
        self._call("model_add_nodes", *pointers([node._pointer for node in added]))
        return added

    def remove_node(self, node: AnyNode) -> None:
        self.remove_nodes([node])

    def remove_nodes(self, nodes_to_remove: Iterable[AnyNode]) -> None:
        """Skips those that are not in the graph."""
        found = dict.fromkeys(map(self._find, _listed(nodes_to_remove)))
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
        self._call("model_replace_input", _name(old_input_name), _name(new_input_name), *lists)

    def replace_output_of_all_nodes(
        self,
        old_output_name: str,
        new_output_name: str,
        white_optype: Iterable[str] = (),
        black_optype: Iterable[str] = (),
    ) -> None:
        lists = strings(white_optype)[0], strings(black_optype)[0]
        self._call("model_replace_output", _name(old_output_name), _name(new_output_name), *lists)

    def rename_tensor(self, old_name: str, new_name: str) -> None:
        """Everywhere, the graph's inputs and outputs included."""
        self._call("model_rename", _name(old_name), _name(new_name))

    def remove_unused_constant(self) -> None:
        self._call("model_remove_unused_constants")

    def topological_sort(self, enable_subgraph: bool = False) -> None:
        """Subgraphs are sorted in either case."""
        self._call("model_sort")

    # Saving. Each of these sorts the graph, and raises ModelError if edits have left it broken.

    def check(self) -> None:
        self._call("model_check")

    def to_bytes(self) -> bytes:
        return self._handle.take_bytes("model_to_bytes", self._handle) or b""

    def save(self, root: StrPath) -> None:
        """Writes the file `root`, which may be the one that was opened."""
        self.save_model_to_file(root)

    def save_model_to_file(
        self, output_path: StrPath, use_external_data_format: bool = False
    ) -> None:
        """Weights also go to NAME.data if they came from such a file, or pass 2 GB."""
        job = Job({"external_data": bool(use_external_data_format)})
        job.run(partial(self._call, "model_save", os.fspath(output_path), job.options))

    def export(self, save_path: StrPath, conf: object = None) -> None:
        """Saves a copy whose QLinear operators are in QDQ form. `conf` has nothing to choose."""
        copy = open_copy(self)
        call("qlinear_to_qdq", copy)
        ONNXModel._adopt(copy).save(save_path)
