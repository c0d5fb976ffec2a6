"""The half of ONNXModel that finds nodes, and changes nothing."""

from __future__ import annotations

from collections.abc import Container, Iterable, Mapping, Sequence
from ctypes import byref, c_void_p
from typing import TYPE_CHECKING, Any, TypeAlias

from ._errors import ArgumentError
from ._library import Handle
from ._node import Node
from ._weights import Part, part_names

if TYPE_CHECKING:
    import onnx

AnyNode: TypeAlias = "Node | onnx.NodeProto"
Producers: TypeAlias = Mapping[str, Node] | None


def name_of(item: Any) -> str:
    return item if isinstance(item, str) else str(item.name)


def listed(items: Any) -> Iterable[Any]:
    """A lone name, node or tensor stands for a list of one."""
    return items if isinstance(items, Iterable) and not isinstance(items, str) else [items]


def _outline(node: AnyNode) -> tuple[object, ...]:
    if not hasattr(node, "op_type"):
        raise TypeError(f"a node is a hone.Node or an onnx.NodeProto, not {type(node).__name__}")
    return node.name, node.op_type, list(node.input), list(node.output)


def _once(nodes: Iterable[Node | None]) -> list[Node]:
    """A map of the user's may hold protos, which have no hash."""
    unique = {node if isinstance(node, Node) else id(node): node for node in nodes if node}
    return list(unique.values())


class Lookup:
    """A map that a method is given takes the place of the graph as it stands."""

    _handle: Handle

    def _call(self, name: str, *arguments: object) -> Any:
        return self._handle.call(name, self._handle, *arguments)

    def _nodes(self, name: str, *arguments: object) -> list[Node]:
        found = self._handle.take_list(c_void_p, name, self._handle, *arguments)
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

    # By name

    def nodes(self) -> list[Node]:
        return self._nodes("model_nodes")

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

    def get_node(self, name: str) -> Node | None:
        return self._node("model_find_node", name)

    def get_producer(self, name: str) -> Node | None:
        return self._node("model_producer", name)

    def get_consumers(self, name: str) -> list[Node]:
        """Each once, with the nodes whose subgraphs read it."""
        return self._nodes("model_consumers", str(name))

    def find_node_by_name(
        self,
        node_name: str,
        new_nodes_list: Iterable[AnyNode] = (),
        graph: onnx.GraphProto | None = None,
    ) -> AnyNode | None:
        """Looks in `graph`, by default the model's own, and then in `new_nodes_list`."""
        if graph is None:
            found: AnyNode | None = self.get_node(node_name)
        else:
            found = next((self._find(n) or n for n in graph.node if n.name == node_name), None)
        return found or next((n for n in new_nodes_list if n.name == node_name), None)

    def find_nodes_by_initializer(
        self, graph: onnx.GraphProto | None, initializer: str | onnx.TensorProto
    ) -> list[AnyNode]:
        """None stands for the model's own graph, and spares copying it."""
        name = name_of(initializer)
        if graph is None:
            return list(self.get_consumers(name))
        return [self._find(n) or n for n in graph.node if name in n.input]

    # Neighbours, each once

    def get_children(
        self, node: AnyNode, input_name_to_nodes: Mapping[str, Iterable[Node]] | None = None
    ) -> list[Node]:
        readers = self.get_consumers if input_name_to_nodes is None else input_name_to_nodes.get
        return _once(child for name in node.output if name for child in readers(name) or ())

    def get_parents(self, node: AnyNode, output_name_to_node: Producers = None) -> list[Node]:
        """Without a map, also those that its subgraphs read from."""
        if output_name_to_node is not None:
            return _once(output_name_to_node.get(name) for name in node.input)
        pointer = (self._find(node) or self._new(node))._pointer
        found = self._handle.take_list(c_void_p, "node_parents", pointer)
        return [Node(self._handle, parent) for parent in found]

    def get_parent(
        self, node: AnyNode, idx: int, output_name_to_node: Producers = None
    ) -> Node | None:
        producer = self.get_producer if output_name_to_node is None else output_name_to_node.get
        return producer(node.input[idx]) if idx < len(node.input) else None

    def get_siblings(self, node: AnyNode) -> list[Node]:
        """The other children of each of its parents."""
        itself = self._find(node)
        children = map(self.get_children, self.get_parents(node))
        return _once(child for family in children for child in family if child != itself)

    def get_nodes_chain(
        self,
        start_node: Iterable[str | AnyNode],
        stop_node: Iterable[str | AnyNode],
        result_chain: list[str] | None = None,
    ) -> list[str]:
        """The names of the starts and their ancestors, nearest first, up to and without the stops.

        They are appended to `result_chain`, whose own names count as stops.
        """

        def live(node: str | AnyNode) -> Node:
            found = self.get_node(node) if isinstance(node, str) else self._find(node)
            if found is None:
                raise ArgumentError(f"the graph has no node {name_of(node)!r}")
            return found

        names = [] if result_chain is None else result_chain
        seen = {*map(live, listed(stop_node)), *map(self.get_node, names)}
        waiting = [live(node) for node in listed(start_node)]
        for node in waiting:  # which grows meanwhile
            if node not in seen:
                seen.add(node)
                names.append(node.name)
                waiting += self.get_parents(node)
        return names

    # Patterns

    def match_first_parent(
        self,
        node: AnyNode,
        parent_op_type: str,
        output_name_to_node: Producers = None,
        exclude: Container[AnyNode] = (),
    ) -> tuple[Node, int] | tuple[None, None]:
        """The first parent of that operator, and the index of the input that it gives."""
        for index in range(len(node.input)):
            if found := self.match_parent(
                node, parent_op_type, index, output_name_to_node, exclude
            ):
                return found, index
        return None, None

    def match_parent(
        self,
        node: AnyNode,
        parent_op_type: str,
        input_index: int | None = None,
        output_name_to_node: Producers = None,
        exclude: Container[AnyNode] = (),
        return_indice: list[int | None] | None = None,
    ) -> Node | None:
        """The parent at that input, if it is of that operator.

        Without an index it is the first such parent, and `return_indice` gains its index or None.
        """
        if input_index is None:
            found = self.match_first_parent(node, parent_op_type, output_name_to_node, exclude)
            if return_indice is not None:
                return_indice.append(found[1])
            return found[0]
        if input_index < 0:
            raise ArgumentError(f"input_index counts from 0, and cannot be {input_index}")
        parent = self.get_parent(node, input_index, output_name_to_node)
        fits = parent and parent.op_type == parent_op_type and parent not in exclude
        return parent if fits else None

    def match_parent_path(
        self,
        node: AnyNode,
        parent_op_types: Sequence[str],
        parent_input_index: Sequence[int | None],
        output_name_to_node: Producers = None,
        return_indice: list[int | None] | None = None,
    ) -> list[Node] | None:
        """Takes match_parent() step by step, and never back. None if a step finds nothing."""
        if len(parent_op_types) != len(parent_input_index):
            raise ArgumentError(
                f"a path of {len(parent_op_types)} operators needs as many indices, "
                f"not {len(parent_input_index)}; None stands for any input"
            )
        path: list[Node] = []
        for op_type, index in zip(parent_op_types, parent_input_index, strict=True):
            last = path[-1] if path else node
            found = self.match_parent(last, op_type, index, output_name_to_node, (), return_indice)
            if found is None:
                return None
            path.append(found)
        return path
