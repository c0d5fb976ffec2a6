"""export.py NAME FOLDER: fetches a pretrained model, and writes it as ONNX with its samples."""

import shutil
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import inputs
import numpy as np
import subjects
import timm
import torch
import transformers
from huggingface_hub import hf_hub_download
from subjects import Part

TOKENS, PAST, PROMPT = 128, 63, 64
HELD_OUT_TEXTS = 64  # of which there are more than of pictures
Batch = dict[str, Any]
Sampler = Callable[[int, Part], Batch]


def write_onnx(
    module: Any, call: Callable[..., Any], example: Batch, outputs: list[str], path: Path
) -> None:
    """With TorchScript's exporter, whose graphs the peers' fusions were written for."""

    def axes(name: str) -> dict[int, str]:
        if name.startswith(("past", "present")):
            return {0: "batch", 2: "past" if name.startswith("past") else "total"}
        is_cached = any(other.startswith("past") for other in example)
        if name == "attention_mask" and is_cached:
            return {0: "batch", 1: "total"}
        is_text = name in ("input_ids", "attention_mask", "position_ids")
        return {0: "batch", 1: "tokens"} if is_text or is_cached else {0: "batch"}

    wrapper = torch.nn.Module()
    wrapper.inner = module
    wrapper.forward = call
    torch.onnx.export(
        wrapper.eval(),
        tuple(torch.as_tensor(value) for value in example.values()),
        str(path),
        input_names=list(example),
        output_names=outputs,
        dynamic_axes={name: axes(name) for name in [*example, *outputs]},
        opset_version=17,
        dynamo=False,
    )


def pictures(count: int, part: Part) -> Batch:
    return {"pixel_values": inputs.photographs(count, part)}


def texts(source: str) -> Sampler:
    tokenizer = transformers.AutoTokenizer.from_pretrained(source)
    fitted = {"padding": "max_length", "truncation": True, "max_length": TOKENS}
    return lambda count, part: dict(
        tokenizer(inputs.prose(count, part), return_tensors="np", **fitted)
    )


def prompts(source: str) -> Sampler:
    """Of PROMPT tokens each, so that none is padded."""
    tokenizer = transformers.AutoTokenizer.from_pretrained(source)

    def sample(count: int, part: Part) -> Batch:
        rows = tokenizer(inputs.prose(2 * count, part)).input_ids
        ids = np.array([row[:PROMPT] for row in rows if len(row) >= PROMPT][:count])
        return {"input_ids": ids, "attention_mask": np.ones_like(ids)}

    return sample


def write_prompt_reader(model: Any, example: Batch, path: Path) -> None:
    """A decoder without a cache, which gives the logits after every token of a prompt."""

    def call(ids: Any, mask: Any) -> Any:
        # Spelled out, since transformers 4 builds it in a way that cannot be traced.
        places = torch.arange(ids.shape[1])
        hidden = (places > places[:, None]) | (mask[:, None, None] == 0)
        bias = hidden * torch.finfo(torch.float32).min
        return model(ids, attention_mask=bias, use_cache=False).logits

    write_onnx(model, call, example, ["logits"], path)


def resnet(source: str, path: Path) -> Sampler:
    model = transformers.AutoModelForImageClassification.from_pretrained(source)
    write_onnx(model, lambda x: model(x).logits, pictures(2, Part.CALIBRATION), ["logits"], path)
    return pictures


def timm_model(source: str, path: Path) -> Sampler:
    model = timm.create_model(f"hf_hub:{source}", pretrained=True)
    write_onnx(model, model.forward, pictures(2, Part.CALIBRATION), ["logits"], path)
    return pictures


def minilm(source: str, path: Path) -> Sampler:
    shutil.copyfile(hf_hub_download(source, "onnx/model.onnx"), path)
    return texts("sentence-transformers/all-MiniLM-L6-v2")


def distilbert(source: str, path: Path) -> Sampler:
    model = transformers.AutoModelForSequenceClassification.from_pretrained(
        source, attn_implementation="eager"
    )
    tokenize = texts(source)

    def sample(count: int, part: Part) -> Batch:
        tokens = tokenize(count, part)
        return {name: tokens[name] for name in ("input_ids", "attention_mask")}

    write_onnx(
        model,
        lambda ids, mask: model(ids, mask).logits,
        sample(2, Part.CALIBRATION),
        ["logits"],
        path,
    )
    return sample


def dinov2(source: str, path: Path) -> Sampler:
    model = transformers.AutoModel.from_pretrained(source, attn_implementation="eager")
    write_onnx(
        model, lambda x: model(x).pooler_output, pictures(2, Part.CALIBRATION), ["embedding"], path
    )
    return pictures


def decoder(source: str, path: Path) -> Sampler:
    """One step of generation, after PAST tokens."""
    model = transformers.AutoModelForCausalLM.from_pretrained(source, attn_implementation="eager")
    tokenizer = transformers.AutoTokenizer.from_pretrained(source)
    slots = [
        f"{layer}.{kind}" for layer in range(model.config.n_layer) for kind in ("key", "value")
    ]

    def flatten(cache: Any) -> list[Any]:
        return [tensor for layer in cache.layers for tensor in (layer.keys, layer.values)]

    def step(ids: Any, mask: Any, positions: Any, *past: Any) -> tuple[Any, ...]:
        cache = transformers.DynamicCache()
        for layer in range(len(past) // 2):
            cache.update(past[2 * layer], past[2 * layer + 1], layer)
        done = model(ids, attention_mask=mask, position_ids=positions, past_key_values=cache)
        return done.logits, *flatten(done.past_key_values)

    def sample(count: int, part: Part, new: int = 1) -> Batch:
        rows = [tokenizer(text * 2).input_ids for text in inputs.prose(count, part)]
        ids = np.array([row[: PAST + new] for row in rows])
        past = flatten(model.eval()(torch.as_tensor(ids[:, :PAST])).past_key_values)
        return {
            "input_ids": ids[:, PAST:],
            "attention_mask": np.ones_like(ids),
            "position_ids": np.tile(np.arange(PAST, PAST + new), (count, 1)),
        } | {f"past_key_values.{slot}": t.numpy() for slot, t in zip(slots, past, strict=True)}

    outputs = ["logits", *(f"present.{slot}" for slot in slots)]
    write_onnx(model, step, sample(2, Part.CALIBRATION, new=3), outputs, path)
    return sample


def whisper(source: str, path: Path) -> Sampler:
    """The encoder, which hears 30 seconds at once."""
    model = transformers.WhisperModel.from_pretrained(source, attn_implementation="eager").encoder
    listen = transformers.AutoFeatureExtractor.from_pretrained(source)

    def sample(count: int, part: Part) -> Batch:
        sounds = [inputs.speech(text) for text in inputs.prose(count // 2, part)]
        return {
            "input_features": listen(
                sounds, sampling_rate=16000, return_tensors="np"
            ).input_features
        }

    write_onnx(
        model, lambda x: model(x).last_hidden_state, sample(4, Part.CALIBRATION), ["states"], path
    )
    return sample


EXPORTERS = {
    "resnet-50": resnet,
    "resnet-18": timm_model,
    "minilm": minilm,
    "distilbert": distilbert,
    "dinov2-small": dinov2,
    "distilgpt2": decoder,
    "whisper-tiny": whisper,
}

if __name__ == "__main__":
    name, folder = sys.argv[1], Path(sys.argv[2])
    folder.mkdir(parents=True, exist_ok=True)
    subject = subjects.SUBJECTS[name]
    with torch.no_grad():
        sampler = EXPORTERS[name](subject.source, subjects.original(folder))
        for part in Part:
            reads = subject.family in ("bert", "gpt2")
            count = HELD_OUT_TEXTS if reads and part is Part.HELD_OUT else part.value
            np.savez(subjects.samples(folder, part), **sampler(count, part))
