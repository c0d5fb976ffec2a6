"""What the tests of the package share."""

import os
import sys

import onnx

from support import ROOT, normal, parse

# For a child Python that imports the package from the source tree.
PYTHON = sys.executable
ENVIRONMENT = os.environ | {"PYTHONPATH": str(ROOT / "python")}


def named(model):
    for node in model.graph.node:
        node.name = f"make_{node.output[0]}"
    return model


def classifier() -> onnx.ModelProto:
    text = """g (float[batch,3,8,8] image) => (float[batch,5] scores) {
        c = Conv<pads = [1,1,1,1]>(image, w)
        n = BatchNormalization(c, gain, shift, mean, var)
        r = Relu(n)
        same = Identity(r)
        flat = Flatten(same)
        scores = Gemm(flat, dense, bias)
    }"""
    channels = {name: normal(8, seed=i) for i, name in enumerate(["gain", "shift", "mean"])}
    weights = {"w": normal(8, 3, 3, 3), "dense": normal(512, 5, scale=0.1), "bias": normal(5)}
    return named(parse(text, **weights, **channels, var=normal(8) ** 2 + 1))


def images(count, first=0):
    """Ranges grow with the seed, so that a lost sample shows."""
    seeds = range(first, first + count)
    return [{"image": normal(1, 3, 8, 8, seed=seed, scale=1 + seed / 8)} for seed in seeds]


def operators(model):
    return [node.op_type for node in model.nodes()]
