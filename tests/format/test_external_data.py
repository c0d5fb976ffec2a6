"""Weights in files beside the model."""

import signal

import numpy as np
import onnx
import pytest
from onnx import TensorProto, numpy_helper
from support import ON_WINDOWS, driver, normal, parse, save, session
from support.format_models import affine, convert, convert_all, field, varint, write_all


def store(model, path, location, file=None, keys=("offset", "length")):
    """Save with every initializer external. "{}" in the location stands for a tensor's name."""
    path.parent.mkdir(parents=True, exist_ok=True)
    for tensor in model.graph.initializer:
        stated = location.format(tensor.name)
        target = file or path.parent / stated.replace("\\", "/")
        target.parent.mkdir(parents=True, exist_ok=True)
        with target.open("ab") as data:
            entries = {"offset": data.tell(), "length": data.write(tensor.raw_data)}
        tensor.ClearField("raw_data")
        tensor.data_location = TensorProto.EXTERNAL
        tensor.external_data.add(key="location", value=stated)
        for key in keys:
            tensor.external_data.add(key=key, value=str(entries[key]))
    path.write_bytes(model.SerializeToString())
    return path


def weights(model):
    return {tensor.name: tensor.raw_data for tensor in model.graph.initializer}


def places(path):
    tensors = onnx.load(path, load_external_data=False).graph.initializer
    return {t.name: {entry.key: entry.value for entry in t.external_data} for t in tensors}


def contents(folder):
    return {path: path.read_bytes() for path in folder.iterdir() if path.suffix != ".list"}


def hub_cache(root):
    store(affine(), root / "blobs" / "1", "model.onnx_data", root / "blobs" / "2")
    snapshot = root / "snapshots" / "main"
    snapshot.mkdir(parents=True)
    (snapshot / "model.onnx").symlink_to("../../blobs/1")
    (snapshot / "model.onnx_data").symlink_to("../../blobs/2")
    return snapshot / "model.onnx"


def test_layouts_that_users_have(tmp_path):
    sources = [
        store(affine(), tmp_path / "a" / "m.onnx", "sub/données 重.bin"),
        store(affine(), tmp_path / "b" / "m.onnx", ".\\sub\\w.bin"),
        store(affine(), tmp_path / "c" / "m.onnx", "{}", keys=()),
        store(affine(), tmp_path / "d" / "m.onnx", "w.bin", keys=["offset"]),
    ]
    if not ON_WINDOWS:  # where making a link takes a privilege
        link = tmp_path / "link.onnx"
        link.symlink_to(store(affine(), tmp_path / "elsewhere" / "m.onnx", "w.bin"))
        sources += [hub_cache(tmp_path / "hub"), link]
    for result in convert_all(tmp_path, sources, ".onnx"):
        assert weights(onnx.load(result)) == weights(affine())
        assert places(result) == {
            "w": {"location": f"{result.name}.data", "offset": "0", "length": "4096"},
            "b": {},
        }


def test_loads_to_an_equal_message(tmp_path):
    source = store(affine(), tmp_path / "m.onnx", "w.bin")
    (result,) = convert_all(tmp_path, [source], ".onnx")
    assert onnx.load(result) == onnx.load(source)


def test_text_may_refer_to_a_file(tmp_path):
    source = store(affine(), tmp_path / "m.onnx", "w.bin")
    text = onnx.printer.to_text(onnx.load(source, load_external_data=False))
    (result,) = convert_all(tmp_path, write_all(tmp_path, [text]), ".onnx")
    assert weights(onnx.load(result)) == weights(affine())


@pytest.mark.posix("a limit on descriptors")
def test_more_files_than_descriptors(tmp_path):
    import resource

    model = affine()
    model.graph.initializer.extend(numpy_helper.from_array(normal(2), f"t{i}") for i in range(2000))
    expected = weights(model)
    jobs = tmp_path / "jobs.list"
    jobs.write_text(f"{store(model, tmp_path / 'in' / 'm.onnx', '{}')}\t{tmp_path}/out.onnx\n")
    driver("convert", jobs, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (64, 64)))
    assert weights(onnx.load(tmp_path / "out.onnx")) == expected


def test_on_request_and_aligned(tmp_path):
    odd, big = normal(301), normal(301, 1000)
    model = parse("g () => (float[1000] y) { y = MatMul (odd, big) }", odd=odd, big=big)
    model.graph.initializer[0].CopyFrom(onnx.helper.make_tensor("odd", 1, [301], odd))
    (result,) = convert_all(tmp_path, write_all(tmp_path, [model]), ".onnx", "--external")
    assert [place["offset"] for place in places(result).values()] == ["0", "65536"]
    onnx.checker.check_model(result)
    np.testing.assert_allclose(session(result).run(None, {})[0], odd @ big, atol=1e-3)


def test_in_place(tmp_path):
    path = store(affine(), tmp_path / "m.onnx", "m.onnx.data")
    assert convert(tmp_path, [(path, path)] * 2) == ["ok", "ok"]
    assert weights(onnx.load(path)) == weights(affine())
    assert sorted(file.name for file in contents(tmp_path)) == ["m.onnx", "m.onnx.data"]


@pytest.mark.parametrize("output", ["old.onnx", "old.onnx.data", "link/../old.onnx"])
def test_the_data_of_the_input_are_spared(tmp_path, output):
    source = store(affine(), tmp_path / "in" / "renamed.onnx", "old.onnx.data")
    (tmp_path / "in" / "link").mkdir()
    (answer,) = convert(tmp_path, [(source, tmp_path / "in" / output)])
    assert "would overwrite an input" in answer
    assert weights(onnx.load(source)) == weights(affine())


@pytest.mark.posix("a limit on the size of files")
def test_a_full_disk_leaves_earlier_files(tmp_path):
    import resource

    source = save(affine(), tmp_path / "m.onnx")
    (tmp_path / "out.onnx").write_text("earlier")
    (tmp_path / "out.onnx.data").write_text("earlier data")
    before = contents(tmp_path)
    (tmp_path / "jobs.list").write_text(f"{source}\t{tmp_path}/out.onnx\n")

    def room_for_the_graph_alone():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (2000, 2000))

    arguments = "--external", tmp_path / "jobs.list"
    done = driver("convert", *arguments, preexec_fn=room_for_the_graph_alone)
    assert "cannot write" in done.stdout
    assert contents(tmp_path) == before


def test_an_inline_file_over_2_gb(tmp_path):
    """The file is a hole but for its ends, and so is cheap to make."""
    size = 2**31 + 8
    tensor = field(1, size) + field(2, TensorProto.UINT8) + field(8, b"big")
    tensor += varint(9 * 8 + 2) + varint(size)
    graph = varint(5 * 8 + 2) + varint(len(tensor) + size) + tensor
    model = parse("g () => () {}")
    model.ClearField("graph")
    source = tmp_path / "big.onnx"
    with source.open("wb") as file:
        file.write(
            model.SerializeToString() + varint(7 * 8 + 2) + varint(len(graph) + size) + graph
        )
        file.seek(size - 4, 1)
        file.write(b"last")
    answer = driver("describe_initializers", source).stdout
    assert answer == f"big uint8[{size}] mapped, ends in 116\n"


def refusal(tmp_path, source):
    (answer,) = convert(tmp_path, [(source, tmp_path / "out.onnx")])
    assert not (tmp_path / "out.onnx").exists()
    assert str(source) in answer
    return answer


@pytest.mark.parametrize(
    ("location", "cause"),
    [
        ("../w.bin", "outside its folder"),
        ("sub\\..\\..\\w.bin", "outside its folder"),
        ("{root}/w.bin", "is absolute"),
        ("C:\\w.bin", "is absolute"),
        pytest.param("link.bin", "is a link to", marks=pytest.mark.posix("symbolic links")),
        ("sub/CON", "for a device" if ON_WINDOWS else "is missing"),
        ("m.onnx:stream", "or a stream" if ON_WINDOWS else "is missing"),
        ("absent.bin", "is missing"),
        ("", "no location"),
    ],
)
def test_locations_that_are_refused(tmp_path, location, cause):
    stated = location.format(root=tmp_path)
    source = store(affine(), tmp_path / "in" / "m.onnx", stated, tmp_path / "w.bin")
    if location == "link.bin":
        (tmp_path / "in" / "link.bin").symlink_to("../w.bin")
    assert cause in refusal(tmp_path, source)


@pytest.mark.parametrize(
    ("content", "cause"),
    [(bytes(4100), "too short"), (b"version https://git-lfs.github.com/spec/v1\n", "git lfs pull")],
    ids=["short", "pointer"],
)
def test_data_files_that_are_refused(tmp_path, content, cause):
    source = store(affine(), tmp_path / "m.onnx", "w.bin")
    (tmp_path / "w.bin").write_bytes(content)
    assert cause in refusal(tmp_path, source)


@pytest.mark.parametrize(
    ("key", "value", "cause"),
    [
        ("offset", "-1", "invalid offset"),
        ("offset", "9" * 30, "invalid offset"),
        ("offset", str(2**63), "too short"),
        ("length", "8", "wrong size"),
    ],
)
def test_entries_that_are_refused(tmp_path, key, value, cause):
    model = affine()
    source = store(model, tmp_path / "m.onnx", "w.bin")
    model.graph.initializer[0].external_data.add(key=key, value=value)
    source.write_bytes(model.SerializeToString())
    assert cause in refusal(tmp_path, source)
