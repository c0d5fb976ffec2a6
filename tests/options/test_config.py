"""Config files, as people save them."""

import json

import pytest
from support import driver

EXPECTED = {"optim": {"gelu_fusion": True, "pad_fusion": False}, "ops": ["Gemm", "é😀"], "n": 10}
AS_JSON = json.dumps(EXPECTED, indent="\t", ensure_ascii=False)
AS_YAML = "# notes\noptim:\n  gelu_fusion: True\n  pad_fusion: FALSE\n\nops: [Gemm, é😀]\nn: 10\n"
ALIASES = "a0: &a0 word\n" + "".join(
    f"a{i}: &a{i} [{', '.join([f'*a{i - 1}'] * 12)}]\n" for i in range(1, 10)
)


def load(folder, files, status=0):
    for name, content in files.items():
        (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return driver("load_config", *(folder / n for n in files), status=status).stdout.splitlines()


def test_every_encoding_and_line_end_gives_the_same_config(tmp_path):
    files = {
        f"{encoding}-{len(mark)}-{len(end)}.{suffix}": (mark + text.replace("\n", end)).encode(
            encoding
        )
        for suffix, text in [("JSON", AS_JSON), ("yaml", AS_YAML), ("cfg", AS_JSON)]
        for encoding in ["utf-8", "utf-16-le", "utf-16-be"]
        for mark in ["", "\ufeff"]
        for end in ["\n", "\r\n"]
    }
    assert [json.loads(line) for line in load(tmp_path, files)] == [EXPECTED] * len(files)


def test_yaml_values(tmp_path):
    text = b"---\n# caf\xe9\na: &x [ON, Off, ~, +2, 1e-3, '1', 'yes', 1.2.3]\nb: *x\nc:\n---\n"
    values = ["ON", "Off", None, 2, 0.001, "1", "yes", "1.2.3"]
    assert json.loads(load(tmp_path, {"c.yml": text})[0]) == {"a": values, "b": values, "c": None}


def test_an_empty_file_changes_nothing(tmp_path):
    files = {"a.json": "", "b.json": "\ufeff\r\n", "c.yaml": "", "d.yaml": "# all off\n"}
    assert load(tmp_path, files) == ["{}"] * 4


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("c.json", '{\n"a": true,\n}', "line 3"),
        ("c.json", '{"a": 1,\n"a": 2}', "line 2: duplicate"),
        ("c.json", "[1]", "must map names to values"),
        ("c.yaml", "a: 1\nb: 2\na: 3\n", "line 3: duplicate key 'a'"),
        ("c.yaml", "a:\n\tb: 1\n", "line 2: a tab"),
        ("c.yaml", "a: 1\nb: \x01\n", "line 2: control characters"),
        ("c.yaml", "a: &x [*x]\n", "line 1: no anchor 'x'"),
        ("c.yaml", "a: 1\n---\nb: 2\n", "line 3: a second document"),
        ("c.yaml", "gelu_fusion=true\n", "must map names to values"),
        pytest.param("c.yaml", "[" * 100000, "nested too deeply", id="deep"),
        pytest.param("c.json", " " * (5 << 20), "over 4 MiB", id="large"),
        pytest.param("c.yaml", ALIASES, "line 6: its aliases", id="aliases"),
    ],
)
def test_a_broken_file_is_refused_with_its_line(tmp_path, name, text, cause):
    assert cause in load(tmp_path, {name: text}, status=2)[0]
