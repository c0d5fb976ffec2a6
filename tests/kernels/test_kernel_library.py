"""The library in a plain session, on models that no build wrote."""

import re
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from onnx import TensorProto, helper, numpy_helper
from support import driver, execute, hone, normal, save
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
for op in ("ByteConv1", "WordConv1", "FloatConv1"):
    INPUTS[op] = ["x", "weights", "scales", "bias", "result_scale", "result_shift", "gains"]
    INPUTS[op] += ["means", "residual", "gate"]
INPUTS["Pool1"] = ["x"]
FED = {"x", "residual", "gate", *INPUTS["Attention1"]}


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


def conv(op="ByteConv1", **changes):
    usual = {"x": normal(1, 3, 3, 4), "weights": CODES, "scales": ONES[:5], "kernel_shape": [1, 2]}
    return one_node(op, **usual | changes)


def float_conv(**changes):
    return conv(
        "FloatConv1", **{"weights": normal(4, 4), "scales": None, "kernel_shape": [1, 1]} | changes
    )


def pool(**changes):
    return one_node("Pool1", **{"x": normal(1, 3, 3, 4), "kernel_shape": [2, 2]} | changes)


BAD = [
    (conv(weights=np.tile(np.int8([90, -90]), (5, 4))), "weights has a norm above 170"),
    (conv(weights=CODES.ravel()), "must be a matrix"),
    (conv(kernel_shape=[1, 3]), "do not suit 'kernel_shape'"),
    (conv(kernel_shape=None), "needs 'kernel_shape'"),
    (conv(strides=[1]), "'strides' needs 2 numbers"),
    (conv(strides=[1, 0]), "cannot hold 0"),
    (conv(pads=[0, 0, 0, 70000]), "cannot hold 70000"),
    (conv(pads=[0, 0, 0, 1], auto_pad="SAME_UPPER"), "'pads' or 'auto_pad'"),
    (conv(group=5), "'group' cannot be 5"),
    (conv(scales=None), "go with integer weights"),
    (conv(winograd=1), "window of 3 by 3"),
    (conv(squeeze=1), "window of one pixel"),
    (conv(channels_first=1), "over a few channels"),
    (conv(result_scale=ONES[:5]), "'result_shift' go together"),
    (conv(gains=ONES[:4]), "axis 0 of 'gains'"),
    (conv(means=ONES[:4]), "only with 'winograd'"),
    (conv(x=normal(1, 3, 3, 5)), "must have 4 channels"),
    (conv(x=normal(3, 3, 4)), "has 3 axes, which do not suit"),
    (conv(x=normal(1, 3, 1, 4)), "too small for a window of 2"),
    (conv(residual=normal(1, 3, 3, 5)), "must have the shape of the result"),
    (float_conv(group=3), "and 'group'"),
    (float_conv(group=0), "'group' cannot be 0"),
    (float_conv(gains=ONES[:4]), "takes 'gains'"),
    (float_conv(gate=normal(1, 3, 3, 4)), "axis 1 of 'gate'"),
    (pool(pads=[2, 0, 0, 0]), "smaller than 'kernel_shape'"),
    (pool(dilations=[2, 1]), "no 'dilations'"),
    (pool(ceil_mode=1, count_include_pad=1), "'ceil_mode' or"),
    (pool(mode="median"), "no mode 'median'"),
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


@pytest.mark.parametrize(
    ("op", "dtype"), [("ByteConv1", np.int8), ("WordConv1", np.int16), ("FloatConv1", np.float32)]
)
def test_a_stored_convolution_of_version_1_means_what_it_meant(op, dtype):
    x = np.float32([[[[127, -3, 0, 5], [1, 1, 2, -9]]]])
    scales = None if dtype is np.float32 else ONES[:5]
    ending = {"bias": ONES[:5], "result_scale": 2 * ONES[:5], "result_shift": -ONES[:5]}
    ending |= {"residual": ONES[None, None, None, :5], "activation": "relu", "residual_first": 1}
    model, feed = conv(op, x=x, weights=CODES.astype(dtype), scales=scales, **ending)
    (y,) = kernel_session(model).run(None, feed)
    np.testing.assert_allclose(y, [[[[-1, -1, -1, 935, 2919]]]], rtol=1e-3)


def test_concurrent_runs_do_not_disturb_each_other():
    codes = np.random.default_rng(0).integers(-30, 30, (512, 256), np.int8)
    large = normal(2, 100, 64)
    for model, feed in (
        linear(x=normal(50, 256), codes=codes, scales=normal(512), input_width=256, widths=[512]),
        attention(query=large, key=large, value=large),
        conv(x=normal(1, 7, 8, 128), weights=codes, scales=normal(512)),
        float_conv(x=normal(1, 9, 9, 64), weights=normal(99, 576), kernel_shape=[3, 3], winograd=1),
    ):
        feeds = [{name: x * (i + 1) for name, x in feed.items()} for i in range(40)]
        alone, shared = kernel_session(model), kernel_session(model, threads=2)
        with ThreadPoolExecutor(4) as pool:
            results = pool.map(shared.run, [None] * len(feeds), feeds)
        for one, result in zip(feeds, results, strict=True):
            assert np.array_equal(result[0], alone.run(None, one)[0])


def test_the_variants_are_those_that_the_system_says_the_processor_runs():
    needs = {
        "avx512_vnni": {"avx512bw", "avx512_vnni"},
        "avx_vnni": {"avx_vnni"},
        "avx2": {"avx2", "fma"},
        "i8mm": {"asimddp", "i8mm"},
        "sdot": {"asimddp"},
        "portable": set(),
    }
    features = {*Path("/proc/cpuinfo").read_text().split()}
    assert driver("variants").stdout.split() == [v for v in needs if needs[v] <= features]


def test_the_environment_may_name_the_variant(monkeypatch):
    model, feed = linear()
    fastest = kernel_session(model).run(None, feed)[0]
    monkeypatch.setenv("HONE_KERNELS", "portable")
    np.testing.assert_allclose(kernel_session(model).run(None, feed)[0], fastest, rtol=1e-5)
    monkeypatch.setenv("HONE_KERNELS", "abacus")
    with pytest.raises(Exception, match="'abacus', which this processor does not run"):
        kernel_session(model)


@pytest.mark.posix("ELF")
def test_it_needs_only_libc_and_exports_two_functions():
    assert re.findall(r"NEEDED.*\[(.*)\]", execute("readelf", "-d", LIBRARY).stdout) == [
        "libc.so.6"
    ]
    exported = execute("nm", "-D", "-j", "--defined-only", LIBRARY).stdout.split()
    assert {*exported} == {"RegisterCustomOps", "hone_kernels_version"}
