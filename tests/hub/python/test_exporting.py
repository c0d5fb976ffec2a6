"""Exports give what their sources give, at other sizes than they were traced and checked on."""

import json

import numpy as np
import pandas as pd
import pytest
import torch
import transformers
from sklearn.compose import make_column_transformer
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from support import normal, session
from support.pretrained import (
    SIZE,
    bert,
    dims_of,
    gpt2,
    picture,
    reviews,
    save_model,
    sentences,
    word_counter,
)

import hone
from _hone_hub import tasks
from _hone_hub.errors import BadArgument
from _hone_hub.export import pretrained
from _hone_hub.parts import Whole
from _hone_hub.source import Source

ENCODER_AND_DECODER = {
    "encoder_layers": 1,
    "decoder_layers": 1,
    "encoder_attention_heads": 2,
    "decoder_attention_heads": 2,
    "encoder_ffn_dim": 16,
    "decoder_ffn_dim": 16,
}


def export(folder, task=None):
    source = Source(str(folder))
    pretrained.write(source, tasks.named(task) if task else source.task(), folder, None)
    return folder / "model.onnx"


def run(path, inputs):
    loaded = session(path)
    outputs = loaded.run(
        None, {value.name: np.asarray(inputs[value.name]) for value in loaded.get_inputs()}
    )
    return dict(zip([value.name for value in loaded.get_outputs()], outputs, strict=True))


def assert_same(outputs, expected):
    for name, values in outputs.items():
        np.testing.assert_allclose(values, expected[name].detach(), atol=2e-4, rtol=1e-3)


def tokens_of(folder):
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    return tokenizer(sentences(5), padding=True, return_tensors="pt")


@pytest.mark.parametrize(
    ("head", "names"),
    [
        ("ForTokenClassification", ["logits"]),
        ("ForQuestionAnswering", ["start_logits", "end_logits"]),
        ("Model", ["last_hidden_state"]),
    ],
)
def test_text_encoders(tmp_path, head, names):
    model = bert(tmp_path, head)
    outputs = run(export(tmp_path), tokens_of(tmp_path))
    assert list(outputs) == names
    assert_same(outputs, model(**tokens_of(tmp_path)))
    assert dims_of(tmp_path / "model.onnx")["input_ids"] == ["batch", "tokens"]


def test_a_sentence_model_pools_and_normalizes(tmp_path):
    model = bert(tmp_path, "Model")
    steps = [
        {"type": f"sentence_transformers.models.{k}", "path": k}
        for k in ("Transformer", "Pooling", "Normalize")
    ]
    (tmp_path / "modules.json").write_text(json.dumps(steps))
    (tmp_path / "Pooling").mkdir()
    modes = {"pooling_mode_cls_token": False, "pooling_mode_mean_tokens": True}
    (tmp_path / "Pooling" / "config.json").write_text(json.dumps(modes))
    tokens = tokens_of(tmp_path)
    total = (model(**tokens).last_hidden_state * tokens["attention_mask"][..., None]).sum(1)
    expected = {"sentence_embedding": total / total.norm(dim=1, keepdim=True)}
    assert_same(run(export(tmp_path), tokens), expected)


def test_a_head_that_was_never_trained_is_refused(tmp_path):
    bert(tmp_path, "Model")
    with pytest.raises(BadArgument, match=r"would be random; its task is feature-extraction"):
        export(tmp_path, "text-classification")


def test_a_decoder_reads_a_prompt_and_then_steps_on_its_cache(tmp_path):
    model, tokens = gpt2(tmp_path), torch.randint(SIZE, (2, 11))
    path = export(tmp_path)
    cache = {
        name: np.zeros((2, 2, 0, 8), np.float32)
        for name in dims_of(path)
        if name.startswith("past")
    }
    for first, end in ((0, 9), (9, 10), (10, 11)):
        inputs = {"input_ids": tokens[:, first:end], "attention_mask": np.ones((2, end), np.int64)}
        inputs["position_ids"] = np.tile(np.arange(first, end), (2, 1))
        outputs = run(path, inputs | cache)
        assert_same(
            {"logits": outputs.pop("logits")}, {"logits": model(tokens).logits[:, first:end]}
        )
        cache = {name.replace("present", "past_key_values"): a for name, a in outputs.items()}


def test_a_detector_takes_pictures_of_any_size(tmp_path):
    sizes = {"hidden_sizes": [8], "depths": [1], "embedding_size": 8, "out_features": ["stage1"]}
    config = transformers.DetrConfig(
        backbone_config=transformers.ResNetConfig(**sizes),
        d_model=16,
        num_queries=3,
        **ENCODER_AND_DECODER,
    )
    model = save_model(tmp_path, transformers.DetrForObjectDetection, config)
    processor = transformers.DetrImageProcessor(size={"shortest_edge": 24, "longest_edge": 64})
    processor.save_pretrained(tmp_path)
    inputs = processor([picture(50, 23), picture(20, 31)], return_tensors="pt")
    outputs = run(export(tmp_path), inputs)
    assert list(outputs) == ["logits", "pred_boxes"]
    assert_same(outputs, model(**inputs))


def test_speech_is_written_as_transformers_writes_it(tmp_path):
    tokens = {"decoder_start_token_id": 2, "eos_token_id": 3, "pad_token_id": 3, "bos_token_id": 3}
    config = transformers.WhisperConfig(
        vocab_size=SIZE,
        d_model=16,
        num_mel_bins=8,
        max_source_positions=50,
        max_target_positions=14,
        **ENCODER_AND_DECODER,
        init_std=0.5,
        **tokens,
    )
    model = save_model(tmp_path, transformers.WhisperForConditionalGeneration, config)
    transformers.WhisperFeatureExtractor(feature_size=8, chunk_length=1).save_pretrained(tmp_path)
    model.generation_config = transformers.GenerationConfig(
        lang_to_id={"<|en|>": 5, "<|de|>": 6},
        task_to_id={"transcribe": 7, "translate": 8},
        no_timestamps_token_id=SIZE - 1,
        suppress_tokens=[9, SIZE - 1],
        begin_suppress_tokens=[3],
        is_multilingual=True,
        max_length=14,
        **tokens,
    )
    model.generation_config.save_pretrained(tmp_path)
    export(tmp_path)
    files = [tmp_path / "encoder_model.onnx", tmp_path / "decoder_model.onnx"]
    heard = normal(1, 8, 100)
    prompt, written = Whole(Source(str(tmp_path)), files, 1).generate({"input_features": heard})
    expected = model.generate(
        torch.as_tensor(heard), task="transcribe", return_dict_in_generate=True
    )
    assert len(prompt) == 4 and prompt + written == expected.sequences[0].tolist()


class Tagger(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.layers = torch.nn.Sequential(torch.nn.Embedding(9, 4), torch.nn.Dropout(0.5))

    def forward(self, words, gain):
        states = self.layers(words) * gain[:, None, None]
        return {"states": states, "mean": states.mean(1)}


def test_a_module_gets_a_dynamic_batch_and_stays_in_its_mode(tmp_path):
    module, inputs = Tagger(), (torch.tensor([[1, 2, 3]]), torch.ones(1))
    result = hone.export(module, tmp_path / "m.onnx", inputs, dynamic_axes={"words": {1: "length"}})
    assert module.training and result["models"][0]["check"]["runs"] == 3
    assert dims_of(tmp_path / "m.onnx")["states"] == ["batch", "length", 4]
    others = {"words": torch.randint(9, (5, 7)), "gain": torch.rand(5)}
    assert_same(run(tmp_path / "m.onnx", others), module.eval()(**others))


def test_a_module_of_fixed_sizes_says_how_to_keep_them(tmp_path):
    class Flat(torch.nn.Module):
        def forward(self, x, unused):
            return x.view(1, 6) * 2

    inputs = (torch.ones(1, 2, 3), None)
    with pytest.raises(hone.ModelError, match=r"dynamic_axes=\{\}"):
        hone.export(Flat(), tmp_path / "m.onnx", inputs)
    hone.export(Flat(), tmp_path / "m.onnx", inputs, dynamic_axes={})
    assert dims_of(tmp_path / "m.onnx") == {"x": [1, 2, 3], "output": [1, 6]}


def test_a_pipeline_of_texts(tmp_path):
    texts, labels = zip(*reviews(20), strict=True)
    model = make_pipeline(TfidfVectorizer(), LogisticRegression()).fit(texts, labels)
    plain = ["Good film", "very bad film"]
    hone.export(model, tmp_path / "m.onnx", plain)
    outputs = run(tmp_path / "m.onnx", {"input": np.array(plain, object)[:, None]})
    np.testing.assert_allclose(outputs["probabilities"], model.predict_proba(plain), atol=1e-5)


def test_an_export_that_differs_from_its_module_is_not_written(tmp_path):
    class Moody(torch.nn.Module):
        def forward(self, x):
            return x + 1 if torch.compiler.is_exporting() else x + 2

    with pytest.raises(hone.ModelError, match="differs from the source's"):
        hone.export(Moody(), tmp_path / "m.onnx", torch.ones(2, 3))
    assert not list(tmp_path.iterdir())


def test_a_pipeline_of_scikit_learn(tmp_path):
    table = pd.DataFrame({"age": normal(40), "home town": ["x", "y", "z", "y"] * 10})
    columns = make_column_transformer((StandardScaler(), ["age"]), (OneHotEncoder(), ["home town"]))
    model = make_pipeline(columns, LogisticRegression()).fit(
        table, np.where(table.age > 0, "old", "young")
    )
    hone.export(model, tmp_path / "m.onnx", table[:5])
    outputs = run(tmp_path / "m.onnx", {"age": table[["age"]], "home_town": table[["home town"]]})
    assert list(outputs["label"]) == list(model.predict(table))
    np.testing.assert_allclose(outputs["probabilities"], model.predict_proba(table), atol=1e-5)

    ridge = Ridge().fit(normal(20, 3), normal(20))
    hone.export(ridge, tmp_path / "r.onnx", normal(4, 3))
    [found] = run(tmp_path / "r.onnx", {"input": normal(7, 3, seed=1)}).values()
    np.testing.assert_allclose(found[:, 0], ridge.predict(normal(7, 3, seed=1)), atol=1e-5)


def test_a_stage_takes_a_folder_and_texts_in_memory(tmp_path):
    word_counter(tmp_path)
    texts, labels = zip(*reviews(20), strict=True)
    assert hone.accuracy(tmp_path, input_data=texts, labels=labels)["accuracy"]["value"] == 90
