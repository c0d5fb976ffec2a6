"""What inference proves, and what it must not claim, on graphs written to show it."""

import random

import onnx
import pytest
from support import local_function, parse
from support.inference import infer_all
from support.onnx_cases import cases

X = "float[B, S, 8] x"
LOOP = "g (int64 n, float[B, 4] x) => () {{ y, all = Loop (n, , x) <body = {}> }}"


def body(lines):
    head = "b (int64 i, bool go, float[] s) => (bool on, float[] next, float[] each)"
    return f"{head} {{ on = Identity (go) {lines} }}"


def choice(condition, first, second):
    return (
        f"g (bool c, {X}) => () <bool yes = {{1}}> {{ y = If ({condition}) <"
        f"then_branch = t () => (float[] p) {{ p = {first} }}, "
        f"else_branch = e () => (float[] q) {{ q = {second} }}> }}"
    )


# A graph, and for some of its values the type, with the elements after "=" where they matter.
PROOFS = {
    "heads": (
        f"""g ({X}) => () <int64[4] split = {{0, 0, 2, -1}}, int64[2] rows = {{-1, 4}}>
        {{ h = Reshape (x, split) y = Reshape (h, rows) f = Flatten <axis = 2> (h) }}""",
        {"h": "float[B,S,2,4]", "y": "float[B*S*2,4]", "f": "float[B*S,8]"},
    ),
    "expand_as_torch_writes_it": (
        f"""g ({X}, float[1, 1, 8] t) => () <int64[2] rest = {{-1, -1}}, int64 minus = {{-1}}>
        {{ b = Shape <end = 1> (x) s = Concat <axis = 0> (b, rest) n = Shape (s)
           ones = ConstantOfShape <value = int64[1] {{1}}> (n) e = Equal (s, minus)
           w = Where (e, ones, s) a = Abs (w) y = Expand (t, a) }}""",
        {"e": "bool[3] = 0,1,1", "a": "int64[3] = B,1,1", "y": "float[B,1,8]"},
    ),
    "pad_as_torch_writes_it": (
        f"""g ({X}) => () <int64[2] p = {{1, 2}}, int64[1] four = {{4}}, int64[2] two = {{-1, 2}},
            int64[1] last = {{-1}}, int64[1] far = {{-9223372036854775807}}, int64[1] zero = {{0}}>
        {{ z = ConstantOfShape <value = int64[1] {{0}}> (four) c = Concat <axis = 0> (p, z)
           r = Reshape (c, two) s = Slice (r, last, far, zero, last) t = Transpose (s)
           pads = Reshape (t, last) y = Pad (x, pads) }}""",
        {"pads": "int64[6] = 0,0,1,0,0,2", "y": "float[B,S,11]"},
    ),
    "shifted_slices_agree": (
        f"""g ({X}) => () <int64[1] z = {{0}}, int64[1] one = {{1}}, int64[1] last = {{-1}},
            int64[1] end = {{9223372036854775807}}>
        {{ a = Slice (x, one, end, one) b = Slice (x, z, last, one)
           c = Slice (x, last, end, one) }}""",
        {"a": "float[B,max(S-1, 0),8]", "b": "float[B,max(S-1, 0),8]", "c": "float[B,min(S, 1),8]"},
    ),
    "the_last_n_of_n": (
        f"""g ({X}) => () <int64[1] one = {{1}}, int64[1] end = {{9223372036854775807}}>
        {{ n = Shape <start = 1, end = 2> (x) m = Neg (n) y = Slice (x, m, end, one) }}""",
        {"y": "float[B,S,8]"},
    ),
    "either_symbol_may_stretch": (
        "g (float[A] a, float[B] b, float[3] c) => () { y = Add (a, b) z = Add (a, c) }",
        {"y": "float[broadcast(B, A)]", "z": "float[3]"},
    ),
    "narrowing": (
        f"""g ({X}) => () <int64[2] big = {{300, 4294967296}}>
        {{ s = Shape (x) i = Cast <to = 6> (s) b = Cast <to = 2> (s) w = Cast <to = 6> (big) }}""",
        {"i": "int32[3] = B,S,8", "b": "uint8[3] = ?,?,8", "w": "int32[2] = 300,?"},
    ),
    "a_fed_target_may_hold_zero_or_minus_one": (
        f"g ({X}, int64[2] s) => () {{ y = Reshape (x, s) }}",
        {"y": "float[?,?]"},
    ),
    "a_default_can_be_overridden": (
        f"g ({X}, int64[N] s) => () <int64[2] s = {{-1, 8}}> {{ y = Reshape (x, s) }}",
        {"s": "int64[N]", "y": "float[]"},
    ),
    "declarations_count_for_foreign_operators_alone": (
        f"g ({X}) => (float[1, 2] y, float[B, 5] z) {{ y = Relu (x) z = com.example.Op (x) }}",
        {"y": "float[B,S,8]", "z": "float[?,5]"},
    ),
    "a_fixed_declaration_after_dynamic_inputs_is_stale": (
        f"""g ({X}, float[3] u) => (float[1, 5] y, float[1, 5] z)
        {{ y = com.example.Op (x) z = com.example.Op (u) }}""",
        {"y": "float[?,?]", "z": "float[1,5]"},
    ),
    "branches_merge": (choice("c", "Relu (x)", "Concat <axis = 1> (x, x)"), {"y": "float[B,?,8]"}),
    "branches_of_two_ranks": (choice("c", "Relu (x)", "Flatten (x)"), {"y": "float[]"}),
    "constant_condition": (choice("yes", "Flatten (x)", "Relu (x)"), {"y": "float[B,S*8]"}),
    "a_branch_may_be_invalid": (choice("c", "Relu (x)", "Flatten <axis = 9> (x)"), {"y": "?"}),
    "invariant_state": (
        LOOP.format(body("next = Relu (s) each = Neg (s)")),
        {"s": "float[B,4]", "y": "float[B,4]", "all": "float[?,?,4]"},
    ),
    "growing_state": (
        LOOP.format(body("next = Concat <axis = 1> (s, s) each = Neg (x)")),
        {"s": "float[B,?]", "y": "float[B,?]"},
    ),
    "swapping_state": (
        LOOP.format(body("next = Transpose (s) each = Neg (x)")),
        {"s": "float[?,?]", "y": "float[?,?]"},
    ),
    "state_that_gains_axes": (
        LOOP.format(body("each = Constant <value_ints = [0]> () next = Unsqueeze (s, each)")),
        {"s": "float[]", "y": "float[]"},
    ),
    "each_call_has_its_own_shapes": (
        f"g ({X}) => () {{ y = local.Twice <along = 1> (x) z = local.Twice <along = 0> (y) }}"
        + local_function("Twice <along> (a) => (b) { b = Concat <axis: int = @along> (a, a) }"),
        {"y": "float[B,S*2,8]", "z": "float[B*2,S*2,8]"},
    ),
    "calls_share_no_unknowns": (
        f"""g ({X}, float[B, S, 8] w) => () {{ p = local.Count (x) q = local.Count (w)
            d = Sub (p, q) e = Sub (p, p) }}"""
        + local_function("Count (a) => (b) { n = NonZero (a) b = Shape (n) }"),
        {"d": "int64[2] = 0,?", "e": "int64[2] = 0,0"},
    ),
    "elements_of_a_sequence_may_differ": (
        f"""g ({X}, int64[N] sizes, int64 i, int64 j) => () {{ s = SplitToSequence (x, sizes)
            a = SequenceAt (s, i) b = SequenceAt (s, j) p = Shape (a) q = Shape (b)
            d = Sub (p, q) }}""",
        {"s": "seq(float[?,S,8])", "d": "int64[3] = ?,0,0"},
    ),
    "fused_operators": (
        f"""g ({X}, float[8, 24] w, float[24] b, float[8] g, float[2, B, 2, P, 4] past,
              float[B, 2, P, 4] k, uint8[16, 1, 8] packed) => () {{
            a, present = com.microsoft.Attention <num_heads = 2> (x, w, b, , past)
            m, keys, values = com.microsoft.MultiHeadAttention <num_heads = 2> (x, x, x, , , , k, k)
            n, mean, spread, sum = com.microsoft.SkipLayerNormalization (x, a, g)
            f = com.microsoft.FusedMatMul <transB = 1> (x, m)
            q = com.microsoft.MatMulNBits <K = 8, N = 16, bits = 4, block_size = 16>
                (x, packed, g) }}""",
        {
            "a": "float[B,S,8]",
            "present": "float[2,B,2,S+P,4]",
            "keys": "float[B,2,S+P,4]",
            "sum": "float[B,S,8]",
            "f": "float[B,S,S]",
            "q": "float[B,S,16]",
        },
    ),
    "classifier": (
        """g (float[N, 1] x) => () { label, p = ai.onnx.ml.LinearClassifier <coefficients = [1.0],
            intercepts = [0.0], classlabels_strings = ["a", "b"]> (x)
            z = ai.onnx.ml.ZipMap <classlabels_strings = ["a", "b"]> (p) }""",
        {"label": "string[N]", "p": "float[N,2]", "z": "seq(map(string, float))"},
    ),
}

FAULTS = {
    "MatMul (x, x)": "the inner sizes of its matrices differ: 3 and 2",
    "Softmax (i)": "cannot be of type int64",
    "Concat <axis = 2> (x, x)": "axis 2 is out of range for rank 2",
    "Reshape (x, i)": "6 elements cannot be split into parts of 4",
    "Transpose <perm = [0, 0]> (x)": "perm is not a permutation",
}


def describe(value, with_elements):
    elements = ",".join(value.get("elements", []))
    return f"{value['text']} = {elements}" if with_elements else value["text"]


@pytest.mark.parametrize("name", PROOFS)
def test_proof(name, tmp_path):
    text, expected = PROOFS[name]
    [report] = infer_all([parse(text)], tmp_path)
    assert not report["error"] and report["stable"]
    assert {n: describe(report["values"][n], "=" in e) for n, e in expected.items()} == expected


def test_an_invalid_node_is_named_and_passed_over(tmp_path):
    graph = "g (float[2, 3] x) => () <int64[2] i = {{4, -1}}> {{ y = {} z = Relu (x) }}"
    reports = infer_all([parse(graph.format(node)) for node in FAULTS], tmp_path)
    for message, report in zip(FAULTS.values(), reports, strict=True):
        assert "node that makes 'y'" in report["error"] and message in report["error"]
        assert [report["values"][n]["text"] for n in "yz"] == ["?", "float[2,3]"]


def test_placeholder_sizes_are_not_equal(tmp_path):
    text = """g (float[A, A] x) => ()
        { p = Shape <end = 1> (x) q = Shape <start = 1> (x) d = Sub (p, q) }"""
    models = [parse(text) for _ in range(5)]
    for model, size in zip(models[1:], ["?", "", "None", -1], strict=True):
        for dim in model.graph.input[0].type.tensor_type.shape.dim:
            setattr(dim, "dim_value" if size == -1 else "dim_param", size)
    differences = [report["values"]["d"]["elements"] for report in infer_all(models, tmp_path)]
    assert differences == [["0"]] + [["?"]] * 4


def test_deep_loops_and_call_trees_finish(tmp_path):
    inner = "t0 = Concat <axis = 0> (s0, s0)"
    for d in range(24):
        head = f"b (int64 i{d}, bool c{d}, float[] s{d}) => (bool c{d}, float[] t{d})"
        inner = f"t{d + 1} = Loop (n, , s{d + 1}) <body = {head} {{ {inner} }}>"
    loops = parse(f"g (int64 n, float[2] s24) => () {{ {inner} }}")
    tree = "".join(
        local_function(f"F{i} (a) => (c) {{ b = local.F{i + 1} (a) c = local.F{i + 1} (b) }}")
        for i in range(40)
    )
    leaf = local_function("F40 (a) => (b) { b = Relu (a) }")
    calls = parse(f"g ({X}) => () {{ y = local.F0 (x) z = local.F35 (x) }}" + tree + leaf)
    first, second = (report["values"] for report in infer_all([loops, calls], tmp_path))
    assert first["t24"]["text"] == "float[]"
    assert (second["y"]["text"], second["z"]["text"]) == ("?", "float[B,S,8]")


def test_extreme_attributes_ranks_and_constants_are_survived(tmp_path):
    r = random.Random(0)
    numbers = [0, -1, 1, 2, 3, 33, 65, -70, 2**31, 2**62, 2**63 - 1, -(2**63)]
    models = []
    for case in cases():
        if case.kind != "node" or "expanded" in case.name:
            continue
        model = case.model()
        for attribute in model.graph.node[0].attribute:
            if attribute.type == attribute.INT and r.random() < 0.5:
                attribute.i = r.choice(numbers)
            elif attribute.type == attribute.INTS and r.random() < 0.5:
                attribute.ints[:] = r.choices(
                    numbers, k=r.choice([len(attribute.ints)] * 3 + [0, 40])
                )
        for info in list(model.graph.input):
            distort(model.graph, info, r, numbers)
        models.append(model)
    reports = infer_all(models, tmp_path)
    assert 100 < sum(bool(report["error"]) for report in reports) < len(reports) - 100


def distort(graph, info, r, numbers):
    if not info.type.HasField("tensor_type"):
        return
    tensor = info.type.tensor_type
    dims = tensor.shape.dim
    if tensor.elem_type == onnx.TensorProto.INT64 and len(dims) < 2 and r.random() < 0.7:
        shape = [dim.dim_value for dim in dims]
        values = r.choices(numbers, k=shape[0] if shape else 1)
        graph.initializer.append(
            onnx.helper.make_tensor(info.name, tensor.elem_type, shape, values)
        )
        graph.input.remove(info)
    elif r.random() < 0.3:
        rank = r.choice([0, 1, 2, len(dims), len(dims), 32, 40])
        del dims[:]
        dims.extend(
            onnx.TensorShapeProto.Dimension(dim_value=r.choice(numbers)) for _ in range(rank)
        )
    elif r.random() < 0.1:
        tensor.ClearField("shape")
