"""What is read and written back is an equal message."""

import numpy as np
import onnx
import pytest
from onnx import AttributeProto, TensorProto
from support import driver, onnx_cases, parse
from support.format_models import (
    affine,
    convert_all,
    field,
    handmade,
    varint,
    with_everything_optional,
    write_all,
)

WAYS = pytest.mark.parametrize("flags", [(), ("--clone",)], ids=["read", "cloned"])


def assert_equal_after_round_trip(folder, sources, *flags):
    for source, result in zip(sources, convert_all(folder, sources, ".onnx", *flags), strict=True):
        assert onnx.load(result) == onnx.load(source), source


@WAYS
def test_onnx_test_models_keep_every_byte(tmp_path, flags):
    sources = [case.path for case in onnx_cases.cases()]
    assert len(sources) > 1000
    results = convert_all(tmp_path, sources, ".onnx", *flags)
    pairs = zip(sources, results, strict=True)
    assert [source for source, result in pairs if source.read_bytes() != result.read_bytes()] == []


@WAYS
def test_what_those_lack(tmp_path, flags):
    models = handmade() + [with_everything_optional(model) for model in handmade()]
    assert_equal_after_round_trip(tmp_path, write_all(tmp_path, models), *flags)


def test_types_of_a_later_onnx(tmp_path):
    model = affine()
    model.graph.initializer.add(name="r", data_type=77, dims=[3], raw_data=b"ab")
    model.graph.initializer.add(name="t", data_type=77, dims=[3], int32_data=[1] * 2000)
    model.graph.value_info.add(name="p").type.tensor_type.elem_type = 77
    model.graph.value_info.add(name="r").type.MergeFromString(field(30, b"kind"))
    model.graph.node[0].attribute.add(name="a").MergeFromString(field(20, 55) + field(40, 1))
    assert_equal_after_round_trip(tmp_path, write_all(tmp_path, [model]))


def test_attributes_without_kind_or_value(tmp_path):
    model = parse("g (float[1] x) => (float[1] y) { y = Foo <a = 1, b = [2.0]> (x) }", ir=1)
    del model.opset_import[:]
    attributes = model.graph.node[0].attribute
    for attribute in attributes:
        attribute.ClearField("type")
    attributes.add(name="zero", type=AttributeProto.INT)
    attributes.add(name="bare")
    assert_equal_after_round_trip(tmp_path, write_all(tmp_path, [model]))


def test_free_text_may_hold_a_nul(tmp_path):
    model = affine()
    model.doc_string = model.metadata_props.add(key="k").value = "a\0b"
    assert_equal_after_round_trip(tmp_path, write_all(tmp_path, [model]))


def test_encodings_that_python_does_not_write(tmp_path):
    floats = np.array([1, 2, 3], np.float32).tobytes()
    unpacked_floats = varint(4 * 8 + 5) + floats[:4]
    tensors = [
        field(8, b"f") + unpacked_floats + field(2, 1) + field(4, floats[4:]) + field(1, b"\3"),
        field(7, 300) + field(1, 2) + field(7, 1) + field(2, TensorProto.INT64) + field(8, b"i"),
    ]
    ints = field(20, AttributeProto.INTS) + field(8, b"\1\2") + field(8, 3) + field(1, b"ints")
    packed = field(1, b"floats") + field(7, floats) + field(20, AttributeProto.FLOATS)
    node = field(7, b"") + field(6, b"doc") + field(5, ints) + field(5, packed) + field(4, b"Foo")
    more_graph = field(1, node) + b"".join(field(5, tensor) for tensor in tensors)
    content = field(7, more_graph) + affine().SerializeToString()
    assert_equal_after_round_trip(tmp_path, write_all(tmp_path, [content]))


def test_a_weight_stored_twice_is_kept_once(tmp_path):
    model = affine()
    model.graph.initializer.append(model.graph.initializer[0])
    (result,) = convert_all(tmp_path, write_all(tmp_path, [model]), ".onnx")
    assert onnx.load(result) == affine()


def test_weights_stay_in_the_file(tmp_path):
    model = affine()
    for name in ("FLOAT", "DOUBLE", "INT16"):
        dtype = TensorProto.DataType.Value(name)
        model.graph.initializer.append(onnx.helper.make_tensor(name, dtype, [2], [1, -3]))
    assert driver("describe_initializers", *write_all(tmp_path, [model])).stdout.splitlines() == [
        "w float[32,32] mapped, ends in 1023",
        "b float[32] mapped, ends in 31",
        "FLOAT float[2] mapped, ends in -3",
        "DOUBLE double[2] mapped, ends in -3",
        "INT16 int16[2] copied, ends in -3",
    ]


def test_an_implied_kind_does_not_depend_on_the_order_of_fields(tmp_path):
    attribute = field(1, b"a") + field(8, 2) + field(3, 1)
    node = field(4, b"Foo") + field(5, attribute)
    (source,) = write_all(tmp_path, [affine().SerializeToString() + field(7, field(1, node))])
    (text,) = convert_all(tmp_path, [source], ".onnxtxt")
    assert "Foo <a: int = 1>" in text.read_text()
