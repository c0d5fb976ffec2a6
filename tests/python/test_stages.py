"""The commands as functions."""

import ast
import itertools
import json
import logging
import pickle
import re
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import onnx
import onnxruntime as ort
import pytest
import support
from support import ROOT, execute, fixture_provider, normal, parse, processes, save, session
from support.small_models import ENVIRONMENT, PYTHON, classifier, images, operators

import hone
from hone import _keywords, _library


@pytest.fixture
def path(tmp_path):
    return save(classifier(), tmp_path / "model.onnx")


def scores(model, sample):
    return session(model).run(None, sample)[0]


@pytest.mark.parametrize("form", [str, lambda p: p, lambda p: p.read_bytes(), onnx.load])
def test_a_model_in_any_form_gives_what_the_command_gives(path, form):
    support.hone("optimize", path, "-o", path.with_name("command.onnx"), "--no-verify")
    result = hone.optimize(form(path), path.with_name("function.onnx"), no_verify=True)
    expected = path.with_name("command.onnx").read_bytes()
    assert result.model.to_bytes() == path.with_name("function.onnx").read_bytes() == expected


def test_optimize_leaves_its_input_and_proves_its_output():
    model = hone.ONNXModel(classifier())
    first = model.nodes()[0]
    result = hone.optimize(model, dim={"batch": 1}, disable=["conv_activation_fusion"])
    assert "BatchNormalization" in operators(model) and first.in_graph
    assert not {"BatchNormalization", "Identity"} & {*operators(result.model)}
    assert result and "Verified" in str(result) and result["command"] == "optimize"
    assert result.model.input_info()[0].type.tensor_type.shape.dim[0].dim_value == 1
    [sample] = images(1)
    got = scores(result.model.model, sample)
    np.testing.assert_allclose(got, scores(classifier(), sample), rtol=1e-4, atol=1e-4)
    again = pickle.loads(pickle.dumps(result))
    assert again == result and again.model.to_bytes() == result.model.to_bytes()


def test_freezing_weights_leaves_the_given_model(tmp_path):
    proto = parse(
        "g (float[N,4] x, float[4,4] w) => (float[N,4] y) { y = MatMul(x, w) }", w=normal(4, 4)
    )
    model = hone.ONNXModel(proto)
    assert hone.inspect(model)["weights_as_inputs"] == 1
    assert hone.compile(model, tmp_path / "c.onnx", freeze_weights=True)["frozen_inputs"] == ["w"]
    result = hone.optimize(model, freeze_weights=True)
    assert [value.name for value in result.model.model.graph.input] == ["x"]
    assert [value.name for value in model.model.graph.input] == ["x", "w"]
    fed = hone.optimize(
        model, freeze_weights=True, input_data=[{"x": normal(1, 4), "w": normal(4, 4)}]
    )
    assert fed["frozen_inputs"] == []


def test_a_rule_and_a_config_in_memory():
    result = hone.optimize(classifier(), level="none", rule=["Relu(x) -> Max(x, 0)"])
    assert "Max" in operators(result.model) and "Relu" not in operators(result.model)
    kept = hone.optimize(classifier(), config={"conv_bn_fusion": False}, no_verify=True)
    assert "BatchNormalization" in operators(kept.model)


class Reader:
    def __init__(self, samples):
        self.samples = iter(samples)

    def get_next(self):
        return next(self.samples, None)


class Loader:
    """As PyTorch's over a stream, it has a length only in name."""

    def __init__(self, samples):
        self.samples = samples

    def __len__(self):
        raise TypeError

    def __iter__(self):
        yield from self.samples
        raise AssertionError("read beyond `samples`")


class Dataset:
    def __init__(self, samples):
        self.samples = samples

    def __len__(self):
        return len(self.samples)

    def __getitem__(self, index):
        return self.samples[index]


def through_one_buffer(samples):
    buffer = np.empty((1, 3, 8, 8), np.float32)
    for sample in samples:
        buffer[:] = sample["image"]
        yield {"image": buffer}


def stacked(samples):
    return {"image": np.concatenate([sample["image"] for sample in samples])}


def test_samples_in_any_form_calibrate_as_a_file_does(path, tmp_path):
    samples = images(6)
    np.savez(tmp_path / "samples.npz", **stacked(samples))
    recipe = {"method": "minmax", "no_verify": True, "samples": 6}
    expected = hone.quantize(path, input_data=tmp_path / "samples.npz", **recipe).model
    assert "QuantizeLinear" in operators(expected)
    forms = [
        samples,
        stacked(samples),
        np.load(tmp_path / "samples.npz"),
        Reader(samples),
        Loader(samples),
        Dataset(samples),
        through_one_buffer(samples),
        itertools.cycle(samples),
        [{"image": sample["image"][0].tolist()} for sample in samples],
        [{"image": np.asfortranarray(sample["image"]).astype(">f4")} for sample in samples],
    ]
    for form in forms:
        assert (
            hone.quantize(path, input_data=form, **recipe).model.to_bytes() == expected.to_bytes()
        )
    fewer = hone.quantize(path, input_data=samples[:2], method="minmax", no_verify=True)
    assert fewer.model.to_bytes() != expected.to_bytes()


def test_accuracy_with_a_short_last_batch(path):
    data = stacked(images(7))
    labels = scores(path, data).argmax(1)
    labels[-1] = (labels[-1] + 1) % 5
    batches = ({"image": data["image"][i : i + 3], "labels": labels[i : i + 3]} for i in (0, 3, 6))
    result = hone.accuracy(path, input_data=batches)
    assert result["accuracy"]["top1"] == pytest.approx(100 * 6 / 7)


def test_an_answer_of_no(path, tmp_path):
    other = hone.ONNXModel(path)
    other.weights["dense"] = -other.weights["dense"]
    assert hone.compare(path, path) and hone.diff(path, path)
    assert not hone.compare(other, path) and not hone.diff(path, other).passed
    wrong = {"ep": fixture_provider.NAME, "ep_library": fixture_provider.LIBRARY}
    with pytest.raises(hone.CheckError) as caught:
        hone.compile(path, tmp_path / "out.onnx", **wrong, ep_options={"fault": "wrong_context"})
    assert not pickle.loads(pickle.dumps(caught.value)).result.passed
    assert not (tmp_path / "out.onnx").exists()


def test_the_other_stages(path, tmp_path):
    assert dict(hone.inspect(path, nodes=True)) == support.hone_json("inspect", path, "--nodes")
    assert str(hone.inspect(classifier())).split()[:3] == ["Model:", "in", "memory"]
    analysis = hone.analyze(path, ep=["cpu", "qnn"], static=True, output=tmp_path / "a.json")
    assert len(analysis["results"]) == 2
    assert json.loads((tmp_path / "a.json").read_text()) == dict(analysis)
    timed = hone.perf(path, path, batch_size=[1, 4], iterations=6, loads=1, csv=tmp_path / "t.csv")
    assert [row["batch_size"] for row in timed["rows"]] == [1, 4]
    assert timed.csv == (tmp_path / "t.csv").read_bytes().decode()
    page = hone.report(path, output=tmp_path / "r.html", iterations=2, batch_size=1)
    assert "BatchNormalization" in page.html and page.html == (tmp_path / "r.html").read_text()
    hone.compile(classifier(), tmp_path / "compiled.onnx")
    [sample] = images(1)
    got = scores(tmp_path / "compiled.onnx", sample)
    np.testing.assert_allclose(got, scores(path, sample), rtol=1e-4, atol=1e-4)
    head = hone.extract(path, inputs="flat").model
    assert operators(head) == ["Gemm"] and list(head.weights) == ["dense", "bias"]
    assert "conv_bn_fusion" in json.dumps(dict(hone.capabilities()))
    assert "CPUExecutionProvider" in json.dumps(dict(hone.compilers()))


def test_a_folder_keeps_going_past_a_bad_model(path, tmp_path):
    (tmp_path / "bad.onnx").write_bytes(b"no model")
    for result in hone.run_folder(tmp_path), hone.perf_folder(tmp_path, iterations=1):
        assert not result.passed and result.csv.count("FAILED") == 1 and "model.onnx" in result.csv


def test_run_gives_tensors_strings_and_maps():
    text = """g (float[N,2] x, string[N] s) => (seq(map(int64, float)) m, string[N] t, float[N,2] y)
        { m = ai.onnx.ml.ZipMap<classlabels_int64s = [4, 7]>(x) t = Identity(s) y = Neg(x) }"""
    inputs = {"x": np.array([[0.25, 0.75], [1, 0]]), "s": ["naïve", ""]}
    [outputs] = hone.run(parse(text), input_data=inputs).outputs
    assert outputs["m"] == [{4: 0.25, 7: 0.75}, {4: 1, 7: 0}]
    assert outputs["t"].tolist() == inputs["s"]
    assert outputs["y"].dtype == np.float32 and (outputs["y"] == -inputs["x"]).all()


@pytest.mark.parametrize(
    ("options", "kind", "words"),
    [
        ({"levle": "all"}, TypeError, "did you mean 'level'"),
        ({"precision": "int8"}, TypeError, "unexpected keyword argument 'precision'"),
        ({"level": "most"}, hone.ArgumentError, "level"),
        ({"level": "all\0"}, hone.ArgumentError, "NUL"),
        ({"output": True}, TypeError, "output takes a path"),
        ({"progress": True}, TypeError, "progress takes a function"),
        ({"input_data": []}, hone.DataError, "no samples"),
        ({"input_data": 3}, hone.DataError, "not int"),
        ({"input_data": normal(2, 3, 8, 8)}, hone.DataError, "must be a dict"),
        ({"input_data": [{"image": [None]}]}, hone.DataError, "'image' is not a tensor"),
        ({"input_data": [{"image": normal(7)}]}, hone.DataError, "the model takes"),
        ({"input_data": {"image": normal(2), "b": normal(3)}}, hone.DataError, "differ"),
        ({"ort_lib": "absent.so"}, hone.NoRuntimeError, "absent.so"),
    ],
)
def test_bad_options(path, options, kind, words):
    with pytest.raises(kind, match=words):
        hone.optimize(path, **options)


def test_bad_models(tmp_path):
    with pytest.raises(OSError, match=r"absent\.onnx"):
        hone.inspect(tmp_path / "absent.onnx")
    with pytest.raises(hone.ModelError):
        hone.inspect(classifier().SerializeToString()[:-40])
    with pytest.raises(TypeError, match="not GraphProto"):
        hone.inspect(classifier().graph)


def test_inputs_are_not_overwritten(path, tmp_path):
    before, samples = path.read_bytes(), tmp_path / "samples.npz"
    np.savez(samples, **stacked(images(1)))
    for attempt in (
        lambda: hone.perf(path, csv=path),
        lambda: hone.compile(hone.ONNXModel(path), path),
        lambda: hone.quantize(path, calibration_save=path),
        lambda: hone.run(path, input_data=samples, output=samples),
    ):
        with pytest.raises(hone.ArgumentError, match="would overwrite"):
            attempt()
    onnx.save(classifier(), tmp_path / "big.onnx", save_as_external_data=True, location="w.bin")
    with pytest.raises(hone.ArgumentError, match="would overwrite"):
        hone.optimize(tmp_path / "big.onnx", tmp_path / "w.bin")
    assert path.read_bytes() == before
    hone.optimize(path, path, no_verify=True)
    assert "Identity" not in operators(hone.ONNXModel(path))


def test_a_saved_model_spares_its_original_and_the_weights_of_a_backup(tmp_path):
    weight, x = normal(64, 64), normal(16, 64)
    weight[0], x[:, 0] = 0, x[:, 0] * 1e4  # one range cannot serve this column and the others
    text = "g (float[n, 64] x) => (float[n, 64] y) { y = MatMul(x, w) }"
    path = tmp_path / "m.onnx"
    onnx.save(parse(text, w=weight), path, save_as_external_data=True, location="m.onnx.data")
    before = path.read_bytes()
    ruined = hone.quantize(path, input_data={"x": x}, equalization=False).model
    ruined.model = ruined.model
    with pytest.raises(hone.ArgumentError, match="misses the default budget"):
        hone.optimize(ruined).model.save(path)
    (tmp_path / "backup.onnx").write_bytes(before)
    with pytest.raises(hone.ArgumentError, match=r"backup\.onnx' needs"):
        hone.ONNXModel(path).save(path)
    assert path.read_bytes() == before
    ruined.save(path, overwrite=True)
    assert "QuantizeLinear" in operators(hone.ONNXModel(path))


def test_messages_and_progress_arrive_on_the_callers_thread(path, caplog):
    steps = []

    def note(task, done, total):
        steps.append((threading.get_ident(), task, done, total))

    with caplog.at_level(logging.WARNING, "hone"):
        hone.quantize(path, samples=4, no_verify=True, progress=note)
    assert "random inputs" in caplog.text
    assert (threading.get_ident(), "calibrating", 4, 4) in steps


def test_an_exception_in_a_callback_stops_the_stage(path):
    def refuse(*_):
        raise ZeroDivisionError

    with pytest.raises(ZeroDivisionError):
        hone.perf(path, duration=3600, progress=refuse)


def test_ctrl_c_stops_a_stage_while_other_threads_run(path):
    """The thread could not print if the stage held the GIL."""
    program = f"""if True:
        import threading, hone
        begun = threading.Event()
        threading.Thread(target=lambda: begun.wait() and print("begun", flush=True)).start()
        try:
            hone.perf({str(path)!r}, duration=3600, threads=1, progress=lambda *_: begun.set())
        except KeyboardInterrupt:
            print(hone.inspect({str(path)!r})["command"], threading.active_count())"""
    with subprocess.Popen(
        [PYTHON, "-c", program],
        stdout=subprocess.PIPE,
        env=ENVIRONMENT,
        text=True,
        **processes.APART,
    ) as child:
        try:
            assert child.stdout.readline() == "begun\n"
            processes.interrupt(child)
            assert child.communicate(timeout=60)[0] == "inspect 1\n"
        finally:
            child.kill()


def test_threads_share_a_model():
    model = hone.ONNXModel(classifier())
    with ThreadPoolExecutor(4) as pool:
        made = set(pool.map(lambda _: hone.optimize(model).model.to_bytes(), range(4)))
    assert len(made) == 1


def test_the_environments_runtime_is_used(tmp_path):
    """Here it is imported already. The child finds a decoy that comes first on its path."""
    assert hone.system()["runtime"]["version"] == ort.__version__
    capi = tmp_path / "onnxruntime" / "capi"
    capi.mkdir(parents=True)
    (capi.parent / "__init__.py").write_text("raise ImportError('must not be imported')")
    (capi / ("onnxruntime.dll" if support.ON_WINDOWS else "libonnxruntime.so.1")).write_text(
        "no library"
    )
    environment = {name: value for name, value in ENVIRONMENT.items() if name != "HONE_ORT_LIB"}
    program = "import hone; print(hone.system()['problem'])"
    assert str(capi) in execute(PYTHON, "-c", program, cwd=tmp_path, env=environment).stdout
    words = ["-m", "hone", "sys", "--json"]
    command = execute(PYTHON, *words, cwd=tmp_path, env=environment, status=1)
    assert str(capi) in json.loads(command.stdout)["problem"]


def test_signatures_match_the_headers():
    headers = "".join(path.read_text() for path in (ROOT / "include" / "hone").iterdir())
    codes = {"hone_status": "!", "void": "-", "bool": "b", "int64_t": "l", "size_t": "z"}
    codes["double"] = "d"
    found = re.findall(r"^HONE_API ([^(]*?)hone_(\w+)\(([^)]*)\)", headers, re.MULTILINE)
    declared = {}
    for returned, name, parameters in found:
        types = [returned, *(p for p in parameters.split(",") if p != "void" and "err" not in p)]
        signature = "".join("p" if "*" in t else codes.get(t.split()[0], "i") for t in types)
        declared[name] = "s" + signature[1:] if returned == "const char *" else signature
    declared["datum_string"] = "p" + declared["datum_string"][1:]  # it is not terminated
    assert {name: declared[name] for name in _library.SIGNATURES} == _library.SIGNATURES


STAGES = {"eval": ["compare", "accuracy"], "run": ["run", "run_folder"], "sys": ["system"]}
COMMANDS = "analyze build compile config eval extract inspect optimize perf quantize report run sys"
# What arguments, other functions and the logging module stand for.
OTHERWISE = {"model", "reference", "output", "csv", "folder", "mode", "diff", "inputs", "outputs"}
OTHERWISE |= {"output_dir"}
OTHERWISE |= {"list", "list_capabilities", "json", "quiet", "verbose", "log_file", "help"}


@pytest.mark.parametrize("command", COMMANDS.split())
def test_keywords_match_the_flags(command):
    text = support.hone(command, "--help").stdout
    listed = re.findall(r"^ {2,6}(?:-\w, )?--(?:\[no-\])?([a-z]+(?:-[a-z]+)*)", text, re.MULTILINE)
    keywords = {
        key for stage in STAGES.get(command, [command]) for key in _keywords.keywords(stage)
    }
    keywords -= {"progress", "measure", "measure_limit"}  # a command takes no function
    if command == "config":  # which returns a dict, and writes no file
        keywords.add("overwrite")
    assert keywords == {flag.replace("-", "_") for flag in listed} - OTHERWISE


def test_the_types_of_the_keywords_name_each_one(tmp_path):
    tool, stub = ROOT / "tools" / "generate_keyword_types.py", tmp_path / "flags.pyi"
    execute(PYTHON, tool, support.BUILD / f"libhone{support.LIBRARY_SUFFIX}", stub)
    classes = [node for node in ast.parse(stub.read_text()).body if isinstance(node, ast.ClassDef)]
    typed = {c.name: {f.target.id: ast.unparse(f.annotation) for f in c.body} for c in classes}
    assert typed["Quantize"]["block_size"] == "int" and "block_size" not in typed["Optimize"]
    for name, fields in typed.items():
        stage = re.sub(r"(?<=.)(?=[A-Z])", "_", name).lower()
        assert fields.keys() == _keywords.keywords(stage).keys()
