"""What the tests of the file formats share: the driver, and models with all that ONNX has."""

import numpy as np
import onnx
from onnx import AttributeProto, TensorProto, helper, numpy_helper

from support import driver, parse


def convert(folder, pairs, *flags):
    """Open and save each (input, output) in one process. Gives "ok" or the refusal for each."""
    jobs = folder / "jobs.list"
    jobs.write_text("".join(f"{source}\t{target}\n" for source, target in pairs), encoding="utf-8")
    answers = driver("convert", *flags, jobs).stdout.splitlines()
    assert len(answers) == len(pairs)
    return answers


def convert_all(folder, sources, suffix, *flags):
    """The paths of the results, all of which must succeed."""
    targets = [folder / f"result{i}{suffix}" for i in range(len(sources))]
    answers = convert(folder, list(zip(sources, targets, strict=True)), *flags)
    assert [answer for answer in answers if answer != "ok"] == []
    return targets


def write_all(folder, contents, suffix=".onnx"):
    """Save models, bytes or texts, and give their paths."""
    paths = [folder / f"source{i}{suffix}" for i in range(len(contents))]
    for path, content in zip(paths, contents, strict=True):
        data = content.SerializeToString() if isinstance(content, onnx.ModelProto) else content
        path.write_bytes(data.encode() if isinstance(data, str) else data)
    return paths


def varint(value):
    return bytes([value]) if value < 128 else bytes([value % 128 + 128]) + varint(value // 128)


def field(number, payload):
    """A protobuf field, for what the library will not write."""
    if isinstance(payload, int):
        return varint(number * 8) + varint(payload)
    return varint(number * 8 + 2) + varint(len(payload)) + payload


def messages(message):
    """The message and all within it."""
    yield message
    for descriptor, value in message.ListFields():
        if descriptor.message_type:
            for inner in [value] if hasattr(value, "ListFields") else value:
                yield from messages(inner)


def affine():
    weights = np.arange(1024, dtype=np.float32)
    return parse(
        "g (float[2, 32] x) => (float[2, 32] y) { p = MatMul (x, w) y = Add (p, b) }",
        w=weights.reshape(32, 32),
        b=weights[:32],
    )


def all_data_types():
    """Every element type, raw and in its typed field, with counts that leave a byte part full."""
    model = affine()
    add = model.graph.initializer.append
    for name, dtype in TensorProto.DataType.items():
        if dtype in (TensorProto.UNDEFINED, TensorProto.STRING):
            continue
        numbers = [1, 0, -2, 1, -1] if name.startswith("INT") else [1, 2, 1, 3, 2]
        values = np.array(numbers).astype(helper.tensor_dtype_to_np_dtype(dtype))
        add(numpy_helper.from_array(values, f"raw_{name}"))
        add(helper.make_tensor(f"typed_{name}", dtype, [5], values))
        add(TensorProto(name=f"empty_{name}", data_type=dtype, dims=[3, 0]))
    add(helper.make_tensor("words", TensorProto.STRING, [3], [b"", b'"a"\\\n', "é".encode()]))
    add(helper.make_tensor("ends", TensorProto.INT64, [2], [-(2**63), 2**63 - 1]))
    add(helper.make_tensor("top", TensorProto.UINT64, [], [2**64 - 1]))
    return model


def sparse(name, coordinates=False):
    indices = np.array([[0, 1], [2, 0]] if coordinates else [1, 4], np.int64)
    values = numpy_helper.from_array(np.array([1.5, -2], np.float32), name)
    return helper.make_sparse_tensor(values, numpy_helper.from_array(indices), [3, 2])


def all_attribute_kinds():
    model = affine()
    tensor = numpy_helper.from_array(np.array([1, 2], np.int32))
    graph = onnx.parser.parse_graph("inner () => (float[] r) { r = Neg (x) }")
    kind = helper.make_tensor_type_proto(TensorProto.INT8, ["n", None, 3])
    values = [0.0, -7, b"a\0b", tensor, graph, sparse(""), kind]
    node = model.graph.node.add(op_type="Anything", domain="com.example", output=["", "z"])
    for i, value in enumerate(values):
        node.attribute.append(helper.make_attribute(f"one{i}", value))
        node.attribute.append(helper.make_attribute(f"two{i}", [value, value]))
    node.attribute.add(name="none", type=AttributeProto.INTS)
    model.graph.sparse_initializer.extend([sparse("s"), sparse("t", coordinates=True)])
    return model


def scopes_and_functions():
    """Unsorted nodes, captures, shadowing, and each way that a name can be declared."""
    return onnx.parser.parse_model("""
        <ir_version: 10, opset_import: ["" : 18, "local" : 1], producer_name: "p",
         producer_version: "1", domain: "d", model_version: 7, doc_string: "two\nlines",
         metadata_props: ["k": "v", "empty": ""]>
        "main graph" (bool c, float[N, "a b", ?, -1] x, float[1] k = {2}, float[] "in/put",
                      seq(map(int64, float[2])) s, optional(seq(bool)) o,
                      sparse_tensor(int8[3, M]) q, opaque(com.example, Handle) h)
            => (float[] y, float[] x, float[1] k, float[] y)
        <float[4] nothing, float[] late, float16[2] half = {15360, 0}>
        {
            ["a node"] y = If (c) <
                then_branch = yes () => (float[] late) { },
                else_branch = no () => (float[] r) <float[] x, float[1] k = {3}> {
                    r = If (c) <then_branch = a () => (float[] t) { t = Add (k, late) },
                                else_branch = b () => (float[] t) { t = Clip (x, , k) }>
                }>
            late = local.Scale:fast <gain = 1e-3, edges = [-inf, inf]> (x, "")
        }
        <domain: "local", overload: "fast", doc_string: "d", opset_import: ["" : 18]>
        Scale <gain, bias: float = 0.5> (float[] a, unused) => (b) <float g>
        {
            g = Constant <value_float: float = @gain> ()
            b = Mul (a, g)
        }
    """)


def with_everything_optional(model):
    """Each absent string and number made present, doc strings, and a field of a later ONNX."""
    for message in list(messages(model)):
        for descriptor in message.DESCRIPTOR.fields:
            is_plain = descriptor.has_presence and not descriptor.message_type
            if descriptor.name == "metadata_props":
                message.metadata_props.add(key="", value="v")
            elif is_plain and not descriptor.containing_oneof:
                is_text = descriptor.name in ("doc_string", "denotation")
                value = "text" if is_text else getattr(message, descriptor.name)
                if descriptor.name != "raw_data":
                    setattr(message, descriptor.name, value)
        message.MergeFromString(field(1000, b"later") + field(99, 5))
    model.training_info.add().algorithm.name = "step"
    model.graph.quantization_annotation.add(tensor_name="x")
    return model


def handmade():
    return [all_data_types(), all_attribute_kinds(), scopes_and_functions()]
