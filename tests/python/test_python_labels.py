"""A file of labels beside samples in memory."""

import numpy as np
import pytest
from support import parse

import hone

MODEL = parse("g (float[N,4] x) => (float[N,4] y) { y = Relu (x) }")
CLASSES = np.eye(4, dtype=np.float32)


@pytest.mark.parametrize("batch", [1, 2])
def test_labels_follow_the_ids_of_the_samples(tmp_path, batch):
    ids = np.array([2, 0, 3, 1])
    samples = [{"x": CLASSES[part], "id": part} for part in ids.reshape(-1, batch)]
    labels = tmp_path / "labels.csv"
    labels.write_text("id,label\n0,0\n1,1\n2,2\n3,3\n")
    assert hone.accuracy(MODEL, input_data=samples, labels=labels)["accuracy"]["correct"] == 4
