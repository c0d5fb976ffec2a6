"""Write src/ops/support_cpu.inc from the installed onnxruntime.

Kernels come from its own list. An operator without one may still run as its ONNX function body,
so each such operator is loaded at each opset and with each type. That takes some seconds.
"""

import dataclasses
import itertools
from collections.abc import Iterator

from generate_schemas import OPS, PREFIXES, Schema  # first, as it turns telemetry off

# isort: split
import onnx
import onnxruntime
from onnx import helper
from onnxruntime.capi._pybind_state import get_all_opkernel_def
from support_rows import (
    VERSIONS,
    Row,
    Table,
    c_file,
    kernel_rows,
    places,
    spans,
    type_mask,
    type_variable,
)

PROVIDER = "CPUExecutionProvider"
Types = dict[str, str]  # type variable to type
Shape = list[int | None] | None


def loads(
    nodes: list[onnx.NodeProto], inputs: list[onnx.ValueInfoProto], at: dict[str, int], ir: int = 10
) -> bool:
    outputs = [onnx.ValueInfoProto(name=name) for name in nodes[-1].output]
    graph = helper.make_graph(nodes, "probe", inputs, outputs)
    opsets = [helper.make_opsetid(*entry) for entry in at.items()]
    model = helper.make_model(graph, opset_imports=opsets, ir_version=ir)
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads = 1
    options.log_severity_level = 4
    try:
        onnxruntime.InferenceSession(
            model.SerializeToString(), options, [PROVIDER], enable_fallback=False
        )
    except Exception:  # the runtime's errors have no narrower base
        return False
    return True


def loads_at(opsets: dict[str, int], ir: int = 10) -> bool:
    x = helper.make_tensor_value_info("x", onnx.TensorProto.FLOAT, [1])
    return loads([helper.make_node("Relu", ["x"], ["y"])], [x], {"": 14} | opsets, ir)


def newest_opset(domain: str) -> int:
    newest = max(v[-1].since_version for (d, _), v in VERSIONS.items() if d == domain)
    return next(n for n in range(newest, 0, -1) if loads_at({domain: n}))


def limits() -> str:
    ir = next(n for n in range(onnx.IR_VERSION, 0, -1) if loads_at({}, n))
    opsets = ", ".join(f'{{"{domain}", {newest_opset(domain)}}}' for domain in PREFIXES)
    return f"#define CPU_NEWEST_IR {ir}\n#define CPU_NEWEST_OPSETS {opsets}\n"


def value_info(name: str, kind: str, shape: Shape) -> onnx.ValueInfoProto:
    element = type_mask([kind.removeprefix("seq(").replace("))", ")")]).bit_length() - 1
    if kind.startswith("seq("):
        return helper.make_tensor_sequence_value_info(name, element, shape)
    return helper.make_tensor_value_info(name, element, shape)


def required_attributes(schema: Schema) -> dict[str, object]:
    x, y = (value_info(name, "tensor(float)", None) for name in ("each", "same"))
    body = helper.make_graph([helper.make_node("Identity", ["each"], ["same"])], "body", [x], [y])
    samples = {"INT": 1, "FLOAT": 1.0, "INTS": [1], "GRAPH": body}
    required = (a for a in schema.attributes.values() if a.required)
    return {a.name: samples.get(a.type.name, "") for a in required}


def needed(parameters: list[Schema]) -> list[Schema]:
    return [p for p in parameters if int(p.option) == 0]


def probe(schema: Schema, opset: int, types: Types, shape: Shape, in_full: bool) -> bool:
    inputs = [value_info(p.name, types[type_variable(p)], shape) for p in needed(schema.inputs)]
    for p in schema.inputs[len(inputs) :] if in_full else []:
        inputs.append(value_info(p.name, types.get(type_variable(p), "tensor(float)"), None))
    outputs = [f"out_{i}" for i in range(max(1, len(needed(schema.outputs))))]
    node = helper.make_node(schema.name, [i.name for i in inputs], outputs)
    node.attribute.extend(helper.make_attribute(*a) for a in required_attributes(schema).items())
    return loads([node], inputs, {"": opset})


def type_choices(schema: Schema) -> list[Types]:
    choices = {}
    for p in needed(schema.inputs):
        tensors = sorted(t for t in p.types if t.startswith("tensor("))
        choices[type_variable(p)] = tensors or ["seq(tensor(float))"]
    return [dict(zip(choices, c, strict=True)) for c in itertools.product(*choices.values())]


def has_kernel(kernels: list[Row], wanted: Row) -> bool:
    return any(
        k.first <= wanted.first <= k.last
        and all(t & own for i, _, t in wanted.needs for at, _, own in k.needs if i & at)
        for k in kernels
    )


def expansions(schema: Schema, opsets: range, kernels: list[Row]) -> Iterator[Row]:
    # Some bodies are written for the input's rank or sizes, or by default read optional inputs.
    shapes: list[Shape] = [None, [None] * 4, [1] * 3]
    forms = list(itertools.product(shapes, [False, True]))
    for opset, types in itertools.product(opsets, type_choices(schema)):
        needs = tuple((places(schema, v)[0], 0, type_mask([t])) for v, t in types.items())
        row = Row(("", schema.name), opset, opset, needs, "EXPANDS")
        if not has_kernel(kernels, row) and any(probe(schema, opset, types, *f) for f in forms):
            yield row


def table() -> Table:
    newest = {domain: newest_opset(domain) for domain in PREFIXES}
    rows = []
    for kernel in get_all_opkernel_def():
        first, last = kernel.version_range
        operator = (kernel.domain, kernel.op_name)
        end = newest.get(kernel.domain, 1)
        for row in kernel_rows(
            operator, first, last if last < 1000 else None, kernel.type_constraints
        ):
            if kernel.provider == PROVIDER and row.first <= end:
                rows.append(dataclasses.replace(row, last=min(row.last, end)))
    for operator in (o for o in VERSIONS if o[0] == ""):
        kernels = [row for row in rows if row.operator == operator]
        for schema, first, last in spans(operator):
            if any(
                getattr(schema, f"has_{x}", 0) for x in ("function", "context_dependent_function")
            ):
                rows += expansions(schema, range(first, min(last, newest[""]) + 1), kernels)
    document = "ONNX Runtime's kernel list, and loading each operator that has a function body"
    version = onnxruntime.__version__
    return Table(
        "cpu", PROVIDER, "cpu", document, version, rows, newest[""], 1, ("complete", "exact")
    )


if __name__ == "__main__":
    text = c_file("generate_cpu_support.py", "CPU_TABLE", [table()]) + limits()
    (OPS / "support_cpu.inc").write_text(text)
