"""Fixing sizes. The driver spells --dim as NAME=N, and --shape as INPUT:AxB."""

import pytest
from support import normal, parse
from support.editing import assert_stands_in, edit, edit_all, random_inputs

PAIR = """g (float[batch,sequence,4] ids, float[batch,sequence,1] mask)
    => (float[batch,sequence,4] y, float[rows,4] flat)
    <int64[2] shape = {-1, 4}, float[batch,sequence,4] masked> {
    masked = Mul (ids, mask)
    y = Relu (masked)
    flat = Reshape (y, shape)
}"""


def shapes(graph):
    infos = [*graph.input, *graph.value_info, *graph.output]
    return {
        i.name: [d.dim_param or d.dim_value for d in i.type.tensor_type.shape.dim] for i in infos
    }


def test_a_name_is_fixed_everywhere_and_the_others_stay(tmp_path):
    model = parse(PAIR)
    edited = edit(tmp_path, "specialize", model, "batch=2")
    assert_stands_in(edited, model, random_inputs(model, batch=2))
    full = [2, "sequence", 4]
    expected = {"ids": full, "mask": [2, "sequence", 1], "masked": full, "y": full}
    assert shapes(edited.model.graph) == expected | {"flat": ["rows", 4]}


@pytest.mark.parametrize(
    "sizes", [["ids:2x5x4"], ["batch=2", "sequence=5"], ["batch=2", "mask:2x5x1"]]
)
def test_a_shape_fixes_the_names_it_covers_and_what_follows_from_them(sizes, tmp_path):
    found = shapes(edit(tmp_path, "specialize", parse(PAIR), *sizes).model.graph)
    assert (found["ids"], found["mask"], found["flat"]) == ([2, 5, 4], [2, 5, 1], [10, 4])


@pytest.mark.parametrize("declared", ["float[]", "float[?,3]", "float[-1,3]"])
def test_a_shape_fixes_what_has_no_name(declared, tmp_path):
    model = parse(f"g ({declared} x) => (float[?,?] y) {{ y = Relu (x) }}")
    edited = edit(tmp_path, "specialize", model, "x:2x3")
    assert shapes(edited.model.graph) == {"x": [2, 3], "y": [2, 3]}


def test_stale_declarations_do_not_contradict_afterwards(tmp_path):
    model = parse("""g (float[N,3] x) => (float[N,3] y) <float[1,3] t, float[N] u> {
        t = Relu (x)
        u = Neg (t)
        y = Concat <axis = 0> (u, x)
    }""")
    edited = edit(tmp_path, "specialize", model, "N=4")
    assert shapes(edited.model.graph) == {"x": [4, 3], "t": [4, 3], "u": [4, 3], "y": [8, 3]}


def test_subgraphs_sequences_and_unknown_operators_get_the_size(tmp_path):
    model = parse("""g (seq(float[N]) many, float[N] x, bool c) => (float[N] y) {
        y = If <then_branch = a () => (float[N] p) { p = com.example.Op (x) },
                else_branch = b () => (float[N] q) { q = Neg (x) }> (c)
    }""")
    edited = edit(tmp_path, "specialize", model, "N=4")
    assert b"N" not in edited.model.SerializeToString().replace(b"Neg", b"")
    assert shapes(edited.model.graph.node[0].attribute[0].g) == {"p": [4]}


def test_sizes_that_do_not_fit_are_explained(tmp_path):
    pair = parse(PAIR)
    fixed = parse("g (float[2] x) => (float[2] y) { y = Neg (x) }")
    default = parse("g (float[N] x) => (float[N] y) { y = Neg (x) }", x=normal(3))
    product = parse("g (float[N,K] x) => (float[N,2] y) { y = MatMul (x, w) }", w=normal(3, 2))
    refusals = [
        (pair, ["bacth=1"], "no input dimension 'bacth' (did you mean 'batch'?)"),
        (pair, ["rows=1"], "; it has 'batch', 'sequence'"),
        (pair, ["masks:1x1x1"], "no input 'masks' (did you mean 'mask'?); it has 'ids', 'mask'"),
        (fixed, ["batch=1"], "it has none with a name, so use --shape"),
        (pair, ["ids:1x4"], "input 'ids' is float[batch,sequence,4], of rank 3, not 2"),
        (pair, ["ids:1x2x3"], "whose axis 2 is fixed at 4"),
        (pair, ["batch=2", "ids:1x2x4"], "makes dimension 'batch' 1, but --dim batch=2 makes it 2"),
        (pair, ["ids:1x2x4", "mask:1x3x1"], "but --shape ids=1x2x4 makes it 2"),
        (pair, ["ids:1x2x4", "ids:1x3x4"], "--shape ids=1x3x4 contradicts --shape ids=1x2x4"),
        (pair, ["batch=-1"], "a size cannot be negative"),
        (pair, [f"ids:{2**40}x{2**40}x4"], "too large"),
        (default, ["N=2"], "input 'x' has a default of type float[3]"),
        (product, ["K=5"], "cannot run with these sizes: the MatMul node that makes 'y'"),
    ]
    results = edit_all(tmp_path, [("specialize", model, *sizes) for model, sizes, _ in refusals])
    for (*_, message), edited in zip(refusals, results, strict=True):
        assert message in edited.error
