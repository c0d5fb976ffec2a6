"""No command replaces what the user did not name, or shows what they keep to themselves."""

import json
import os
import shutil
import time
from pathlib import Path

import numpy as np
import onnx
import pytest
from support import fixture_provider, hone, normal, parse, save, session
from support.building import QUICK, contents, linear

X = {"x": normal(2, 64)}
TIMED = ("--iterations", 2, "--warmup", 0)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    linear(tmp_path)
    np.savez("s.npz", x=normal(8, 64))
    before = os.umask(0o022)
    yield tmp_path
    os.umask(before)


def refusal(folder, *words):
    before = contents(folder)
    said = hone(*words, status=2).stderr
    assert contents(folder) == before
    return said


def with_weights(name, location):
    onnx.save(onnx.load("net.onnx"), name, save_as_external_data=True, location=location)


def modes(*paths):
    return {Path(path).stat().st_mode & 0o777 for path in paths}


@pytest.mark.parametrize(
    ("words", "default"),
    [
        (["optimize"], "net_opt.onnx"),
        (["quantize", "--precision", "fp16"], "net_qdq.onnx"),
        (["extract", "--outputs", "y"], "net_part.onnx"),
        (["compile"], "net_compiled.onnx"),
        (["report", *TIMED], "net_report.html"),
    ],
)
def test_a_name_of_hones_choosing_replaces_only_its_own_output(folder, words, default):
    words = [*words, "net.onnx"]
    (folder / default).write_text("mine")
    assert "add --overwrite" in refusal(folder, *words)
    assert "--no-overwrite keeps" in refusal(folder, *words, "-o", default, "--no-overwrite")
    for insisting in ["-o", default], []:
        hone(*words, *insisting)
        made = (folder / default).read_bytes()
        assert made != b"mine"
    time.sleep(0.02)  # a file's clock may tick that seldom
    (folder / default).write_bytes(made.swapcase())  # in place, and as long
    assert "add --overwrite" in refusal(folder, *words)
    hone(*words, "--overwrite")
    assert (folder / default).read_bytes() != made.swapcase()


def test_an_output_that_was_renamed_is_the_users(folder):
    hone("optimize", "net.onnx")
    Path("net_opt.onnx").rename("net_qdq.onnx")
    assert "add --overwrite" in refusal(folder, "quantize", "net.onnx")


def test_saved_levels_replace_nothing(folder):
    words = ["perf", "net.onnx", "--save-levels", ".", *TIMED]
    (folder / "net_basic.onnx").write_text("mine")
    assert "add --overwrite" in refusal(folder, *words)
    hone(*words, "--overwrite")
    onnx.checker.check_model("net_basic.onnx")


@pytest.mark.parametrize("other", ["v1.onnx", "model.onnx~"])
@pytest.mark.parametrize("command", ["optimize", "compile"])
def test_weights_stay_with_a_model_that_was_renamed_or_copied(folder, other, command):
    with_weights("new.onnx", "new.onnx.data")
    with_weights("model.onnx", "model.onnx.data")
    words = [command, "new.onnx", "-o", "model.onnx"]
    shutil.copy("model.onnx", other)
    assert f"{other}' needs" in refusal(folder, *words)
    Path("model.onnx").unlink()
    assert f"{other}' needs" in refusal(folder, *words)
    Path(other).unlink()  # the model may have moved to another folder
    assert "add --overwrite" in refusal(folder, *words)
    hone(*words, "--overwrite")
    if os.name == "nt":
        return  # where making a link takes a privilege
    Path("latest.onnx").symlink_to("model.onnx")
    hone(*words)
    np.testing.assert_allclose(
        *(session(m).run(None, X) for m in ("latest.onnx", "net.onnx")), atol=1e-5
    )


def test_a_context_stays_with_a_compiled_model_that_was_copied(folder):
    save(parse("g (float[4] x) => (float[4] y) { y = Relu(x) }"), "relu.onnx")
    words = ["compile", "relu.onnx", "-o", "c.onnx", *fixture_provider.FLAGS]
    hone(*words)
    hone(*words)
    shutil.copy("c.onnx", "kept.onnx")
    assert "kept.onnx' needs" in refusal(folder, *words)


@pytest.mark.parametrize(
    "words",
    [
        "config net.onnx -c c.json -o s.npz",
        "config net.onnx -c c.json -o s.npz --input-data net.onnx",
        "build net.onnx -c c.json --log-file s.npz",
        "build net.onnx -c c.json --precision int8 --calibration-save s.npz",
        "optimize net.onnx -c c.json -o s.npz",
        "perf net.onnx --input-data s.npz --trace s.npz",
        "run net.onnx --input-data s.npz -o s.npz",
        "run --folder . --csv s.npz",
        "run net.onnx --input-data . --log-file cat.jpg",
        "inspect split.onnx --log-file weights.bin",
        "perf net.onnx --reference split.onnx --csv weights.bin",
        "optimize split.onnx -o weights.bin",
    ],
)
def test_an_input_is_spared_even_from_one_who_insists(folder, words):
    (folder / "c.json").write_text('{"inputs": {"data": "s.npz"}}')
    (folder / "cat.jpg").write_text("a picture")
    with_weights("split.onnx", "weights.bin")
    insisting = [] if words.startswith("inspect") else ["--overwrite"]
    assert "would overwrite an input" in refusal(folder, *words.split(), *insisting)


@pytest.mark.parametrize(
    "words",
    [
        "analyze net.onnx --log-file new/../net.onnx",
        "optimize net.onnx --input-data s.npz -o new/deep/../../s.npz",
        "perf net.onnx --save-levels new/..",
        "build net.onnx -c c.yaml -o out",
    ],
)
@pytest.mark.posix("a '..' that is not resolved by its spelling alone")
def test_a_way_through_a_missing_folder_leads_to_no_file(folder, words):
    (folder / "c.yaml").write_text("quant: {mode: qdq, calibration_save_path: new/../s.npz}")
    assert "'..' after a folder that is not there" in refusal(folder, *words.split())
    assert not (folder / "new").exists()


def test_another_hard_link_to_an_input_may_be_replaced_but_not_appended_to(folder):
    before = (folder / "net.onnx").read_bytes()
    os.link("net.onnx", "twin.onnx")
    assert "would overwrite an input" in refusal(
        folder, "inspect", "net.onnx", "--log-file", "twin.onnx"
    )
    hone("compile", "net.onnx", "-o", "twin.onnx")
    assert (folder / "net.onnx").read_bytes() == before
    hone("build", "net.onnx", "-o", "out", "--precision", "dynamic", *QUICK)
    stage = (folder / "out/net_quantized.onnx").read_bytes()
    hone("build", "out/net_quantized.onnx", "-o", "out", *QUICK)
    assert (folder / "out/net_quantized.onnx").read_bytes() == stage


def test_a_model_that_misses_the_budget_does_not_replace_its_original(folder):
    x = normal(16, 64)
    x[:, 0] *= 1e4  # one range cannot serve both this column and the others
    weight = normal(64, 64)
    weight[0] = 0
    save(parse("g (float[n, 64] x) => (float[n, 64] y) { y = MatMul(x, w) }", w=weight), "m.onnx")
    np.savez("wide.npz", x=x)
    words = ["quantize", "m.onnx", "--input-data", "wide.npz", "--no-equalization", "-o"]
    said = refusal(folder, *words, "./m.onnx")
    assert "misses the default budget, so it does not replace" in said and "--overwrite" in said
    assert "was not checked" in refusal(folder, *words, "m.onnx", "--no-verify")
    hone(*words, "apart.onnx")
    hone(*words, "m.onnx", "--overwrite")
    assert (folder / "m.onnx").read_bytes() == (folder / "apart.onnx").read_bytes()
    before = (folder / "net.onnx").stat().st_size
    hone("quantize", "net.onnx", "--precision", "fp16", "-o", "net.onnx")
    assert (folder / "net.onnx").stat().st_size < 0.6 * before


WRITERS = [
    "optimize -o out/m.onnx --external-data --log-file out/log",
    "optimize -o out/m.onnxtxt",
    "quantize -o out/m.onnx --calibration-save out/s.json",
    "compile -o out/m.onnx",
    "run -o out/y.npz",
    "eval --reference net.onnx -o out/r.json",
    "perf --iterations 2 --csv out/r.csv --trace out/t.json --save-levels out",
    "report --iterations 2 -o out/r.html",
    "config -o out/c.json",
    "build --iterations 2 -o out --precision int8 --external-data --calibration-save out/s.json",
]


@pytest.mark.parametrize("words", WRITERS)
@pytest.mark.posix("file modes")
def test_outputs_are_no_more_readable_than_inputs(folder, words):
    for private, mode in ("net.onnx", 0o640), ("s.npz", 0o600):
        Path(private).chmod(mode)
        shutil.rmtree("out", ignore_errors=True)
        hone(*words.split(), "net.onnx", "--input-data", "s.npz")
        assert modes(*(folder / "out").iterdir()) == {mode}


@pytest.mark.posix("file modes")
def test_a_replaced_file_keeps_its_mode_unless_an_input_is_private(folder):
    def run(*flags):
        hone("optimize", "net.onnx", "-o", "m.onnx")
        hone("build", "net.onnx", "-o", "out", *QUICK, *flags)

    run()
    own = ["m.onnx", "out/report.html", "out/build_manifest.json", "out/net_original.onnx"]
    assert modes(*own, "out/model.onnx") == {0o644}
    for mode in 0o600, 0o664:
        for path in own:
            Path(path).chmod(mode)
        run("--rebuild")
        assert modes(*own) == {mode} and modes("out/model.onnx") == {0o644}
    Path("net.onnx").chmod(0o400)
    run()  # which reuses the build
    assert modes("m.onnx", *(folder / "out").iterdir()) == {0o600}


@pytest.mark.posix("file modes")
def test_a_private_part_makes_the_whole_private(folder):
    (folder / "data/test_data_set_0").mkdir(parents=True)
    onnx.save_tensor(onnx.numpy_helper.from_array(X["x"]), "data/test_data_set_0/input_0.pb")
    Path("data/test_data_set_0/input_0.pb").chmod(0o600)
    hone("run", "net.onnx", "--input-data", "data", "-o", "y.npz")
    with_weights("split.onnx", "weights.bin")
    Path("weights.bin").chmod(0o600)
    hone("inspect", "split.onnx", "--log-file", "log")
    for command, flags in ("optimize", ["--external-data"]), ("compile", []):
        (folder / f"{command}.onnx").touch(0o600)
        hone(command, "net.onnx", "-o", f"{command}.onnx", *flags)
    assert modes("y.npz", "log", "optimize.onnx.data", "compile.onnx.data") == {0o600}


@pytest.mark.posix("file modes")
def test_an_output_for_a_group_goes_to_that_group(folder):
    others = [1] if os.geteuid() == 0 else [g for g in os.getgroups() if g != os.getegid()]
    if not others:
        pytest.skip("this user has one group")
    os.chown("net.onnx", -1, others[0])
    Path("net.onnx").chmod(0o640)
    hone("optimize", "net.onnx", "-o", "m.onnx")
    assert Path("m.onnx").stat().st_gid == others[0] and modes("m.onnx") == {0o640}
    Path("s.npz").chmod(0o640)  # of another group, so that none may read both
    hone("optimize", "net.onnx", "-o", "both.onnx", "--input-data", "s.npz")
    assert modes("both.onnx") == {0o600}


@pytest.mark.parametrize("target", [[], ["--ep", "qnn", "--no-compile"], fixture_provider.FLAGS])
def test_records_name_no_folder_and_still_work_after_a_move(folder, target):
    home = folder / "first home"
    home.mkdir()
    target = [shutil.copy(w, home) if w == fixture_provider.LIBRARY else w for w in target]
    text = "g (float[n, 64] x) => (float[n, 16] y) { h = MatMul(x, w) y = Relu(h) }"
    save(parse(text, w=normal(64, 16)), home / "net.onnx")
    shutil.move("s.npz", home)
    given = [home / "net.onnx", "--input-data", home / "s.npz", *target]
    hone("build", *given, "-o", home / "out", *QUICK)
    hone("config", *given, "-o", home / "configs" / "c.json")
    for record in *(home / "out").glob("*.json"), home / "out/report.html", home / "configs/c.json":
        assert folder.name not in record.read_text() and "first home" not in record.read_text()
    moved = home.rename(folder / "second")
    for config in "out/build_config.json", "configs/c.json":
        assert json.loads((moved / config).read_text())["inputs"]["data"] == "../s.npz"
    flags = ["-c", moved / "out/build_config.json", "-o", "again", "--trust-config", *QUICK]
    hone("build", moved / "net.onnx", *flags)
    assert (folder / "again/model.onnx").read_bytes() == (moved / "out/model.onnx").read_bytes()


def test_a_report_names_no_folder_but_tells_its_models_apart(folder):
    for name in "v1", "v2":
        (folder / name).mkdir()
        shutil.copy("net.onnx", name)
    models = [folder / "v2/net.onnx", "--reference", folder / "v1/net.onnx"]
    printed = hone("report", *models, "-o", "r.html", "--json", *TIMED).stdout
    report = json.loads(printed)
    names = [report[key]["name"].replace(os.sep, "/") for key in ("model", "reference")]
    assert names == ["v2/net.onnx", "v1/net.onnx"]
    assert '"/' not in printed and folder.name not in printed + (folder / "r.html").read_text()


def test_a_message_in_a_record_loses_its_folders(folder):
    (folder / "libbroken.so").write_text("no library")
    flags = ["--ep", "qnn", "--ep-library", folder / "libbroken.so", "--no-compile"]
    hone("build", "net.onnx", "-o", "out", *flags, *QUICK)
    page = (folder / "out" / "report.html").read_text()
    assert "libbroken.so" in page and folder.name not in page
