"""The text syntax, both ways, against onnx.parser and onnx.printer."""

import numpy as np
import onnx
import pytest
from onnx import TensorProto, numpy_helper
from support import copy_of, onnx_cases
from support.format_models import (
    affine,
    all_data_types,
    convert,
    convert_all,
    handmade,
    messages,
    scopes_and_functions,
    write_all,
)

HEADER = '<ir_version: 9, opset_import: ["" : 17]>\n'


def essence(model):
    """Without what the text syntax does not tell: how data are stored, and unused fields."""
    for message in list(messages(model)):
        if isinstance(message, TensorProto) and message.data_type != TensorProto.STRING:
            message.CopyFrom(numpy_helper.from_array(numpy_helper.to_array(message), message.name))
        if isinstance(message, onnx.AttributeProto) and message.HasField("t"):
            message.t.name = ""
        for descriptor, value in message.ListFields():
            if (
                value == ""
                or descriptor.name == "doc_string"
                or (descriptor.name, value) == ("model_version", 0)
            ):
                message.ClearField(descriptor.name)
    return model


@pytest.fixture(scope="module")
def samples():
    """One test model for each set of operators and attribute names."""
    chosen = {}
    for case in onnx_cases.cases():
        if case.path.stat().st_size < 8000:
            model = case.model()
            parts = {(n.op_type, *(a.name for a in n.attribute)) for n in model.graph.node}
            chosen.setdefault(frozenset(parts), model)
    assert len(chosen) > 300
    return list(chosen.values())


def test_python_reads_what_hone_prints(tmp_path, samples):
    models = [*samples, all_data_types(), scopes_and_functions()]
    texts = convert_all(tmp_path, write_all(tmp_path, models), ".onnxtxt")
    for model, text in zip(models, texts, strict=True):
        parsed = onnx.parser.parse_model(text.read_text(encoding="utf-8"))
        assert essence(parsed) == essence(copy_of(model)), text


def test_hone_reads_what_python_prints(tmp_path, samples):
    texts = [onnx.printer.to_text(model) for model in [*samples, scopes_and_functions()]]
    texts = [text for text in texts if "..." not in text]  # Python's mark for data it cannot print
    results = convert_all(tmp_path, write_all(tmp_path, texts, ".txt"), ".onnx")
    for text, result in zip(texts, results, strict=True):
        assert essence(onnx.load(result)) == essence(onnx.parser.parse_model(text)), text


def test_hone_reads_what_it_prints(tmp_path):
    texts = convert_all(tmp_path, write_all(tmp_path, handmade()), ".onnxtxt")
    results = [onnx.load(path) for path in convert_all(tmp_path, texts, ".onnx")]
    assert results[-1].doc_string == "two\nlines"
    assert results[-1].functions[0].doc_string == "d"
    assert [essence(model) for model in results] == [essence(model) for model in handmade()]


def test_text_as_people_write_and_save_it(tmp_path):
    text = f"""# A comment, with "quotes" and é.
        {HEADER}
        g (float[2] x, float[2] w = {{1, -2.5e-1}}) => (y, seq) # another
        {{
            [] a = Constant <value = int64[1] named = {{3}}> ()
            y, , seq = com.example.Op (x, , w,) <i = -1, f = 1., g: float = 2, s = ["a\\"b"]>
        }}"""
    expected = essence(onnx.parser.parse_model(text.replace("seq", "z")))
    expected.graph.node[1].output[2] = expected.graph.output[1].name = "seq"
    saved = [text.replace("\n", "\r\n").encode(way) for way in ("utf-8", "utf-8-sig", "utf-16")]
    for result in convert_all(tmp_path, write_all(tmp_path, saved), ".onnx"):
        assert essence(onnx.load(result)) == expected


def test_real_numbers_keep_their_bits(tmp_path):
    model, random = affine(), np.random.default_rng(0)
    for dtype in (np.float32, np.float64):
        limits = np.finfo(dtype)
        edges = [-0.0, np.inf, -np.inf, np.nan, -np.nan, limits.max, limits.smallest_subnormal]
        drawn = np.frombuffer(random.bytes(16000), dtype)
        values = np.concatenate([np.array(edges, dtype), drawn[~np.isnan(drawn)]])
        model.graph.initializer.append(numpy_helper.from_array(values, dtype.__name__))
    (text,) = convert_all(tmp_path, write_all(tmp_path, [model]), ".onnxtxt")
    (result,) = convert_all(tmp_path, [text], ".onnx")
    assert onnx.load(result).graph.initializer == model.graph.initializer
    assert essence(onnx.parser.parse_model(text.read_text())) == essence(model)


def test_half_precision_as_bits_or_as_values(tmp_path):
    text = HEADER + "g () => (h) <float16[3] h = {15360, 1.5, -inf}> {}"
    (result,) = convert_all(tmp_path, write_all(tmp_path, [text]), ".onnx")
    values = numpy_helper.to_array(onnx.load(result).graph.initializer[0])
    assert values.tolist() == [1, 1.5, -np.inf]


def test_names_cannot_drive_a_terminal(tmp_path):
    model = affine()
    model.graph.node[0].name = name = "a\x1b[2J\n\x9b\u202e模"
    model.graph.input[0].type.tensor_type.shape.dim[0].dim_param = name
    (text,) = convert_all(tmp_path, write_all(tmp_path, [model]), ".onnxtxt")
    assert text.read_text(encoding="utf-8").count(r'"a\x1B[2J\x0A\xC2\x9B\xE2\x80\xAE模"') == 2
    (result,) = convert_all(tmp_path, [text], ".onnx")
    assert essence(onnx.load(result)) == essence(model)


def test_what_has_no_text_is_not_saved_as_text(tmp_path):
    model = affine()
    model.graph.initializer.add(name="later", data_type=77, raw_data=b"a")
    target = tmp_path / "out.onnxtxt"
    (answer,) = convert(tmp_path, [(write_all(tmp_path, [model])[0], target)])
    assert "no form" in answer
    assert not target.exists()


MISTAKES = {
    "g (flaot x) => (x) {}": "line 2, column 4: expected a type",
    "g (x) => (y) {\n y = Neg (z) }": "line 3, column 11: 'z', an input of the Neg node",
    "g (x) => (x) {\n  x = Neg (x) }": "line 3, column 3: 'x' is defined twice",
    "g (x) => (y) { y = Neg (x)": "column 27: expected a node or '}', but the text ends",
    "g (x) => (y) { y = Neg (x y) }": "column 27: expected ',' or ')', but found 'y'",
    'g ("é", "x) => (y) {}': "column 9: this string has no closing quote",
    "g () => (w) <int8[1] w = {128}> {}": "column 27: this number does not fit",
    "g () => (w) <float w = {1e39}> {}": "too large for a float",
    "g () => (w) <float[3] w = {1, 2}> {}": "holds 2 values and its shape needs 3",
    "g () => (w) <float[1000000000000] w = {1}> {}": "holds 1 values",
    "g () => (w) <float[N] w = {1}> {}": "fixed shape",
    "g (x) => (y) { y = Op <a = []> (x) }": "needs its kind",
    "g (x) => (y) { y = Op <a = [1, 2.5]> (x) }": "expected an integer",
    "g (x) => (y) { y = Op <a = 1, a = 2> (x) }": "column 31: the Op node that makes 'y' has",
    "g (" + "seq(" * 5000: "nested more than 64 deep",
    "g () => () { = If <a = " * 5000: "nested more than 64 deep",
}


def test_mistakes_are_located(tmp_path):
    sources = write_all(tmp_path, [HEADER + text for text in MISTAKES])
    answers = convert(tmp_path, [(source, tmp_path / "out.onnx") for source in sources])
    for answer, expected in zip(answers, MISTAKES.values(), strict=True):
        assert expected in answer
