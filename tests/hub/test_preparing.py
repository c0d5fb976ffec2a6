"""The tensors that hone feeds are those of the model's own processor."""

import json

import numpy as np
import pytest
import soundfile
import soxr
import transformers
from support import hone, hone_json
from support.pretrained import (
    echo,
    picture,
    reviews,
    save_config,
    save_tokenizer,
    word_counter,
    write_lines,
)

TOKENS = dict.fromkeys(["input_ids", "attention_mask", "token_type_ids"], "int64[batch,tokens]")


def fed(model, data, *flags, env):
    """For each sample, what the model was given."""
    record = model.parent / "run.json"
    hone("run", model, "--input-data", data, *flags, "-o", record, env=env)
    return [
        {o["name"].removesuffix("_fed"): np.reshape(o["value"], o["shape"]) for o in s["outputs"]}
        for s in json.loads(record.read_text())["samples"]
    ]


def assert_equal(samples, expected):
    assert len(samples) == len(expected)
    for sample, wanted in zip(samples, expected, strict=True):
        for name, values in sample.items():
            np.testing.assert_array_equal(values.astype(wanted[name].dtype), wanted[name])


def test_lines_of_text_go_through_the_tokenizer_beside_the_model(tmp_path, light):
    tokenizer = save_tokenizer(tmp_path)
    texts = ["good café", "the film is not very good and not very bad and a red one", "unknown"]
    (tmp_path / "texts.txt").write_bytes("\r\n\r\n".join(texts).encode("utf-16"))
    samples = fed(echo(tmp_path, **TOKENS), tmp_path / "texts.txt", env=light)
    options = {"truncation": True, "return_token_type_ids": True, "return_tensors": "np"}
    assert_equal(samples, [tokenizer([text], **options) for text in texts])
    assert samples[1]["input_ids"].shape == (1, 12)


def test_pairs_are_padded_to_a_fixed_length_and_batch(tmp_path, light):
    tokenizer = save_tokenizer(tmp_path / "tokenizer")
    model = echo(tmp_path, **dict.fromkeys(TOKENS, "int32[2,9]"))
    rows = ["id;premise;hypothesis", "1;good film;not bad", '2;"a; red one";fine']
    flags = ["--model-id", tmp_path / "tokenizer", "--task", "text-classification"]
    samples = fed(model, write_lines(tmp_path / "pairs.csv", rows), *flags, env=light)
    options = {"padding": "max_length", "max_length": 9, "return_token_type_ids": True}
    pairs = ["good film", "a; red one"], ["not bad", "fine"]
    assert_equal(samples, [tokenizer(*pairs, **options, return_tensors="np")])


def test_pictures_keep_the_sizes_that_their_processor_gives(tmp_path, light):
    processor = transformers.DetrImageProcessorPil(size={"shortest_edge": 8, "longest_edge": 20})
    processor.save_pretrained(tmp_path)
    model = echo(tmp_path, pixel_values="float[N,3,H,W]", pixel_mask="int64[N,H,W]")
    (tmp_path / "photos").mkdir()
    pictures = [picture(30, 20), picture(12, 24, seed=1).convert("L")]
    for number, each in enumerate(pictures):
        each.save(tmp_path / "photos" / f"{number}.png")
    samples = fed(model, tmp_path / "photos", env=light)
    assert_equal(
        samples, [processor(each.convert("RGB"), return_tensors="np") for each in pictures]
    )
    assert [sample["pixel_mask"].shape for sample in samples] == [(1, 8, 12), (1, 16, 8)]


def test_the_tokenizer_of_another_model_does_not_stop_pictures(tmp_path, light):
    word_counter(tmp_path)
    picture(4, 4).save(tmp_path / "a.png")
    [sample] = fed(echo(tmp_path, pixels="uint8[1,4,4,3]"), tmp_path / "a.png", env=light)
    np.testing.assert_array_equal(sample["pixels"][0], picture(4, 4))


def test_image_flags_keep_the_preparation_that_they_describe(tmp_path, light):
    transformers.ViTImageProcessorPil(size={"height": 4, "width": 4}).save_pretrained(tmp_path)
    picture(4, 4).save(tmp_path / "a.png")
    model = echo(tmp_path, pixels="float[1,3,4,4]")
    [sample] = fed(model, tmp_path / "a.png", "--scale", "1", env=light)
    np.testing.assert_array_equal(sample["pixels"][0].transpose(1, 2, 0), picture(4, 4))


def test_sound_is_mixed_and_resampled_for_the_feature_extractor(tmp_path, full):
    extractor = transformers.WhisperFeatureExtractor(feature_size=8, chunk_length=1)
    extractor.save_pretrained(tmp_path)
    (tmp_path / "sounds").mkdir()
    noise = np.random.default_rng(0).uniform(-0.5, 0.5, (11025, 2))
    soundfile.write(tmp_path / "sounds" / "a.wav", noise[:, 0], 16000)
    soundfile.write(tmp_path / "sounds" / "b.flac", noise, 22050)
    samples = fed(echo(tmp_path, input_features="float[N,8,100]"), tmp_path / "sounds", env=full)
    mono, stereo = (
        soundfile.read(f, dtype="float32")[0] for f in sorted(tmp_path.glob("sounds/*"))
    )
    sounds = [mono, soxr.resample(stereo.mean(1), 22050, 16000)]
    assert_equal(samples, [extractor(s, sampling_rate=16000, return_tensors="np") for s in sounds])


def test_a_table_of_tensors_beside_a_tokenizer_stays_tensors(tmp_path, light):
    save_tokenizer(tmp_path)
    model = echo(tmp_path, input_ids="int64[N,2]")
    rows = ["input_ids_0,input_ids_1,comment", "7,9,a good film"]
    [sample] = fed(model, write_lines(tmp_path / "ids.csv", rows), env=light)
    assert sample["input_ids"].tolist() == [[7, 9]]


@pytest.mark.parametrize(
    ("config", "kind"),
    [({}, "classes"), ({"problem_type": "multi_label_classification"}, "probabilities")],
)
def test_the_task_settles_the_kind_of_an_output(tmp_path, light, config, kind):
    model = word_counter(tmp_path, output="y")
    save_config(tmp_path, "BertForSequenceClassification", ["a", "b"], **config)
    texts = write_lines(tmp_path / "t.txt", [text for text, _ in reviews(8)])
    words = ["eval", model, "--reference", model, "--input-data", texts]
    comparison = hone_json(*words, env=light)["comparison"]
    assert (comparison["samples"], comparison["generated_inputs"]) == (8, False)
    assert [(o["kind"], o["kind_stated"]) for o in comparison["outputs"]] == [(kind, True)]


def test_a_task_does_not_ask_for_a_comparison(tmp_path, light):
    texts = write_lines(tmp_path / "t.txt", [text for text, _ in reviews(8)])
    words = ["quantize", word_counter(tmp_path), "--input-data", texts, "--no-verify"]
    assert "on 8 samples" in hone(*words, env=light).stdout


def test_a_folder_of_private_texts_gives_a_private_model(tmp_path, light):
    (tmp_path / "notes").mkdir()
    for number, (text, _) in enumerate(reviews(4)):
        write_lines(tmp_path / "notes" / f"{number}.txt", [text]).chmod(0o600)
    hone("quantize", word_counter(tmp_path), "--input-data", tmp_path / "notes", env=light)
    assert (tmp_path / "model_qdq.onnx").stat().st_mode & 0o077 == 0


def test_a_folder_of_models_prepares_samples_in_each_child(tmp_path, light):
    word_counter(tmp_path / "models")
    texts = write_lines(
        tmp_path / "t.txt", ["good film", "a very bad film", "the film is fine too"]
    )
    result = hone_json(
        "perf", "--folder", tmp_path / "models", "--input-data", texts, "--iterations", 2, env=light
    )
    assert result["passed"] and "int64[1,6]" in json.dumps(result)  # the text of median length


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--task", "text-clasification"], "did you mean 'text-classification'?"),
        (["--task", "question-answering"], "reads two texts at a time"),
        (["--column", "body"], "has no column 'body'; it has 1"),
        (["--split", "test"], "--split is for a data set"),
        (["--dataset", "x"], "--dataset or --input-data, not both"),
    ],
)
def test_flags_that_do_not_fit_the_samples_are_refused(tmp_path, light, flags, message):
    texts = write_lines(tmp_path / "t.txt", ["good film"])
    done = hone("run", word_counter(tmp_path), "--input-data", texts, *flags, status=2, env=light)
    assert message in done.stderr


def test_text_without_a_tokenizer_names_the_flag(tmp_path, light):
    texts = write_lines(tmp_path / "t.txt", ["good film"])
    words = [
        "run",
        echo(tmp_path, **TOKENS),
        "--input-data",
        texts,
        "--task",
        "text-classification",
    ]
    assert "--model-id" in hone(*words, status=2, env=light).stderr


def test_no_code_of_the_model_or_of_the_working_folder_runs(tmp_path, light):
    model, trace = echo(tmp_path, **TOKENS), tmp_path / "ran"
    for name in ("own.py", "transformers.py"):
        (tmp_path / name).write_text(f"open({str(trace)!r}, 'w')")
    config = {"auto_map": {"AutoTokenizer": ["own.Own", None]}, "tokenizer_class": "Own"}
    (tmp_path / "tokenizer_config.json").write_text(json.dumps(config))
    texts = write_lines(tmp_path / "t.txt", ["good film"])
    done = hone("run", model, "--input-data", texts, status=2, env=light, cwd=tmp_path)
    assert "which hone never runs" in done.stderr and not trace.exists()
