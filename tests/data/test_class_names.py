"""Files of class names that are refused. tests/commands/test_run.py has those that are read."""

import pytest
from support import hone, parse, save


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("['cat',\n 'dog',\n 'eel']\n", "holds no class names; give one on each line"),
        ("cat,dog,eel\n", "names 1 classes, and no output has that many"),
    ],
    ids=["python list", "one line"],
)
def test_a_list_in_another_form_is_refused(tmp_path, content, message):
    model = save(parse("g (float[1,3] x) => (float[1,3] y) { y = Relu (x) }"), tmp_path / "m.onnx")
    (tmp_path / "names").write_text(content)
    assert message in hone("run", model, "--labels", tmp_path / "names", status=2).stderr
