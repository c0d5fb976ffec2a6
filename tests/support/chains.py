"""Chains of layers, of which some lose much to quantization."""

import itertools

import numpy as np

from support import normal, parse

WIDTH = 32


def rotation(seed):
    return np.linalg.qr(normal(WIDTH, WIDTH, seed=seed))[0].astype(np.float32)


def chain(length, culprits, gain=3000, tail="y = Identity(last)", **constants):
    """Layers l0, l1, ... A culprit reads its input twice, with huge weights that cancel."""
    lines, weights = [], {}
    names = ["x", *(f"h{i}" for i in range(1, length)), "last"]
    for i, (source, result) in enumerate(itertools.pairwise(names)):
        weights[f"w{i}"], operand = rotation(i), source
        if i in culprits:
            huge, operand = rotation(100 + i) * gain, f"twice{i}"
            weights[f"w{i}"] = np.concatenate([rotation(i) + huge, -huge])
            lines.append(f"{operand} = Concat<axis = 1>({source}, {source})")
        lines.append(f"[l{i}] {result} = MatMul({operand}, w{i})")
    text = f"g (float[N,{WIDTH}] x) => (float[N,{WIDTH}] y) {{ {' '.join(lines)} {tail} }}"
    return parse(text, **weights, **constants)
