"""Comparing two models with `hone eval`, and reading the verdict."""

import numpy as np

from support import hone_json, normal, save

X = normal(64, 16, seed=1)


def words(folder, reference, model, **samples):
    np.savez(folder / "x.npz", **(samples or {"x": X}))
    files = save(model, folder / "b.onnx"), "--reference", save(reference, folder / "a.onnx")
    return "eval", *files, "--input-data", folder / "x.npz"


def compare(folder, reference, model, *flags, status=0, **samples):
    found = hone_json(*words(folder, reference, model, **samples), *flags, status=status)
    return found["comparison"]


def reading(comparison, measure):
    return next(row for row in comparison["measures"] if row["measure"] == measure)


def log_softmax(z):
    return z - np.log(np.exp(z.astype(float)).sum(-1, keepdims=True))
