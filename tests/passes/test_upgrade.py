"""Raising the opset keeps a model valid and its results the same, or says why it cannot."""

import numpy as np
import onnx
import pytest
from onnx.reference import ReferenceEvaluator
from onnxruntime.capi.onnxruntime_pybind11_state import NotImplemented as NoKernel
from support import nodes, normal, parse, session
from support.editing import assert_same, assert_stands_in, edit, edit_all, random_inputs
from support.onnx_cases import cases

NEWEST = onnx.defs.onnx_opset_version()
RUNNABLE = 25  # by every supported ONNX Runtime
RANDOM = ("Random", "Bernoulli", "Multinomial")


def opset_of(model):
    return next((o.version for o in model.opset_import if o.domain in ("", "ai.onnx")), 0)


def graph(body, x="float[N,3,4,5]", y="float[?,?,?,?]", stored=""):
    return f"g ({x} x) => ({y} y) {f'<{stored}>' if stored else ''} {{ {body} }}"


def scales(*values):
    return f"float[4] s = {{1, 1, {values[0]}, {values[1]}}}"


MATRIX = {"x": "float[N,4]", "y": "float[?,?]"}
STATISTICS = "float[3] s = {1, 2, 3}, float[3] b = {0, 1, -1}"
COMPUTED_SCALES = "z = Sub (s, s) t = Add (s, z) "
BOXES = "float[1,4] r = {0.5, 1, 3, 3.5}, int64[1] i = {0}"
REDUCTIONS = "L1 L2 LogSum LogSumExp Max Mean Min Prod Sum SumSquare"

ADAPTED = {
    "clip": (7, graph("y = Clip <min = -0.5, max = 0.25> (x)")),
    "clip from above": (7, graph("y = Clip <max = 0.25> (x)")),
    "clip float16": (7, graph("y = Clip <min = 0.0> (x)", "float16[4]", "float16[4]")),
    "pad": (7, graph("y = Pad <pads = [0, 0, 1, 2, 0, 0, 2, 1], value = 1.5> (x)")),
    "pad reflect": (7, graph('y = Pad <pads = [0, 1, 0, 2], mode = "reflect"> (x)', **MATRIX)),
    "slice": (7, graph("y = Slice <starts = [1, -3], ends = [9, -1], axes = [1, 3]> (x)")),
    "slice first axes": (7, graph("y = Slice <starts = [1], ends = [2]> (x)")),
    "top k": (7, graph("y, i = TopK <k = 2, axis = 2> (x)")),
    "dropout": (7, graph("y, mask = Dropout <ratio = 0.3> (x)")),
    "split": (7, graph("z, y = Split <axis = 1, split = [1, 2]> (x)")),
    "split evenly": (7, graph("z, y = Split <axis = 2> (x)")),
    "squeeze": (7, graph("u = Unsqueeze <axes = [0, 2]> (x) y = Squeeze <axes = [0, 2]> (u)")),
    "squeeze all": (7, graph("y = Squeeze (x)", "float[2,1,3]", "float[2,3]")),
    "reduce all": (7, graph("y = ReduceMean (x)")),
    **{
        f"reduce {kind}": (7, graph(f"a = Abs (x) y = Reduce{kind} <axes = [1, 3]> (a)"))
        for kind in REDUCTIONS.split()
    },
    **{
        f"{op} {axis}": (11, graph(f"y = {op} {axis} (x)"))
        for op in ("Softmax", "LogSoftmax", "Hardmax")
        for axis in ("", "<axis = 0>", "<axis = -2>", "<axis = 3>")
    },
    "softmax before ones": (7, graph("y = Softmax (x)", "float[N,5,1,1]")),
    "softmax after ones": (7, graph("y = Softmax (x)", "float[N,1,5,1]")),
    "upsample": (7, graph("y = Upsample <scales = [1.0, 1.0, 1.5, 2.7]> (x)")),
    "upsample linear": (9, graph('y = Upsample <mode = "linear"> (x, s)', stored=scales(2, 1.5))),
    "upsample computed": (9, graph(COMPUTED_SCALES + "y = Upsample (x, t)", stored=scales(2, 3))),
    "resize down": (10, graph("y = Resize (x, s)", stored=scales(0.8, 0.7))),
    "resize both ways": (10, graph("y = Resize (x, s)", stored=scales(1.7, 0.7))),
    "resize computed": (10, graph(COMPUTED_SCALES + "y = Resize (x, t)", stored=scales(0.8, 2.5))),
    "resize linear": (10, graph('y = Resize <mode = "linear"> (x, s)', stored=scales(0.6, 1.7))),
    "resize as tensorflow": (
        11,
        graph(
            'y = Resize <coordinate_transformation_mode = "tf_half_pixel_for_nn", '
            'nearest_mode = "floor"> (x, none, none, size)',
            "float[1,3,4,5]",
            stored="float[0] none = {}, int64[4] size = {1, 3, 7, 3}",
        ),
    ),
    "scatter": (
        9,
        graph(
            "y = Scatter <axis = 1> (x, i, u)",
            **MATRIX,
            stored="int64[1,2] i = {3, 0}, float[1,2] u = {7, 8}",
        ),
    ),
    "batchnorm": (
        7,
        graph("y = BatchNormalization <spatial = 1> (x, s, b, b, s)", stored=STATISTICS),
    ),
    "batchnorm per position": (
        7,
        graph(
            "y = BatchNormalization <spatial = 0> (x, s, b, b, s)",
            "float[N,2,2]",
            "float[N,2,2]",
            "float[2,2] s = {1, 2, 3, 4}, float[2,2] b = {0, 1, -1, 2}",
        ),
    ),
    "batchnorm training": (
        9,
        graph("y, m, v, m2, v2 = BatchNormalization (x, s, b, b, s)", stored=STATISTICS),
    ),
    "roi align": (10, graph("y = RoiAlign <output_height = 2> (x, r, i)", stored=BOXES)),
    "grid sample": (16, graph('y = GridSample <mode = "bilinear"> (x, x)', "float[N,3,4,2]")),
    "grid sample cubic": (16, graph('y = GridSample <mode = "bicubic"> (x, x)', "float[N,3,4,2]")),
    "dft": (17, graph("y = DFT (x)", "float[N,4,8,2]")),
    "dft axis": (17, graph("y = DFT <axis = 2> (x)", "float[N,4,8,1]")),
    "layer norm before its time": (
        12,
        graph("y = LayerNormalization (x, s, b)", "float[N,3]", "float[N,3]", STATISTICS),
    ),
    "scan": (
        8,
        """g (float[N,2] start, float[N,4,2] x) => (float[N,2] total, float[N,4,2] y) {
            total, y = Scan <num_scan_inputs = 1, directions = [1], body =
                step (float[2] sum, float[2] next) => (float[2] more, float[2] out) {
                    more = Add (sum, next)
                    out = Clip <min = 0.0> (more)
                }> ("", start, x)
        }""",
    ),
    "subgraph": (
        9,
        """g (float[N,3,4] x, bool c) => (float[N,3,4] y) {
            y = If <then_branch = a () => (float[N,3,4] p) { p = Softmax (x) },
                    else_branch = b () => (float[N,3,4] q) { q = Clip <min = 0.0> (x) }> (c)
        }""",
    ),
}


def targets(opset):
    return [target for target in (9, 10, 11, 13, 14, 18, 21) if target > opset]


@pytest.mark.parametrize("name", ADAPTED)
def test_adapted_nodes_give_the_same_results(name, tmp_path):
    opset, text = ADAPTED[name]
    model = parse(text, opset, ir=7)
    wanted = [t for t in targets(opset) if t >= 17 or "LayerNormalization" not in text]
    *results, newest = edit_all(tmp_path, [("upgrade", model, t) for t in [*wanted, NEWEST]])
    for target, edited in zip(wanted, results, strict=True):
        assert_stands_in(edited, model)
        assert opset_of(edited.model) == target
    onnx.checker.check_model(newest.model, full_check=True)


def runs_on_this_runtime(model, feeds):
    try:
        return session(model).run(None, feeds)
    except Exception:  # the runtime has many classes for what it does not support
        return None


def test_onnx_test_models_keep_their_results(tmp_path):
    chosen = []
    for case in cases():
        model = case.model() if case.kind != "light" else None
        if model and 0 < opset_of(model) < NEWEST:
            opset = opset_of(model)
            later = range(opset + 1, RUNNABLE + 1)
            # Each also goes to one opset of those between, so that all are tried somewhere.
            for target in {NEWEST, later[len(chosen) % len(later)] if later else NEWEST}:
                chosen.append((case, model, target))
    results = edit_all(tmp_path, [("upgrade", case.path, target) for case, _, target in chosen])
    compared, lagging, refused = 0, 0, set()
    for (case, model, target), edited in zip(chosen, results, strict=True):
        label = f"{case.name} at opset {target}"
        if not edited.model:
            refused.add(edited.error.rpartition(": ")[2])
            continue
        onnx.checker.check_model(edited.model, full_check=True)
        if target > RUNNABLE or any(n.op_type.startswith(RANDOM) for n in nodes(model.graph)):
            continue
        feeds = case.inputs()
        expected = runs_on_this_runtime(model, feeds) if "training" not in case.name else None
        if expected is None:
            continue
        try:
            actual = session(edited.model).run(None, feeds)
        except NoKernel:  # the runtime lags behind the standard for some operators and types
            lagging += 1
            continue
        assert_same(actual, expected, label, max(case.rtol, 2e-3), max(case.atol, 1e-6))
        compared += 1
    assert compared > 500 and lagging < compared / 50
    assert not refused, refused


def upgraded_result(tmp_path, model, feeds, opset=21):
    edited = edit(tmp_path, "upgrade", model, opset)
    assert edited.model, edited.error
    onnx.checker.check_model(edited.model, full_check=True)
    return session(edited.model).run(None, feeds)[0]


X = normal(2, 3, 4, 3)
B = np.float32([1, 2, 3])
BEFORE_SEVEN = {
    "y = Add <broadcast = 1, axis = 1> (x, b)": X + B[:, None, None],
    "y = Mul <broadcast = 1> (x, b)": X * B,
    "y = PRelu (x, b)": np.where(X < 0, X * B[:, None, None], X),
    "y = Relu <consumed_inputs = [0]> (x)": np.maximum(X, 0),
    "y = Selu (x)": np.float32(1.0507) * np.where(X > 0, X, np.float32(1.6732) * np.expm1(X)),
    "y = Concat (x, x)": np.concatenate([X, X], 1),
    "y = Reshape <shape = [0, 1, -1, 2]> (x)": X.reshape(2, 1, -1, 2),
    "y = Dropout <is_test = 1> (x)": X,
    "y = Upsample <height_scale = 2.0, width_scale = 3.0> (x)": X.repeat(2, 2).repeat(3, 3),
}


@pytest.mark.parametrize("body", BEFORE_SEVEN)
def test_opsets_that_onnx_runtime_no_longer_runs(body, tmp_path):
    model = parse(graph(body, "float[2,3,4,3]"), opset=3, ir=4, b=B)
    assert_same(upgraded_result(tmp_path, model, {"x": X}), BEFORE_SEVEN[body])


@pytest.mark.parametrize("channels", ["6", "C"])
def test_group_parameters_become_per_channel(channels, tmp_path):
    text = graph("y = GroupNormalization <num_groups = 3> (x, b, b)", f"float[2,{channels},2,2]")
    x = normal(2, 6, 2, 2)
    groups = x.reshape(2, 3, -1)
    unit = (groups - groups.mean(2, keepdims=True)) / np.sqrt(groups.var(2, keepdims=True) + 1e-5)
    expected = (unit * B[:, None] + B[:, None]).reshape(x.shape).astype(np.float32)
    assert_same(upgraded_result(tmp_path, parse(text, 18, b=B), {"x": x}), expected, atol=1e-5)


def test_hamming_window_keeps_its_coefficients(tmp_path):
    model = parse("g () => (float[8] y) <int64 n = {8}> { y = HammingWindow (n) }", 17)
    edited = edit(tmp_path, "upgrade", model, NEWEST)
    assert_same(ReferenceEvaluator(edited.model).run(None, {}), session(model).run(None, {}))


def test_softmax_of_an_empty_tensor_keeps_its_shape(tmp_path):
    model = parse(graph("y = Softmax (x)", "float[2,3,N,5]"), 11)
    assert_stands_in(edit(tmp_path, "upgrade", model, 14), model, random_inputs(model, N=0))


@pytest.mark.parametrize("name", ["Softmax <axis = 3>", "softmax before ones", "upsample computed"])
def test_no_nodes_are_added_where_none_are_needed(name, tmp_path):
    model = parse(ADAPTED[name][1], ADAPTED[name][0])
    assert len(edit(tmp_path, "upgrade", model, 21).model.graph.node) == len(model.graph.node)


def test_ir_version_rises_only_as_far_as_needed(tmp_path):
    text = "g (float[3] x, float[3] b) => (float[3] y) { y = Add (x, b) }"
    jobs = [("upgrade", parse(text, 7, ir=3, b=B), target) for target in (8, 13, 21)]
    models = [edited.model for edited in edit_all(tmp_path, jobs)]
    assert [model.ir_version for model in models] == [3, 7, 10]
    assert [len(model.graph.input) for model in models] == [2, 1, 1]  # b stays a constant


def with_function(call, signature, body):
    function = f'<domain: "local", opset_import: ["" : 11]> {signature} (a) => (b) {{ {body} }}'
    return parse(graph(f"y = local.{call} (x)") + function, 11)


def test_functions_are_upgraded_in_place(tmp_path):
    model = with_function("f", "f", "s = Softmax (a) b = ReduceSum <axes = [1]> (s)")
    edited = edit(tmp_path, "upgrade", model, 18)
    assert_stands_in(edited, model)
    assert [opset_of(function) for function in edited.model.functions] == [18]


def test_a_function_that_depends_on_its_caller_is_inlined_first(tmp_path):
    model = with_function("f <over = [2]>", "f <over>", "b = ReduceSum <axes: ints = @over> (a)")
    edited = edit(tmp_path, "upgrade", model, 18)
    assert_stands_in(edited, model)
    assert not edited.model.functions


def test_what_cannot_be_kept_is_refused_by_name(tmp_path):
    tensorflow = 'coordinate_transformation_mode = "tf_half_pixel_for_nn"'
    refusals = [
        (13, 12, "y = Relu (x)", "the model is at opset 13, and hone does not lower opsets"),
        (13, NEWEST + 1, "y = Relu (x)", f"there is no opset {NEWEST + 1}"),
        (9, 13, "[scale] y = ImageScaler (x)", "node 'scale' (ImageScaler) to opset 13: hone does"),
        (9, 13, "i = Cast <to = 7> (x) y = Erf (i)", "cannot be of type int64"),
        (9, 13, "z, y = Dropout (x)", "the Dropout node that makes 'z' to opset 13: its mask"),
        (6, 13, "y = Dropout (x)", "training mode"),
        (9, 14, "z, m, v, y, w = BatchNormalization (x, b, b, b, b)", "saved mean or variance"),
        (
            9,
            11,
            "z = com.example.Op (x) w = Clip <min = 0.0> (z) y = Neg (w)",
            "'z', which is not known",
        ),
        (11, 13, f"y = Resize <{tensorflow}> (x, b, b)", "tf_half_pixel_for_nn is gone"),
        (6, 7, "y = Add <broadcast = 1, axis = 4> (x, b)", "does not fit"),
        (1, 7, "y = Pad <paddings = [0, 0, 0, 0, 0, 0, 1, 1]> (x)", "from before opset 2"),
        (23, 24, "m = ReduceMax (x) y = Attention (x, x, x, m)", "broadcast over the keys"),
    ]
    jobs = [("upgrade", parse(graph(body), old, b=B), new) for old, new, body, _ in refusals]
    for (*_, message), edited in zip(refusals, edit_all(tmp_path, jobs), strict=True):
        assert message in edited.error
