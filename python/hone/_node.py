"""A live handle on a node."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, MutableMapping, MutableSequence, Sequence
from typing import TYPE_CHECKING, Any, TypeVar

from ._errors import ArgumentError
from ._library import Handle, strings

if TYPE_CHECKING:
    import onnx

T = TypeVar("T")


class _LiveList(MutableSequence[T]):
    """A list that is read from a node and written back at each use."""

    def __init__(self, read: Callable[[], list[T]], write: Callable[[list[T]], None]) -> None:
        self._read, self._write = read, write

    def _change(self, method: str, *arguments: object) -> None:
        items = self._read()
        getattr(items, method)(*arguments)
        self._write(items)

    def __len__(self) -> int:
        return len(self._read())

    def __iter__(self) -> Iterator[T]:
        return iter(self._read())

    def __getitem__(self, index: Any) -> Any:
        return self._read()[index]

    def __setitem__(self, index: Any, value: Any) -> None:
        self._change("__setitem__", index, value)

    def __delitem__(self, index: Any) -> None:
        self._change("__delitem__", index)

    def insert(self, index: int, value: T) -> None:
        self._change("insert", index, value)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Sequence) and self._read() == list(other)

    def __repr__(self) -> str:
        return repr(self._read())


class _Attributes(MutableMapping[str, Any]):
    def __init__(self, node: Node) -> None:
        self._node = node

    def _protos(self) -> dict[str, onnx.AttributeProto]:
        return {attribute.name: attribute for attribute in self._node.attribute}

    def __len__(self) -> int:
        return len(self._protos())

    def __iter__(self) -> Iterator[str]:
        return iter(self._protos())

    def __getitem__(self, name: str) -> Any:
        from onnx import helper

        return helper.get_attribute_value(self._protos()[name])

    def __setitem__(self, name: str, value: Any) -> None:
        from onnx import helper

        self._node._set_attribute(helper.make_attribute(name, value))

    def __delitem__(self, name: str) -> None:
        self._node._call("node_remove_attribute", self._protos()[name].name)

    def __repr__(self) -> str:
        return repr(dict(self))


def _contents(node: Any) -> tuple[object, ...]:
    return node.name, node.domain, node.op_type, [*node.input], [*node.output], [*node.attribute]


class Node:
    """A node of an ONNXModel; setting a field edits the model. It stays usable once removed."""

    __slots__ = ("_model", "_pointer")

    def __init__(self, model: Handle, pointer: int) -> None:
        self._model, self._pointer = model, pointer

    def _call(self, name: str, *arguments: object) -> Any:
        return self._model.call(name, self._pointer, *arguments)

    def __eq__(self, other: object) -> bool:
        """A handle equals itself, and a NodeProto that says the same."""
        if type(other).__name__ == "NodeProto":
            return _contents(self) == _contents(other)
        return isinstance(other, Node) and self._pointer == other._pointer

    def __hash__(self) -> int:
        return hash(self._pointer)

    def __reduce__(self) -> tuple[Any, ...]:
        raise TypeError("a Node is a handle on its model; copy or pickle its to_proto()")

    def __repr__(self) -> str:
        return f"<Node {self.name!r}: {self.output} = {self.op_type}({self.input})>"

    @property
    def in_graph(self) -> bool:
        return bool(self._call("node_in_graph"))

    @property
    def name(self) -> str:
        return str(self._call("node_name"))

    @name.setter
    def name(self, name: str) -> None:
        self._call("node_set_name", str(name))

    @property
    def op_type(self) -> str:
        return str(self._call("node_op_type"))

    @op_type.setter
    def op_type(self, op_type: str) -> None:
        self._call("node_set_operator", self.domain, str(op_type))

    @property
    def domain(self) -> str:
        return str(self._call("node_domain"))

    @domain.setter
    def domain(self, domain: str) -> None:
        self._call("node_set_operator", str(domain), self.op_type)

    def _names(self, side: str) -> list[str]:
        with self._model.lock:
            return [self._call(f"node_{side}", i) for i in range(self._call(f"node_{side}_count"))]

    @property
    def input(self) -> MutableSequence[str]:
        return _LiveList(lambda: self._names("input"), lambda new: setattr(self, "input", new))

    @input.setter
    def input(self, names: Iterable[str]) -> None:
        self._call("node_set_inputs", *strings(names))

    @property
    def output(self) -> MutableSequence[str]:
        return _LiveList(lambda: self._names("output"), lambda new: setattr(self, "output", new))

    @output.setter
    def output(self, names: Iterable[str]) -> None:
        self._call("node_set_outputs", *strings(names))

    @property
    def attributes(self) -> MutableMapping[str, Any]:
        """Python values by name, as onnx.helper makes and reads them."""
        return _Attributes(self)

    @property
    def attribute(self) -> MutableSequence[onnx.AttributeProto]:
        """As in a NodeProto, but the items are copies: assign one back after changing it."""
        return _LiveList(lambda: list(self.to_proto().attribute), self._set_attributes)

    def _set_attribute(self, attribute: onnx.AttributeProto) -> None:
        data = attribute.SerializeToString()
        self._call("node_set_attribute", data, len(data))

    def _set_attributes(self, attributes: list[onnx.AttributeProto]) -> None:
        old = {attribute.name: attribute for attribute in self.attribute}
        if len({attribute.name for attribute in attributes}) < len(attributes):
            raise ArgumentError(f"node {self.name!r} would have two attributes of one name")
        for attribute in attributes:
            if old.pop(attribute.name, None) != attribute:
                self._set_attribute(attribute)
        for name in old:
            self._call("node_remove_attribute", name)

    def to_proto(self) -> onnx.NodeProto:
        """A copy."""
        from onnx import NodeProto

        proto = NodeProto()
        proto.ParseFromString(self._model.take_bytes("node_to_proto", self._pointer) or b"")
        return proto
