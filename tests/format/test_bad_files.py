"""Files that are no models, or damaged ones, are refused with their cause."""

import gzip
import io
import pickle
import zipfile

import numpy as np
from onnx import AttributeProto, TensorProto, numpy_helper
from support import driver, parse
from support.format_models import (
    affine,
    convert,
    convert_all,
    field,
    handmade,
    sparse,
    varint,
    with_everything_optional,
    write_all,
)


def assert_refused(folder, cases):
    """`cases` pairs each content with words of its refusal."""
    sources, target = write_all(folder, [content for content, _ in cases]), folder / "out.onnx"
    answers = convert(folder, [(source, target) for source in sources])
    for source, answer, (_, cause) in zip(sources, answers, cases, strict=True):
        assert answer.startswith(f"cannot read '{source}': ")
        assert cause in answer
        assert "; " in answer, "the way out is missing"
    assert not target.exists()


def test_files_of_other_kinds(tmp_path):
    archive, array = io.BytesIO(), io.BytesIO()
    with zipfile.ZipFile(archive, "w") as zipped:
        zipped.writestr("model/data.pkl", b"")
    np.save(array, np.ones(3))
    cases = [
        (b"", "empty"),
        ("version https://git-lfs.github.com/spec/v1\noid sha256:0\nsize 1\n", "git lfs pull"),
        ("\n\n<!doctype HTML><title>Sign in</title>", "HTML"),
        ("\ufeff<HTML></HTML>", "HTML"),
        ('<?xml version="1.0"?><net/>', "XML"),
        ('{"error": "no such entry"}', "JSON"),
        ("Entry not found", "it is text"),
        (str(affine()), "protobuf's text format"),
        (archive.getvalue(), "PyTorch"),
        (array.getvalue(), "NumPy"),
        (gzip.compress(affine().SerializeToString()), "gzip"),
        (pickle.dumps({"w": 1}), "pickle"),
        (b"\x14\0\0\0ORTM" + bytes(40), ".ort"),
        (b"\x1c\0\0\0TFL3" + bytes(40), "TFLite"),
        (b"GGUF\3\0\0\0" + bytes(40), "GGUF"),
        (b"\x89HDF\r\n\x1a\n" + bytes(40), "HDF5"),
        (affine().graph.initializer[0].SerializeToString(), "TensorProto"),
        (affine().graph.SerializeToString(), "bare graph"),
        (bytes(5000), "not an ONNX model"),
    ]
    # The first byte of a safetensors file is a length, and may look like the start of a model.
    for size in (0x108, ord("<"), ord("#")):
        cases.append((size.to_bytes(8, "little") + b'{"w":{}}'.ljust(size), "safetensors"))
    assert_refused(tmp_path, cases)


def test_every_truncation(tmp_path):
    whole = parse("g (float[2] x) => (float[2] y) <float w = {1}> { y = Mul (x, w) }")
    content = whole.SerializeToString()
    assert_refused(tmp_path, [(content[:end], "truncated") for end in range(1, len(content))])


def with_tensor(**fields):
    model = affine()
    model.graph.initializer.add(**{"name": "t", "data_type": TensorProto.FLOAT, **fields})
    return model


def with_sparse_index(index):
    model, tensor = affine(), sparse("s")
    tensor.indices.CopyFrom(numpy_helper.from_array(np.array([0, index])))
    model.graph.sparse_initializer.append(tensor)
    return model


def with_graph_fields(fields):
    return affine().SerializeToString() + field(7, fields)


def nested_graphs(depth):
    graph = b""
    for _ in range(depth):
        attribute = field(1, b"body") + field(20, AttributeProto.GRAPH) + field(6, graph)
        graph = field(1, field(4, b"Nest") + field(5, attribute))
    return with_graph_fields(graph)


def nested_types(depth):
    kind = b""
    for _ in range(depth):
        kind = field(4, field(1, kind))
    return with_graph_fields(field(13, field(1, b"p") + field(2, kind)))


def test_damaged_models(tmp_path):
    def graph(nodes):
        return parse(f"g (float x) => (float y) {{ {nodes} }}")

    branch = "b () => (float r) { r = Neg (y) }"
    assert_refused(
        tmp_path,
        [
            (graph("a = Neg (y) y = Neg (a)"), "cycle"),
            (graph(f"y = If <then_branch = {branch}, else_branch = {branch}> (x)"), "cycle"),
            (parse("g () => () {} F <a = b () => () { r = Neg (r) }> () => () {}"), "cycle"),
            (graph("y = Add (x, k)"), "'k', an input of the Add node that makes 'y', is undefined"),
            (graph("y = If <then_branch = b () => (r) { r = Neg (x) }> (r)"), "'r', an input"),
            (graph("a = Neg (x)"), "'y', a graph output, is undefined"),
            (graph("y = Neg (x) y = Abs (x)"), "'y' is defined twice"),
            (graph("y = Op <a = 1, a = 2> (x)"), "attribute 'a' twice"),
            (with_tensor(name="b", float_data=[1]), "'b' is defined twice"),
            (with_tensor(name="p", float_data=[1]), "'p' is defined twice"),
            (with_tensor(name="", float_data=[1]), "has no name"),
            (with_tensor(name="a\0b", float_data=[1]), "NUL"),
            (with_tensor(dims=[2], raw_data=bytes(7)), "holds 7 bytes and float[2] needs 8"),
            (with_tensor(dims=[2], raw_data=bytes(9)), "holds 9 bytes"),
            (with_tensor(dims=[2**40], data_type=7, int64_data=[1]), "holds 1 values"),
            (with_tensor(dims=[2**40], data_type=8, string_data=[b""]), "holds 1 values"),
            (with_tensor(dims=[2**32, 2**32]), "overflows"),
            (with_tensor(dims=[-1]), "negative dimension"),
            (with_tensor(dims=[1] * 5000, float_data=[1]), "axes"),
            (with_tensor(data_type=0), "no element type"),
            (with_sparse_index(6), "indices"),
            (with_sparse_index(-1), "indices"),
            (with_graph_fields(field(1, field(2, b"z"))), "names no operator"),
            (with_graph_fields(varint(1 * 8 + 2) + varint(2**62)), "damaged"),
            (field(1, 8) + field(7, field(1, 5)), "damaged at byte 4"),
            (nested_graphs(65), "nested more than 64 deep"),
            (nested_graphs(3000), "nested more than 64 deep"),
            (nested_types(3000), "nested more than 64 deep"),
        ],
    )


def test_the_deepest_nesting_is_read(tmp_path):
    convert_all(tmp_path, write_all(tmp_path, [nested_graphs(64)]), ".onnx", "--clone")


def test_mutations_never_crash(tmp_path):
    models = handmade()
    for model in models:  # Damage to these weights would test nothing.
        for tensor in model.graph.initializer:
            if tensor.name == "w":
                tensor.CopyFrom(numpy_helper.from_array(np.ones(1, np.float32), "w"))
    binary = write_all(tmp_path, [*models, with_everything_optional(handmade()[-1])])
    texts = convert_all(tmp_path, binary[:-1], ".onnxtxt")
    counts = driver("mutate", 1200, *binary, *texts).stdout.split()
    assert all(0 < int(accepted) < 1200 for accepted in counts)
    assert len(counts) == len(binary + texts)
