"""A task's metric in `eval`, and as the budget of a build."""

import csv
import json

import numpy as np
import onnx
import pytest
import transformers
from PIL import Image
from support import hone, hone_json, normal, parse, save
from support.pretrained import (
    SIZE,
    VOCABULARY,
    picture,
    reviews,
    save_config,
    save_tokenizer,
    sentences,
    word_counter,
    write_lines,
)

TEXT = "int64[batch,tokens] input_ids"


def write_table(path, rows):
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows(rows)
    return path


def write_records(path, records):
    return write_lines(path, map(json.dumps, records))


def score(model, data, *flags, env):
    result = hone_json("eval", model, "--mode", "accuracy", "--input-data", data, *flags, env=env)
    return result["metric"]["name"], pytest.approx(result["accuracy"]["value"], rel=1e-5)


def by_token(folder, architecture, classes=(), **tables):
    """Each output is a row of its table for each token."""
    shapes = {n: ",".join(["batch", "tokens", *map(str, t.shape[1:])]) for n, t in tables.items()}
    outputs = ", ".join(f"float[{shape}] {name}" for name, shape in shapes.items())
    body = " ".join(f"{name} = Gather({name}_table, input_ids)" for name in tables)
    weights = {f"{name}_table": table.astype(np.float32) for name, table in tables.items()}
    save_config(folder, architecture, classes)
    return save(parse(f"g ({TEXT}) => ({outputs}) {{ {body} }}", **weights), folder / "m.onnx")


def marks(*words):
    return np.isin(np.arange(SIZE), [VOCABULARY[word] for word in words]) * 5.0


def test_a_classifier_and_its_reference(tmp_path, light):
    model = word_counter(tmp_path)
    data = write_table(tmp_path / "reviews.csv", [("text", "label"), *reviews(40)])
    assert score(model, data, "--metric", "f1", env=light) == ("f1", 100 * 40 / 44)
    wrong = onnx.load(model)
    wrong.graph.node[-1].output[0] = "right"
    wrong.graph.node.append(onnx.helper.make_node("Neg", ["right"], ["logits"]))
    words = [
        "eval",
        save(wrong, tmp_path / "wrong.onnx"),
        "--reference",
        model,
        "--mode",
        "accuracy",
    ]
    result = hone_json(*words, "--input-data", data, "--max-accuracy-drop", 5, status=1, env=light)
    assert (result["reference_accuracy"]["top1"], result["accuracy"]["correct"]) == (90, 4)
    assert result["drop"] == 80


def test_entities_are_counted_whole(tmp_path, light):
    table = np.stack([np.ones(SIZE), marks("red", "blue"), marks("film")], 1)
    model = by_token(tmp_path, "BertForTokenClassification", ["O", "B-X", "I-X"], logits=table)
    save_tokenizer(tmp_path)
    records = [
        {"tokens": ["a", "red", "film"], "ner_tags": ["O", "B-X", "I-X"]},
        {"tokens": ["blue", "one", "red"], "ner_tags": ["B-X", "I-X", "O"]},
    ]
    assert score(model, write_records(tmp_path / "d.jsonl", records), env=light) == ("f1", 40)
    save_config(tmp_path, "BertForTokenClassification")
    data = write_records(tmp_path / "d.jsonl", [{"tokens": ["a", "red"], "ner_tags": [0, 0]}])
    done = hone("eval", model, "--mode", "accuracy", "--input-data", data, status=2, env=light)
    assert "--metric accuracy" in done.stderr
    assert score(model, data, "--metric", "accuracy", env=light) == ("accuracy", 50)


def test_answers_are_spans_of_the_context(tmp_path, light):
    tables = {"start_logits": marks("red"), "end_logits": marks("film")}
    model = by_token(tmp_path, "BertForQuestionAnswering", **tables)
    save_tokenizer(tmp_path)
    records = [
        {"question": "red film", "context": "one red fine film two", "answers": {"text": answers}}
        for answers in (["two", "The red fine film."], ["fine"])
    ]
    assert score(model, write_records(tmp_path / "d.jsonl", records), env=light) == ("f1", 75)


def test_the_start_of_an_answer_is_a_choice_among_the_tokens(tmp_path, light):
    """Far below 0, where a Sigmoid of each score would see no change."""
    first, second = marks("red") - 30, marks("blue") - 30
    text = f"""g ({TEXT}) => (float[batch,tokens] start_logits, float[batch,tokens] end_logits) {{
        rows = Gather(table, input_ids)
        both = MatMul(rows, head)
        starts, ends = Split<axis = 2>(both)
        start_logits = Squeeze(starts, last)
        end_logits = Squeeze(ends, last)
    }}"""
    weights = {"head": np.eye(2, dtype=np.float32), "last": np.array([2])}
    save_config(tmp_path, "BertForQuestionAnswering")
    models = [
        save(parse(text, table=np.float32([start, first]).T, **weights), tmp_path / f"{name}.onnx")
        for name, start in (("a", first), ("b", second))
    ]
    save_tokenizer(tmp_path)
    data = write_lines(tmp_path / "d.txt", ["the film\tred blue"] * 2)
    words = ["eval", models[1], "--reference", models[0], "--input-data", data]
    start, end = hone_json(*words, status=1, env=light)["comparison"]["measures"]
    assert (start["answers"], start["changed"], end["changed"]) == (2, 2, 0)
    assert start["value"] >= 5 * (np.exp(5) - 1) / (np.exp(5) + 6) - 1e-4


def test_perplexity_needs_no_labels(tmp_path, light):
    table = normal(SIZE, SIZE)
    model = by_token(tmp_path, "GPT2LMHeadModel", ["LABEL_0"], logits=table)
    save_tokenizer(tmp_path, wraps=False)
    texts = sentences(6)
    chances = np.exp(table) / np.exp(table).sum(1, keepdims=True)
    tokens = [[VOCABULARY[word] for word in text.split()] for text in texts]
    surprise = -np.log(np.concatenate([chances[row[:-1], row[1:]] for row in tokens]))
    expected = ("perplexity", np.exp(surprise.mean()))
    assert score(model, write_lines(tmp_path / "t.txt", texts), env=light) == expected


def test_spearman_of_the_cosines_of_pairs(tmp_path, light):
    table = np.zeros((SIZE, 2))
    for word, angle in {"red": 0, "green": 0.3, "blue": 0.9, "one": 1.4}.items():
        table[VOCABULARY[word]] = np.cos(angle), np.sin(angle)
    model = by_token(tmp_path, "BertModel", last_hidden_state=table)
    save_tokenizer(tmp_path)
    rows = [
        ("sentence1", "sentence2", "score"),
        ("red", "green green", 5),
        ("red", "blue", 1),
        ("red", "one", 2),
    ]
    assert score(model, write_table(tmp_path / "sts.csv", rows), env=light) == ("spearman", 50)


def constant(folder, architecture, classes, **outputs):
    """A model of pictures that gives the same for each."""
    save_config(folder, architecture, classes)
    transformers.ViTImageProcessorPil(size={"height": 4, "width": 4}).save_pretrained(folder)
    declared = ", ".join(f"float{list(a.shape)} {name}" for name, a in outputs.items())
    body = " ".join(f"{name} = Identity({name}_value)" for name in outputs)
    weights = {f"{name}_value": a.astype(np.float32) for name, a in outputs.items()}
    text = f"g (float[1,3,4,4] pixel_values) => ({declared}) {{ {body} }}"
    (folder / "photos").mkdir()
    picture(20, 10).save(folder / "photos" / "a.png")
    return save(parse(text, **weights), folder / "m.onnx")


def test_miou_at_the_size_of_the_mask(tmp_path, light):
    logits = np.array([[[[1, -1]], [[-1, 1]]]])  # the left half is class 0
    model = constant(tmp_path, "SegformerForSemanticSegmentation", "ab", logits=logits)
    (tmp_path / "masks").mkdir()
    mask = np.tile(np.array([0] * 5 + [1] * 13 + [255] * 2, np.uint8), (10, 1))
    Image.fromarray(mask).save(tmp_path / "masks" / "a.png")
    found = score(model, tmp_path / "photos", "--labels", tmp_path / "masks", env=light)
    assert found == ("miou", 100 * (5 / 10 + 8 / 13) / 2)


def test_map_from_coco_labels(tmp_path, light):
    logits = np.array([[[0, 9, 0], [9, 0, 0]]])
    boxes = np.array([[[0.25, 0.5, 0.5, 1], [0.75, 0.5, 0.5, 1]]])
    model = constant(
        tmp_path, "DetrForObjectDetection", ["cat", "dog"], logits=logits, pred_boxes=boxes
    )
    coco = {
        "images": [{"id": 7, "file_name": "a.png"}],
        "categories": [{"id": 1, "name": "dog"}, {"id": 2, "name": "cat"}],
        "annotations": [
            {"image_id": 7, "category_id": 1, "bbox": [0, 0, 10, 10]},
            {"image_id": 7, "category_id": 2, "bbox": [10, 0, 7.2, 10]},  # 5 of 10 overlaps pass
        ],
    }
    (tmp_path / "coco.json").write_text(json.dumps(coco))
    assert score(model, tmp_path / "photos", "--labels", tmp_path / "coco.json", env=light) == (
        "map",
        75,
    )


def test_a_metric_is_the_budget_of_a_build(tmp_path, light):
    data = write_table(tmp_path / "reviews.csv", [("text", "label"), *reviews(80)])
    words = [
        "build",
        word_counter(tmp_path, width=4096),
        "--input-data",
        data,
        "-o",
        tmp_path / "out",
    ]
    flags = ["--metric", "f1", "--max-accuracy-drop", 1, "--precision", "dynamic", "--no-kernels"]
    result = hone_json(*words, *flags, env=light)
    accuracy = result["stages"]["quantized"]["comparison"]["accuracy"]
    assert accuracy["metric"]["name"] == "f1" and accuracy["labels"] == 20
    assert 80 < accuracy["before"] == accuracy["after"] < 100 and accuracy["within_budget"]
    assert "F1" in hone(*words, *flags, env=light).stdout


def test_labels_that_the_original_only_guesses_are_refused(tmp_path, light):
    rows = [(text, i // 2 % 2) for i, (text, _) in enumerate(reviews(40))]
    data = write_table(tmp_path / "reviews.csv", [("text", "label"), *rows])
    words = ["quantize", word_counter(tmp_path), "--input-data", data, "--max-accuracy-drop", 1]
    assert "no better than chance" in hone(*words, status=2, env=light).stderr
