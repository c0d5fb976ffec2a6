"""Running a build's search, and reading what it found."""

import numpy as np

from support import hone, hone_json, save
from support.building import TIMING


def data(folder, **arrays):
    np.savez(folder / "data.npz", **arrays)
    return "--input-data", folder / "data.npz"


def build(folder, model, *flags, **options):
    source = save(model, folder / "m.onnx")
    return hone_json("build", source, "-o", folder / "out", *TIMING, *flags, **options)


def rows(found, precision=None):
    candidates = found["search"]["candidates"]
    return [row for row in candidates if precision in (None, row["precision"])]


def chosen(found):
    (row,) = (row for row in rows(found) if row["chosen"])
    return row


def assert_repeats(folder):
    first, again = folder / "out", folder / "again"
    hone("build", folder / "m.onnx", "-c", first / "build_config.json", "-o", again, *TIMING)
    assert (again / "model.onnx").read_bytes() == (first / "model.onnx").read_bytes()
