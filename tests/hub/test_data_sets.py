"""Samples through the `datasets` package: from folders, and from a stand-in for the hub."""

import json

import datasets
import pytest
from support import hone, hone_json
from support.mock_hub import serving
from support.pretrained import reviews, word_counter


def labelled(count):
    """Its classes are in the other order than the model's."""
    texts, labels = zip(*reviews(count), strict=True)
    rows = datasets.Dataset.from_dict({"body": texts, "note": texts[::-1], "stars": labels})
    return rows.cast_column("stars", datasets.ClassLabel(names=["POSITIVE", "NEGATIVE"]))


def accuracy(model, *flags, env):
    columns = ["--column", "body", "--column", "label_column=stars"]
    return hone_json("eval", model, "--mode", "accuracy", *columns, *flags, env=env)["accuracy"]


@pytest.mark.parametrize("saved", ["parquet", "arrow"])
def test_a_split_of_a_local_set(tmp_path, light, saved):
    splits = datasets.DatasetDict(train=labelled(10), test=labelled(30))
    for name, rows in splits.items() if saved == "parquet" else ():
        rows.to_parquet(tmp_path / "set" / f"{name}.parquet")
    if saved == "arrow":
        splits.save_to_disk(tmp_path / "set")
    model, flags = word_counter(tmp_path), ["--dataset", tmp_path / "set", "--split"]
    found = accuracy(model, *flags, "test", env=light)
    assert (found["labels"], found["correct"]) == (30, 27)
    done = hone("run", model, *flags, "dev", status=2, env=light)
    assert "has no split 'dev'; it has train, test" in done.stderr


def test_the_usual_set_of_a_task_is_downloaded_and_announced(tmp_path, light):
    labelled(30).rename_column("body", "text").to_parquet(tmp_path / "set" / "test.parquet")
    card = "---\nconfigs: [{config_name: mrpc, data_files: [{split: train, path: t*t}]}]\n---\n"
    (tmp_path / "set" / "README.md").write_text(card)
    words = ["quantize", word_counter(tmp_path), "--task", "text-classification", "--samples", 20]
    with serving({"nyu-mll/glue": tmp_path / "set"}) as (variables, _):
        done = hone(*words, "--precision", "dynamic", "--json", env=light | variables)
    assert "downloading 20 rows of the data set nyu-mll/glue" in done.stderr
    comparison = json.loads(done.stdout)["comparison"]
    assert (comparison["samples"], comparison["generated_inputs"]) == (5, False)


def test_data_that_cannot_be_had_is_an_error(tmp_path, light):
    config = {"quant": {"task": "text-classification", "dataset_name": "nobody/nothing"}}
    (tmp_path / "winml.json").write_text(json.dumps(config))
    words = ["build", word_counter(tmp_path), "-c", tmp_path / "winml.json", "-o", tmp_path / "out"]
    with serving({}) as (variables, _):
        done = hone(*words, status=2, env=light | variables)
    assert "cannot load the data set 'nobody/nothing'" in done.stderr
    assert not (tmp_path / "out").exists()


def test_the_script_of_a_data_set_is_not_run(tmp_path, light):
    (tmp_path / "set").mkdir()
    (tmp_path / "set" / "set.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    hone("run", word_counter(tmp_path), "--dataset", tmp_path / "set", status=2, env=light)
    assert not (tmp_path / "ran").exists()
