"""Inference on the onnx package's test models, against their stored outputs and against onnx."""

import onnx
import pytest
from onnx import numpy_helper
from support.inference import fits, infer_all
from support.onnx_cases import cases

# ONNX Runtime pads a dilated pool differently from the standard, so hone claims neither size.
DISPUTED = "pool_1d_dilations_same"
# onnx takes the elements of this sequence for scalars, and they are vectors.
MISTAKEN = "test_loop13_seq"


def strip(graph):
    """Remove every shape that inference could copy."""
    del graph.value_info[:]
    for output in graph.output:
        output.ClearField("type")
    for node in graph.node:
        for attribute in node.attribute:
            if attribute.HasField("g"):
                strip(attribute.g)


def tensor_inputs(model, inputs):
    return [i for i in model.graph.input if i.name in inputs and i.type.HasField("tensor_type")]


def as_stored(_model, _inputs):
    return {}


def with_constants(model, inputs):
    for info in tensor_inputs(model, inputs):
        model.graph.initializer.append(numpy_helper.from_array(inputs[info.name], info.name))
        if model.ir_version >= 4:
            model.graph.input.remove(info)
    return {}


def with_symbols(model, inputs):
    """Data gets a symbol for each size; short vectors, which hold axes and such, stay constant."""
    sizes = {}
    small = {name: a for name, a in inputs.items() if getattr(a, "ndim", 2) < 2 and a.size <= 8}
    small.pop(next(iter(inputs), None), None)
    with_constants(model, small)
    for info in tensor_inputs(model, inputs.keys() - small.keys()):
        for dim, size in zip(
            info.type.tensor_type.shape.dim, inputs[info.name].shape, strict=False
        ):
            dim.dim_param = f"n{len(sizes)}"
            sizes[dim.dim_param] = size
    return sizes


def knows(inferred, theirs):
    """Whether hone knows all that an onnx TypeProto says."""
    kind = theirs.WhichOneof("value")
    if kind in ("sequence_type", "optional_type"):
        return "inner" in inferred and knows(inferred["inner"], getattr(theirs, kind).elem_type)
    tensor = theirs.tensor_type
    if tensor.elem_type not in (0, inferred["dtype"]):
        return False
    if not tensor.HasField("shape"):
        return True
    return "dims" in inferred and all(
        not dim.HasField("dim_value") or ours == str(dim.dim_value)
        for ours, dim in zip(inferred["dims"], tensor.shape.dim, strict=True)
    )


@pytest.fixture(scope="module")
def loaded():
    found = [(case, case.model(), case.inputs(), case.outputs()) for case in cases()]
    for _, model, inputs, _ in found:
        strip(model.graph)
        for info in tensor_inputs(model, inputs):  # a few declare symbols
            for dim, size in zip(
                info.type.tensor_type.shape.dim, inputs[info.name].shape, strict=False
            ):
                dim.dim_value = size
    return [entry for entry in found if entry[3]]


@pytest.mark.parametrize("prepare", [as_stored, with_constants, with_symbols])
def test_types_fit_the_outputs_and_say_all_that_onnx_does(loaded, prepare, tmp_path):
    models = [onnx.ModelProto.FromString(model.SerializeToString()) for _, model, _, _ in loaded]
    sizes = [prepare(model, entry[2]) for model, entry in zip(models, loaded, strict=True)]
    problems, fixed, count = [], 0, 0
    for (case, _, _, outputs), model, bound, report in zip(
        loaded, models, sizes, infer_all(models, tmp_path), strict=True
    ):
        if report["error"] or not report["stable"]:
            problems.append(f"{case.name}: {report['error'] or 'unstable'}")
            continue
        theirs = model if prepare is with_symbols else onnx.shape_inference.infer_shapes(model)
        for info in theirs.graph.output:
            ours, value = report["values"][info.name], outputs[info.name]
            count += 1
            fixed += "?" not in ours.get("dims", "?")
            if not fits(ours, value, bound):
                problems.append(f"{case.name}: {ours} contradicts {getattr(value, 'shape', '')}")
            elif not knows(ours, info.type) and DISPUTED not in case.name and case.name != MISTAKEN:
                problems.append(f"{case.name}: {ours['text']} says less than onnx")
    print(f"{len(models)} models, {count} outputs, {fixed} with every size known")
    assert not problems, "\n".join(problems)
    assert fixed > count * 0.7
