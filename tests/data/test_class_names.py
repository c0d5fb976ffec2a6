"""Class names as people print or type them. tests/commands/test_run.py has the usual files."""

import numpy as np
import pytest
from support import hone, parse, save


@pytest.mark.parametrize(
    "content",
    [
        "['cat',\n 'dog',\n 'eel']\n",
        "['cat', 'dog', 'eel']\n",
        "{0: 'cat', 1: 'dog', 2: 'eel'}\n",
        "cat,dog,eel\n",
        "version,2\nid,name\n0,cat\n1,dog\n2,eel\n",
    ],
    ids=range(5),
)
def test_the_best_class_gets_its_name(tmp_path, content):
    model = save(parse("g (float[1,3] x) => (float[1,3] y) { y = Relu (x) }"), tmp_path / "m.onnx")
    np.save(tmp_path / "x.npy", np.array([[1, 3, 2]], np.float32))
    (tmp_path / "names").write_text(content)
    files = ["--input-data", tmp_path / "x.npy", "--labels", tmp_path / "names"]
    words = hone("run", model, "--top", 1, *files).stdout.split()
    assert [name for name in ("cat", "dog", "eel") if name in words] == ["dog"]
