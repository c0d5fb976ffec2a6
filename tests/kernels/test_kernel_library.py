"""The library in a plain session, on models that no build wrote."""

import re
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from onnx import TensorProto, helper, numpy_helper
from support import execute, hone, normal, save
from support.kernels import LIBRARY, kernel_session

CODES = np.arange(-20, 20, dtype=np.int8).reshape(5, 8)
ONES = np.ones(8, np.float32)
INPUTS = {
    "Linear1": [
        "x",
        "codes",
        "scales",
        "zero_points",
        "bias",
        "residual",
        "norm_scale",
        "norm_shift",
        "gains",
        "offsets",
        "float_inputs",
        "float_weights",
    ],
    "Attention1": ["query", "key", "value", "mask", "past_key", "past_value"],
}
INPUTS["BlockLinear1"] = INPUTS["Linear1"]
FED = {"x", "residual", *INPUTS["Attention1"]}


def one_node(op, outputs=1, version=1, fed=FED, **given):
    """Arrays are its inputs, None omits, and the rest are attributes. Returns the feed too."""
    arrays = {name: value for name, value in given.items() if isinstance(value, np.ndarray)}
    attributes = {n: v for n, v in given.items() if n not in arrays and v is not None}
    names = [name if name in arrays else "" for name in INPUTS[op]]
    results = [f"y{i}" for i in range(outputs)]
    feed = {name: array for name, array in arrays.items() if name in fed}
    graph = helper.make_graph(
        [
            helper.make_node(
                op, names, results, "layer", domain="hone", version=version, **attributes
            )
        ],
        "g",
        [
            helper.make_tensor_value_info(n, helper.np_dtype_to_tensor_dtype(a.dtype), None)
            for n, a in feed.items()
        ],
        [helper.make_tensor_value_info(name, TensorProto.FLOAT, None) for name in results],
        [numpy_helper.from_array(a, name) for name, a in arrays.items() if name not in fed],
    )
    opsets = [helper.make_opsetid("", 18), helper.make_opsetid("hone", version)]
    return helper.make_model(graph, ir_version=8, opset_imports=opsets), feed


def linear(op="Linear1", **changes):
    usual = {"x": normal(3, 8), "codes": CODES, "scales": ONES[:5], "input_width": 8, "widths": [5]}
    return one_node(op, **usual | changes)


def blocks(**changes):
    usual = {"codes": np.zeros((5, 1, 16), np.uint8), "zero_points": np.zeros((5, 1), np.uint8)}
    return linear("BlockLinear1", **usual | {"scales": normal(5, 1)} | changes)


def attention(**changes):
    usual = {"query": normal(2, 3, 8), "key": normal(2, 5, 8), "value": normal(2, 5, 8), "heads": 2}
    return one_node("Attention1", **usual | changes)


def cached(**changes):
    past = normal(2, 2, 1, 4)
    return attention(**{"past_key": past, "past_value": past, "outputs": 3} | changes)


BAD = [
    (linear(codes=CODES + 100), "'layer': two neighbouring weights add up to more than 128"),
    (linear(codes=np.tile(np.int8([90, -90]), (5, 4))), "norm above 170"),
    (linear(codes=CODES[:4]), "axis 0 of 'codes' has size 4, and needs 5"),
    (linear(codes=CODES.ravel()), "'codes' has 1 axes"),
    (linear(codes=CODES.view(np.uint8)), "Type Error"),
    (linear(fed={"x", "codes"}), "'codes' must be a constant"),
    (linear(scales=ONES), "axis 0 of 'scales'"),
    (linear(bias=ONES[:0]), "axis 0 of 'bias'"),
    (linear(input_width=None), "needs the attributes"),
    (linear(input_width=-8), "'input_width' is -8"),
    (linear(widths=[1, 1, 1, 2]), "more than 3"),
    (linear(widths=[6, -1]), "cannot hold -1"),
    (linear(widths=[2, 3]), "has 1 outputs"),
    (linear(widths=[2, 3], gated=1), "two equal widths"),
    (linear(widths=[2, 3], outputs=2, residual=normal(3, 2)), "takes a residual"),
    (linear(widths=[2, 3], outputs=2, activation="relu"), "takes an activation"),
    (linear(outputs=2), "has 2 outputs"),
    (linear(run=8), "'run' must be 16 or 32"),
    (linear(zero_point=0), "from 1 to 254"),
    (linear(activation="mish"), "no activation 'mish'"),
    (linear(norm="layer"), "go together"),
    (linear(norm="rms", norm_scale=ONES, norm_shift=ONES), "only a layer norm"),
    (linear(offsets=ONES), "need 'gains'"),
    (linear(float_inputs=np.array([8]), float_weights=normal(1, 5)), "float input 8"),
    (linear(float_inputs=np.zeros(17, np.int64), float_weights=normal(17, 5)), "at most 16"),
    (linear(x=normal(3, 7)), "last axis of 'x'"),
    (linear(x=np.array(1, np.float32)), "last axis of 'x'"),
    (linear(residual=normal(1, 5)), "shape of the result"),
    (linear(version=2), "of version 2, and this library knows 1"),
    (blocks(scales=ONES[:5]), "'scales' has 1 axes"),
    (blocks(zero_points=np.zeros((4, 1), np.uint8)), "axis 0 of 'zero_points'"),
    (attention(heads=None), "above 0"),
    (attention(heads=4, shared_heads=3), "multiple"),
    (attention(heads=3), "does not hold 3 heads"),
    (attention(query=normal(3, 8)), "cannot have 2 axes"),
    (attention(key=normal(1, 5, 8)), "batches of 2, 1 and 2"),
    (attention(key=normal(2, 5, 6)), "but a key 3"),
    (attention(value=normal(2, 2, 4, 4)), "5 keys, but 4 values"),
    (attention(value=normal(2, 5, 514)), "size 257"),
    (attention(mask=normal(3, 4)), "axis 1 of 'mask' has size 4"),
    (attention(mask=normal(1, 1, 1, 1, 5)), "cannot have 5 axes"),
    (cached(outputs=1), "three outputs"),
    (cached(past_value=normal(2, 2, 2, 4)), "axis 2 of 'past_value'"),
    (cached(past_key=normal(2, 8)), "'past_key' has 2 axes"),
]


@pytest.mark.parametrize(("case", "message"), BAD, ids=[message for _, message in BAD])
def test_a_bad_node_is_an_error(tmp_path, case, message):
    model, feed = case
    with pytest.raises(Exception, match=re.escape(message)):
        kernel_session(model).run(None, feed)
    # Again in hone's own copy, which a sanitizer may watch.
    np.savez(tmp_path / "x.npz", **feed)
    for value in model.graph.input:
        dims = feed[value.name].shape
        value.type.CopyFrom(helper.make_tensor_type_proto(value.type.tensor_type.elem_type, dims))
    done = hone("run", save(model, tmp_path / "m.onnx"), status=2)
    assert message in done.stderr


def test_a_stored_model_of_version_1_means_what_it_meant():
    x = np.float32([[127, -3, 0, 5, 1, 1, 2, -9]])
    model, feed = linear(x=x, bias=ONES[:5], residual=ONES[None, :5], activation="relu")
    (y,) = kernel_session(model).run(None, feed)
    assert y.tolist() == [[1, 1, 1, 468, 1460]]
    assert np.array_equal(y, np.maximum(x @ CODES.T + 1, 0) + 1)


def test_concurrent_runs_do_not_disturb_each_other():
    codes = np.random.default_rng(0).integers(-30, 30, (512, 256), np.int8)
    large = normal(2, 100, 64)
    for model, feed in (
        linear(x=normal(50, 256), codes=codes, scales=normal(512), input_width=256, widths=[512]),
        attention(query=large, key=large, value=large),
    ):
        feeds = [{name: x * (i + 1) for name, x in feed.items()} for i in range(40)]
        alone, shared = kernel_session(model), kernel_session(model, threads=2)
        with ThreadPoolExecutor(4) as pool:
            results = pool.map(shared.run, [None] * len(feeds), feeds)
        for one, result in zip(feeds, results, strict=True):
            assert np.array_equal(result[0], alone.run(None, one)[0])


def test_the_environment_may_name_the_variant(monkeypatch):
    model, feed = linear()
    fastest = kernel_session(model).run(None, feed)[0]
    monkeypatch.setenv("HONE_KERNELS", "portable")
    np.testing.assert_allclose(kernel_session(model).run(None, feed)[0], fastest, rtol=1e-5)
    monkeypatch.setenv("HONE_KERNELS", "abacus")
    with pytest.raises(Exception, match="'abacus', which this processor does not run"):
        kernel_session(model)


def test_it_needs_only_libc_and_exports_two_functions():
    assert re.findall(r"NEEDED.*\[(.*)\]", execute("readelf", "-d", LIBRARY).stdout) == [
        "libc.so.6"
    ]
    exported = execute("nm", "-D", "-j", "--defined-only", LIBRARY).stdout.split()
    assert {*exported} == {"RegisterCustomOps", "hone_kernels_version"}
