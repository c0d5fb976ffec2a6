"""Folders like those of Hugging Face's models, with a few words and random weights."""

import json

import numpy as np
import onnx
import tokenizers
import torch
import transformers
from PIL import Image

from support import normal, parse, save

_TEXT = "good bad film the a is was very not and fine awful café red green blue one two"
WORDS = _TEXT.split()
SPECIAL = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]"]
VOCABULARY = {word: number for number, word in enumerate(SPECIAL + WORDS)}
SIZE = len(VOCABULARY)


def save_tokenizer(folder, longest=12, wraps=True):
    core = tokenizers.Tokenizer(tokenizers.models.WordLevel(VOCABULARY, "[UNK]"))
    core.pre_tokenizer = tokenizers.pre_tokenizers.WhitespaceSplit()
    if wraps:
        core.post_processor = tokenizers.processors.BertProcessing(("[SEP]", 3), ("[CLS]", 2))
    tokenizer = transformers.PreTrainedTokenizerFast(
        tokenizer_object=core,
        pad_token="[PAD]",
        unk_token="[UNK]",
        eos_token="[SEP]",
        model_max_length=longest,
    )
    tokenizer.save_pretrained(folder)
    return tokenizer


def save_config(folder, architecture, classes=(), **more):
    folder.mkdir(parents=True, exist_ok=True)
    config = {"model_type": "bert", "architectures": [architecture], **more}
    config |= {"id2label": dict(enumerate(classes))} if classes else {}
    (folder / "config.json").write_text(json.dumps(config))


def sentences(count, seed=0):
    random = np.random.default_rng(seed)
    return [" ".join(random.choice(WORDS, random.integers(3, 10))) for _ in range(count)]


def write_lines(path, lines):
    path.write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")
    return path


def picture(width, height, seed=0):
    pixels = np.random.default_rng(seed).integers(0, 256, (height, width, 3), np.uint8)
    return Image.fromarray(pixels)


def echo(folder, **inputs):
    """A model that gives back what it is fed: `NAME` as `NAME_fed`."""
    given = ", ".join(f"{kind} {name}" for name, kind in inputs.items())
    back = ", ".join(f"{kind} {name}_fed" for name, kind in inputs.items())
    body = " ".join(f"{name}_fed = Identity({name})" for name in inputs)
    folder.mkdir(parents=True, exist_ok=True)
    return save(parse(f"g ({given}) => ({back}) {{ {body} }}"), folder / "echo.onnx")


def word_counter(folder, width=64, output="logits"):
    """A classifier that says POSITIVE if a text has more of "good" than of "bad"."""
    table = normal(SIZE, width, scale=0.01)
    table[VOCABULARY["bad"], 0] = table[VOCABULARY["good"], 1] = 4
    head = normal(width, 2, scale=0.01, seed=1)
    head[:2] = np.eye(2)
    text = f"""g (int64[batch,tokens] input_ids, int64[batch,tokens] attention_mask)
        => (float[batch,2] {output}) <int64[1] one = {{1}}, int64[1] two = {{2}}> {{
        rows = Gather(table, input_ids)
        shown = Cast<to = 1>(attention_mask)
        weights = Unsqueeze(shown, two)
        masked = Mul(rows, weights)
        total = ReduceSum<keepdims = 0>(masked, one)
        {output} = MatMul(total, head)
    }}"""
    save_config(folder, "BertForSequenceClassification", ["NEGATIVE", "POSITIVE"])
    save_tokenizer(folder)
    return save(parse(text, table=table, head=head), folder / "model.onnx")


def reviews(count):
    """Texts and their labels for word_counter(), which gets all but every tenth right."""
    texts = [text.replace("good", "the").replace("bad", "a") for text in sentences(count)]
    kinds = [("bad", "NEGATIVE"), ("good", "POSITIVE")]
    return [
        (f"{kinds[i % 2][0]} {text}", kinds[(i + (i % 10 == 0)) % 2][1])
        for i, text in enumerate(texts)
    ]


_BERT = {"vocab_size": SIZE, "hidden_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2}
_BERT |= {"intermediate_size": 32, "max_position_embeddings": 32, "initializer_range": 0.5}


def save_model(folder, kind, config, **tokenizer):
    torch.manual_seed(0)
    model = kind(config).eval()
    model.save_pretrained(folder)
    if hasattr(config, "vocab_size"):
        save_tokenizer(folder, **tokenizer)
    return model


def bert(folder, head="ForSequenceClassification", **more):
    kind = getattr(transformers, f"Bert{head}")
    return save_model(folder, kind, transformers.BertConfig(**_BERT, **more))


def gpt2(folder):
    sizes = {"n_embd": 16, "n_layer": 2, "n_head": 2, "n_positions": 32, "initializer_range": 0.5}
    config = transformers.GPT2Config(vocab_size=SIZE, bos_token_id=2, eos_token_id=3, **sizes)
    return save_model(folder, transformers.GPT2LMHeadModel, config, wraps=False)


def t5(folder):
    sizes = {"d_model": 64, "d_kv": 16, "d_ff": 128, "num_layers": 1, "num_heads": 2}
    tokens = {"decoder_start_token_id": 0, "eos_token_id": 3, "pad_token_id": 0}
    config = transformers.T5Config(vocab_size=SIZE, initializer_factor=2.0, **sizes, **tokens)
    model = save_model(folder, transformers.T5ForConditionalGeneration, config)
    (folder / "generation_config.json").write_text(json.dumps(tokens | {"max_length": 10}))
    return model


def dims_of(path):
    graph = onnx.load(path).graph
    return {
        value.name: [dim.dim_param or dim.dim_value for dim in value.type.tensor_type.shape.dim]
        for value in (*graph.input, *graph.output)
    }
