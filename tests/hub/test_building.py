"""One command from a model's ID or folder to a folder that a server can use."""

import json
import shutil

import numpy as np
import pytest
import torch
import transformers
from support import hone, hone_json, session
from support.mock_hub import serving
from support.pretrained import bert, reviews, sentences, t5, word_counter, write_lines

QUICK = ["--precision", "dynamic", "--iterations", 3, "--no-kernels"]


@pytest.fixture
def texts(tmp_path):
    return write_lines(tmp_path / "texts.txt", [text for text, _ in reviews(32)])


def test_an_id_is_downloaded_exported_once_and_built(tmp_path, full, texts):
    model = bert(tmp_path / "repository")
    (tmp_path / "repository" / "own.py").write_text("raise SystemExit")
    with serving({"team/tiny.v2": tmp_path / "repository"}) as (variables, asked):
        options = {"env": full | variables, "cwd": tmp_path}
        done = hone("build", "team/tiny.v2", "--input-data", texts, "--no-quant", **options)
        assert "downloading team/tiny.v2" in done.stderr and "32 samples from" in done.stderr
        assert not any(path.endswith(".py") for path in asked)
        done = hone("export", "-m", "team/tiny.v2", "-o", "alone/m.onnx", **options)
        assert "using the earlier export" in done.stderr
        assert [path.name for path in (tmp_path / "alone").iterdir()] == ["m.onnx"]
        words = ["eval", "alone/m.onnx", "--reference", "alone/m.onnx", "--input-data", texts]
        assert hone_json(*words, **options)["comparison"]["samples"] == 32
        assert "no such file" in hone("perf", "team/typo", status=2, **options).stderr
    out = tmp_path / "tiny.v2_build"
    tokens = transformers.AutoTokenizer.from_pretrained(out)(
        sentences(3), padding=True, return_tensors="pt"
    )
    [logits] = session(out / "model.onnx").run(None, {n: t.numpy() for n, t in tokens.items()})
    with torch.no_grad():
        np.testing.assert_allclose(logits, model(**tokens).logits, atol=1e-4)
    assert str(tmp_path).encode() not in (out / "model_original.onnx").read_bytes()


def test_a_repository_of_onnx_files_needs_no_pytorch(tmp_path, light, texts):
    word_counter(tmp_path / "repository")
    with serving({"team/ready": tmp_path / "repository"}) as (variables, _):
        words = ["perf", "team/ready", "--input-data", texts, "--iterations", 2]
        assert hone_json(*words, env=light | variables)["passed"]


def test_weights_without_pytorch_name_the_extra(tmp_path, light):
    bert(tmp_path / "weights")
    done = hone("export", tmp_path / "weights", status=2, env=light)
    assert "pip install 'hone-onnx[export]'" in done.stderr


def test_a_build_is_reused_and_repeated_by_its_config(tmp_path, light, texts):
    word_counter(tmp_path / "source", width=4096)
    model = shutil.move(tmp_path / "source" / "model.onnx", tmp_path / "m.onnx")
    words = ["build", model, "--model-id", tmp_path / "source", "--input-data", texts, *QUICK]
    first = hone_json(*words, "-o", tmp_path / "out", env=light)
    assert first["processor_files"] == ["tokenizer.json", "tokenizer_config.json", "config.json"]
    config = tmp_path / "out" / "build_config.json"
    assert json.loads(config.read_text())["inputs"]["model_id"] == "../source"
    done = hone("build", model, "-c", config, "-o", tmp_path / "again", env=light)
    assert "the config was recorded with" not in done.stderr
    assert (tmp_path / "again/model.onnx").read_bytes() == (
        tmp_path / "out/model.onnx"
    ).read_bytes()
    assert "models" in hone_json(*words, "-o", tmp_path / "out", env=light)["reused"]
    tokenizer = tmp_path / "source" / "tokenizer.json"
    tokenizer.write_text(tokenizer.read_text().replace('"film"', '"movie"'))
    assert hone_json(*words, "-o", tmp_path / "out", env=light)["reused"] == []
    assert (tmp_path / "out" / "tokenizer.json").read_bytes() == tokenizer.read_bytes()


def test_a_compiler_in_a_child_gets_the_same_samples(tmp_path, light, texts):
    words = ["compile", word_counter(tmp_path), "--input-data", texts, "-o", tmp_path / "c.onnx"]
    result = hone_json(*words, env=light)
    assert (result["validation"]["samples"], result["validation"]["generated_inputs"]) == (
        16,
        False,
    )


def test_an_encoder_and_its_decoder_are_built_and_judged_together(tmp_path, full, light):
    model, folder, out = t5(tmp_path / "t5"), tmp_path / "t5_onnx", tmp_path / "out"
    hone("export", tmp_path / "t5", env=full)
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    texts = sentences(32)
    written = [model.generate(**tokenizer(t, return_tensors="pt"), max_length=10)[0] for t in texts]
    rows = [
        {"text": t, "label": tokenizer.decode(w, skip_special_tokens=True)}
        for t, w in zip(texts, written, strict=True)
    ]
    data = write_lines(tmp_path / "d.jsonl", [json.dumps(row) for row in rows])
    result = hone_json("eval", folder, "--mode", "accuracy", "--input-data", data, env=light)
    assert (result["metric"]["name"], result["accuracy"]["value"]) == ("wer", 0)

    words = ["build", folder, "--input-data", data, "-o", out, "--iterations", 3, "--no-kernels"]
    result = hone_json(*words, "--precision", "dynamic", env=light)
    assert result["files"] == ["encoder_model.onnx", "decoder_model.onnx"]
    decoder = result["parts"]["decoder_model"]["stages"]["quantized"]["comparison"]
    assert decoder["stepped"] and not decoder["generated_inputs"]
    assert result["whole"]["samples"] == 8 and result["whole"]["kl"] > 0
    words = ["eval", out, "--reference", folder, "--input-data", data, "--max-kl", "1e-9"]
    assert hone_json(*words, status=1, env=light)["whole"]["samples"] == 32

    words = ["build", folder, "--input-data", data, "-o", out, "--iterations", 3, "--no-kernels"]
    loose_encoder = ["--goal", "size", "--max-embedding-error", 1, "--max-kl", "1e-7"]
    done = hone(*words, *loose_encoder, "--json", env=light)
    assert "so encoder_model gets less of it" in done.stderr
    assert json.loads(done.stdout)["whole"]["kl"] <= 1e-7
