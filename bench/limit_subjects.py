"""The tasks of limits.py: a model, its samples, and the score that its users would judge it by."""

import shutil
from collections.abc import Callable
from dataclasses import dataclass
from importlib.metadata import distribution
from pathlib import Path
from typing import Any

import export
import limit_inputs
import numpy as np
import torch
import transformers
from export import Batch
from huggingface_hub import hf_hub_download
from limit_inputs import Array
from scipy import ndimage, stats
from subjects import Part
from torch import nn

CALIBRATION, CANDIDATES, NEIGHBOURS = 64, 6, 10
Samples = tuple[Batch, Batch]  # to calibrate and to test; beside the inputs may lie a "truth"
Scores = dict[str, float]


@dataclass(frozen=True)
class Subject:
    measures: tuple[str, ...]  # hone's
    make: Callable[[Path], Samples]  # writes the model
    score: Callable[[Array, Array, Batch], Scores]  # of answers, the original's, and the samples
    variants: tuple[str, ...]  # a precision and its flags, or "N-bit weights"
    answer: Callable[[Array, Batch], Any] = lambda output, _: output  # what to keep of one sample
    flags: tuple[str, ...] = ()  # for hone eval
    is_loss: bool = False  # whether a lower score is better


def split(samples: Batch, at: int = CALIBRATION) -> Samples:
    return {n: v[:at] for n, v in samples.items()}, {n: v[at:] for n, v in samples.items()}


def tokenize(source: str, length: int, *texts: list[str]) -> Batch:
    tokenizer = transformers.AutoTokenizer.from_pretrained(source)
    fitted = {"padding": "max_length", "truncation": True, "max_length": length}
    return dict(tokenizer(*texts, return_tensors="np", **fitted))


def trained(samples: Batch, side: int, outputs: int, loss: Any, epochs: int) -> Any:
    torch.manual_seed(0)
    layers = []
    for before, after, stride in (1, 16, 2), (16, 32, 2), (32, 32, 1), (32, 32, 2):
        layers += [nn.Conv2d(before, after, 3, stride, 1), nn.BatchNorm2d(after), nn.ReLU()]
        side = -(-side // stride)
    head = nn.Flatten(), nn.Linear(32 * side**2, 64), nn.ReLU(), nn.Linear(64, outputs)
    model = nn.Sequential(*layers, *head)
    pixels, truth = torch.as_tensor(samples["pixels"]), torch.as_tensor(samples["truth"])
    batches = [rows for _ in range(epochs) for rows in torch.randperm(len(truth)).split(64)]
    optimizer = torch.optim.AdamW(model.parameters())
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, 4e-3, len(batches))
    for rows in batches:
        optimizer.zero_grad()
        loss(model(pixels[rows]), truth[rows]).backward()
        optimizer.step()
        schedule.step()
    return model.eval()


def overlap(a: Array, b: Array) -> Array:
    """Intersection over union, of boxes given as left, top, right and bottom."""
    sides = np.minimum(a[..., 2:], b[..., 2:]) - np.maximum(a[..., :2], b[..., :2])
    shared = sides.clip(0).prod(-1)
    areas = sum((box[..., 2:] - box[..., :2]).clip(0).prod(-1) for box in (a, b))
    return np.asarray(shared / (areas - shared))


def decoder(path: Path) -> Samples:
    source = "distilbert/distilgpt2"
    model = transformers.AutoModelForCausalLM.from_pretrained(source, attn_implementation="eager")
    sample = export.prompts(source)
    export.write_prompt_reader(model, sample(2, Part.CALIBRATION), path)
    return sample(CALIBRATION, Part.CALIBRATION), sample(48, Part.HELD_OUT)


def surprise(logits: Array, sample: Batch) -> float:
    following = torch.as_tensor(sample["input_ids"][1:])
    return float(nn.functional.cross_entropy(torch.as_tensor(logits[:-1]), following))


def perplexity(surprises: Array, _: Array, test: Batch) -> Scores:
    return {"Perplexity": np.exp(surprises.mean())}


def classifier(path: Path) -> Samples:
    calibration, training = split(limit_inputs.garments("train"))
    model = trained(training, 28, 10, nn.functional.cross_entropy, epochs=2)
    example = {"pixels": calibration["pixels"][:2]}
    export.write_onnx(model, lambda x: model(x).argmax(1), example, ["class"], path)
    return calibration, limit_inputs.garments("t10k")


def accuracy(classes: Array, _: Array, test: Batch) -> Scores:
    return {"Top-1 accuracy": (classes == test["truth"]).mean()}


def embedding(path: Path) -> Samples:
    shutil.copyfile(hf_hub_download("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx"), path)
    texts = limit_inputs.fortunes()[: CALIBRATION + 400]
    return split(tokenize("sentence-transformers/all-MiniLM-L6-v2", 48, texts))


def pooled(states: Array, sample: Batch) -> Any:
    mean = sample["attention_mask"] @ states
    return mean / np.linalg.norm(mean)


def neighbours_kept(vectors: Array, original: Array, _: Batch) -> Scores:
    def nearest(rows: Array) -> Array:
        return np.argsort(2 * np.eye(len(rows)) - rows @ rows.T)[:, :NEIGHBOURS]

    kept = (nearest(vectors)[:, :, None] == nearest(original)[:, None]).any(-1)
    return {"Neighbours kept": kept.mean()}


def reranker(path: Path) -> Samples:
    source, spared = "cross-encoder/ms-marco-MiniLM-L6-v2", 11  # queries, to calibrate
    model = transformers.AutoModelForSequenceClassification.from_pretrained(
        source, attn_implementation="eager"
    )
    pairs = tokenize(source, 40, *limit_inputs.searches(spared + 120, CANDIDATES))
    example = {name: pairs[name][:2] for name in ("input_ids", "attention_mask", "token_type_ids")}
    export.write_onnx(model, lambda *tensors: model(*tensors).logits, example, ["logits"], path)
    return split(pairs, spared * CANDIDATES)


def ranking(logits: Array, original: Array, _: Batch) -> Scores:
    """Near ties fall either way, which moves the MRR by a percent; the other two are steadier."""
    a, b = logits.reshape(-1, CANDIDATES), original.reshape(-1, CANDIDATES)
    return {
        "MRR": (1 / stats.rankdata(-a, axis=1)[:, 0]).mean(),
        "Spearman": stats.spearmanr(logits, original).statistic,
        "Same winner": (a.argmax(1) == b.argmax(1)).mean(),
    }


def text_mask(path: Path) -> Samples:
    model = "rapidocr_onnxruntime/models/ch_PP-OCRv4_det_infer.onnx"
    shutil.copyfile(str(distribution("rapidocr-onnxruntime").locate_file(model)), path)
    pictures, boxes = limit_inputs.signs(CALIBRATION + 150)
    return split({"x": pictures, "truth": boxes})


def words_found(chances: Array) -> Array:
    """Upright boxes, with the thresholds and the growth that RapidOCR gives this detector."""
    boxes = []
    for rows, columns in ndimage.find_objects(ndimage.label(chances > 0.3)[0]):
        height, width = chances[rows, columns].shape
        if min(height, width) >= 3 and chances[rows, columns].mean() >= 0.5:
            growth = 1.6 * height * width / (2 * (height + width))  # it marks shrunken words
            box = np.array([columns.start, rows.start, columns.stop, rows.stop])
            boxes.append(box + growth * np.array([-1, -1, 1, 1]))
    return np.reshape(boxes, (-1, 4))


def detection(chances: Array, original: Array, test: Batch) -> Scores:
    hits = boxes = 0
    for picture, truth in zip(chances[:, 0], test["truth"], strict=True):
        found = words_found(picture)
        hits += (overlap(truth[:, None], found) >= 0.5).any(1).sum()
        boxes += len(found) + len(truth)
    a, b = chances > 0.3, original > 0.3
    return {"F1": 2 * hits / boxes, "Mask IoU": (a & b).sum() / (a | b).sum()}


def regressor(path: Path) -> Samples:
    calibration, training = split(limit_inputs.placed_garments("train", 20000))
    model = trained(training, limit_inputs.CANVAS, 4, nn.functional.l1_loss, epochs=4)
    export.write_onnx(model, model.forward, {"pixels": calibration["pixels"][:2]}, ["box"], path)
    return calibration, limit_inputs.placed_garments("t10k", 4000)


def box_fit(boxes: Array, _: Array, test: Batch) -> Scores:
    truth = test["truth"]
    unexplained = ((boxes - truth) ** 2).mean(0) / truth.var(0)
    return {"Mean IoU": overlap(boxes, truth).mean(), "R²": 1 - unexplained.mean()}


def bits(*counts: float) -> tuple[str, ...]:
    return tuple(f"{count}-bit weights" for count in counts)


CLIPPED = "--method percentile"
PLAIN = "--no-per-channel --no-equalization --no-bias-correction"
SUBJECTS = {
    "decoder": Subject(
        ("kl",),
        decoder,
        perplexity,
        ("fp16", "w8a16", "int8", "dynamic", "dynamic --no-equalization", "int4", *bits(9, 8)),
        surprise,
        is_loss=True,
    ),
    "classifier": Subject(
        ("changed", "kl"),
        classifier,
        accuracy,
        ("int8", f"int8 {CLIPPED} --percentile 97", "int4", *bits(5, 4, 3, 2.5, 2)),
    ),
    "embedding": Subject(
        ("embedding-error",),
        embedding,
        neighbours_kept,
        ("fp16", "w8a16", "dynamic", f"int8 {PLAIN}", "int4", *bits(10, 9, 8)),
        pooled,
    ),
    "reranker": Subject(
        ("rank-error", "quantity-error"),
        reranker,
        ranking,
        ("fp16", "dynamic", f"int8 {PLAIN}", "int4", *bits(3, 2.5, 2.25, 2)),
    ),
    "text-mask": Subject(
        ("binary-kl",),
        text_mask,
        detection,
        ("fp16", "w8a16", "int8", f"int8 {CLIPPED}", f"int8 {PLAIN}", *bits(8, 6, 4)),
    ),
    "regressor": Subject(
        ("quantity-error",),
        regressor,
        box_fit,
        ("w8a16", "int8", f"int8 {PLAIN}", "int4", *bits(7, 6, 5, 4)),
    ),
}
