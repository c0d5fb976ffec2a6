"""Build configs: `hone config`, `build -c`, and the record of a build."""

import json

import numpy as np
import onnx
import pytest
from support import hone, hone_json, normal, parse, save
from support.building import TIMING, linear

TWO_LAYERS = """g (float[N,64] x) => (float[N,32] y) {
    [one] h = MatMul(x, w) r = Relu(h) n = Neg(r) [two] y = MatMul(n, v) }"""

# The keys that winml writes, with values of its kinds.
FROM_WINML = {
    "export": {"opset_version": 17, "batch_size": 1},
    "optim": {"gelu_fusion": True, "bias_softmax_fusion": True},
    "quant": {
        "mode": "static",
        "samples": 10,
        "calibration_method": "minmax",
        "weight_type": "uint8",
        "activation_type": "uint16",
        "per_channel": False,
        "symmetric": False,
        "weight_symmetric": None,
        "distribution": "uniform",
        "seed": None,
        "op_types_to_quantize": None,
        "task": "feature-extraction",
    },
    "compile": None,
    "loader": {"task": "feature-extraction"},
}


def write(folder, config, name="c.json"):
    path = folder / name
    path.write_text(config if isinstance(config, str) else json.dumps(config))
    return path


def settled(*flags):
    return json.loads(hone("config", *flags).stdout)


@pytest.mark.parametrize(
    "flags",
    [
        "",
        "--goal size",
        "--precision int8 --method percentile --percentile 99.5 --no-per-channel --seed 3",
        "--precision w8a16 --exclude-nodes two --dim N=1",
        "--precision int4 --block-size 16 --disable-constant-folding",
        "--precision fp16 --op-types MatMul --opset 19",
        "--precision dynamic --rule Neg(Relu(x))->Min(Neg(x),0) --external-data",
    ],
)
def test_the_recorded_config_repeats_the_build_without_a_search(tmp_path, flags):
    model = save(parse(TWO_LAYERS, w=normal(64, 64), v=normal(64, 32)), tmp_path / "net.onnx")
    np.savez(tmp_path / "data.npz", x=normal(12, 64))
    words = ["-o", "first", "--input-data", "data.npz", *flags.split(), *TIMING]
    hone("build", model, *words, cwd=tmp_path)
    first, second = tmp_path / "first", tmp_path / "second"
    done = hone("build", model, "-c", first / "build_config.json", "-o", second, "--json", *TIMING)
    assert json.loads(done.stdout)["search"] is None and "recorded with" not in done.stderr
    for path in [*first.glob("model.onnx*"), first / "build_config.json"]:
        assert (second / path.name).read_bytes() == path.read_bytes(), path.name


def test_a_record_of_another_model_is_followed_with_a_warning(tmp_path):
    hone("build", linear(tmp_path), "--precision", "dynamic", *TIMING)
    config = tmp_path / "net_build" / "build_config.json"
    done = hone("build", linear(tmp_path, seed=1), "-c", config, *TIMING)
    assert "recorded with another model" in done.stderr
    reopened = settled("-c", config, "--precision", "auto")
    assert reopened["search"]["goal"] == "latency" and reopened["quant"]["mode"] == "auto"


def test_a_whole_number_may_be_written_as_a_real(tmp_path):
    config = write(tmp_path, '{"inputs": {"seed": 1e15}}')
    assert settled("-c", config)["inputs"]["seed"] == 10**15


def test_a_written_config_builds(tmp_path):
    model, config, skips = linear(tmp_path), tmp_path / "c.json", ["--no-quant", "--no-compile"]
    target = ["--device", "cpu", "--ep", "cpu", "--precision", "fp32"]
    hone("config", "-m", model, *target, *skips, "-o", config)
    written = json.loads(config.read_text())
    assert (written["config_version"], written["quant"], written["compile"]) == (2, None, None)
    found = hone_json("build", "-c", config, "-m", model, *skips, *TIMING)
    assert found["passed"] and "quantized" not in found["stages"]


@pytest.mark.parametrize(
    "flags",
    [
        "--goal size --time-limit 9 --min-cosine 0.995 --threads 3 --level basic",
        "--ep qnn --device npu --ep-options htp_arch=73 --precision w8a16 --embed --no-validate",
        "--ep cuda --precision fp16 --shape x=1x64 --mean 0.5,0.4,0.3 --avoid-ops Gelu",
    ],
)
def test_a_config_reads_back_as_it_was_written(tmp_path, flags):
    config = settled(*flags.split())
    assert settled("-c", write(tmp_path, config)) == config != settled()
    for value in flags.replace("=", " ").split():
        assert value.startswith("--") or value == "w8a16" or value.lower() in str(config).lower()


def test_a_file_of_winmls_is_read_as_it_is(tmp_path):
    words = ["build", linear(tmp_path), "-c", write(tmp_path, FROM_WINML), *TIMING]
    assert "hone-onnx[hub]" in hone(*words, status=2).stderr  # for the data set of its task
    np.savez(tmp_path / "x.npz", normal(16, 64))
    done = hone(*words, "--input-data", tmp_path / "x.npz")
    (warning,) = [line for line in done.stderr.splitlines() if "no use" in line]
    assert all(key in warning for key in ("export", "loader", "bias_softmax_fusion"))
    stored = onnx.load(tmp_path / "net_build" / "model.onnx").graph.initializer
    types = {(len(tensor.dims), tensor.data_type) for tensor in stored}
    assert {(2, onnx.TensorProto.UINT8), (0, onnx.TensorProto.UINT16)} <= types


@pytest.mark.parametrize(
    ("flags", "section", "expected"),
    [
        ("--per-channel", "quant", {"per_channel": True, "activation_type": "uint16"}),
        ("--precision int8", "quant", {"weight_type": "uint8", "activation_type": "uint8"}),
        ("--precision fp16", "quant", {"mode": "fp16"}),
        ("--no-quant", "quant", None),
        ("--no-optimize", "optim", None),
        ("--disable-gelu-fusion", "optim", {"gelu_fusion": False}),
        ("--samples 3", "inputs", {"samples": 3}),
    ],
)
def test_flags_beat_the_file(tmp_path, flags, section, expected):
    found = settled("-c", write(tmp_path, FROM_WINML), *flags.split())[section]
    assert found is None if expected is None else expected.items() <= found.items()


@pytest.mark.parametrize("flag", ["--opset=19", "--level=basic", "--rule=Neg(Neg(x))->x"])
def test_a_flag_of_the_optimizer_beats_a_file_that_skips_it(tmp_path, flag):
    assert settled("-c", write(tmp_path, {"optim": None}), flag)["optim"] == {}


def test_a_flag_of_the_optimizer_contradicts_skipping_it():
    assert "--opset 19 needs" in hone("config", "--no-optimize", "--opset", 19, status=2).stderr


def test_on_and_off_are_switches_only_where_a_switch_is_due(tmp_path):
    text = "target: {provider: qnn, provider_options: {profiling_level: off}}\n"
    text += "optim: {gelu_fusion: Off}\nexternal_data: yes\n"
    found = settled("-c", write(tmp_path, text, "c.yaml"))
    assert found["compile"]["ep_config"]["provider_options"] == {"profiling_level": "off"}
    assert found["optim"] == {"gelu_fusion": False} and found["external_data"] is True


def test_the_optimizer_takes_its_part_of_a_build_config(tmp_path):
    config = write(tmp_path, settled("--enable-gelu-approximation"))
    model = save(parse("g (float[4] x) => (float[4] y) { y = Gelu(x) }", 20), tmp_path / "m.onnx")
    done = hone("optimize", model, "-c", config, "--no-verify")
    assert "gelu_approximation" in done.stdout and "no use" in done.stderr


def test_yaml_as_windows_saves_it_and_in_any_letter_case(tmp_path):
    text = "\nTarget:\n  Provider: QNN\n\nquant:\n  MODE: QDQ\n  activation-type: UInt16\n"
    text += "inputs:\n  data: beside.npz\n"
    config = tmp_path / "c.yaml"
    config.write_bytes(text.replace("\n", "\r\n").encode("utf-16"))
    data = tmp_path / "beside.npz"
    flags = ["--ep", "qnn", "--precision", "w8a16", "--input-data", data]
    assert settled("-c", config) == settled(*flags)


@pytest.mark.parametrize(
    ("config", "message"),
    [
        ({"quant": {"per_chanel": True}}, "did you mean 'per_channel'"),
        ({"optim": {"gelu_fusoin": True}}, "did you mean 'gelu_fusion'"),
        ({"min_cosine": 0.9}, "belongs in 'budget'"),
        ({"quant": {"mode": "dinamic"}}, "did you mean 'dynamic'"),
        ({"quant": {"samples": -1}}, "quant.samples takes a whole number"),
        ({"quant": True}, "null to skip"),
        ({"quant": {"samples": 4}, "inputs": {"samples": 5}}, "make them agree"),
        ({"search": None}, "nothing would choose the precision"),
        ({"config_version": 3, "novel": 1}, "use a newer hone"),
        ({"inputs": {"data": "absent.npz"}}, "--input-data"),
        (
            {"quant": {"mode": "qdq", "calibration_save_path": "net.onnx"}},
            "would overwrite an input",
        ),
        ({"rules": ["Neg(Neg(x)) -> x"] * 257}, "at most 256"),
        ({"avoid_ops": ["Neg"] * 100001}, "at most 100000 values"),
        ('{"quant": null,}', "no comma after the last"),
        ("// notes\n{}", "no comments"),
    ],
)
def test_a_bad_config_is_refused_with_its_key(tmp_path, config, message):
    assert (
        message in hone("build", linear(tmp_path), "-c", write(tmp_path, config), status=2).stderr
    )
