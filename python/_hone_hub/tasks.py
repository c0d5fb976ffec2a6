"""What each of Hugging Face's tasks reads, gives, and is measured by."""

import difflib
from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import Enum

from .errors import BadArgument


class Medium(Enum):
    TEXT = "text"
    IMAGE = "image"
    AUDIO = "audio"


@dataclass(frozen=True)
class DataSet:
    name: str
    split: str | None = None
    subset: str | None = None
    revision: str | None = None
    columns: tuple[str, ...] = ()


@dataclass(frozen=True)
class Task:
    name: str
    medium: Medium
    heads: tuple[str, ...]  # how the names of its architectures end, and of transformers' classes
    outputs: Mapping[str, str]  # the kind of each, by its usual name
    metrics: tuple[str, ...] = ()  # the usual one first
    samples: DataSet | None = None  # winml's for calibrating
    labelled: DataSet | None = None  # winml's for `eval`
    aliases: tuple[str, ...] = field(default=(), kw_only=True)
    takes_pairs: bool = field(default=False, kw_only=True)

    @property
    def writes_text(self) -> bool:
        return self.name in ("text-generation", "text2text-generation")

    @property
    def gives_features(self) -> bool:
        return self.heads == ("",)


_MRPC = DataSet("nyu-mll/glue", "train", "mrpc")
_STS = DataSet("mteb/stsbenchmark-sts", "test")
_WIKITEXT = DataSet("Salesforce/wikitext", "test", "wikitext-2-raw-v1")
_IMAGENET = DataSet("timm/mini-imagenet", "train")
_ADE = DataSet("nielsr/ade20k-demo", "train")
_TEXT, _IMAGE, _AUDIO = Medium
_LOGITS = {"logits": "classes"}
_FEATURES = dict.fromkeys(
    ("sentence_embedding", "last_hidden_state", "token_embeddings", "pooler_output"), "embedding"
)

_SEQUENCE, _LABELS = ("ForSequenceClassification",), ("accuracy", "f1")

# fmt: off
TASKS = (
    Task("text-classification", _TEXT, _SEQUENCE, _LOGITS, (*_LABELS, "spearman"), _MRPC,
         DataSet("nyu-mll/glue", "validation", "mrpc"),
         aliases=("sentiment-analysis", "zero-shot-classification")),
    Task("text-ranking", _TEXT, _SEQUENCE, {"logits": "quantity"}, ("spearman",), _MRPC, _STS,
         aliases=("reranking",), takes_pairs=True),
    Task("token-classification", _TEXT, ("ForTokenClassification",), _LOGITS, ("f1", "accuracy"),
         _MRPC, DataSet("BramVanroy/conll2003", "validation"), aliases=("ner",)),
    Task("question-answering", _TEXT, ("ForQuestionAnswering",),
         {"start_logits": "classes", "end_logits": "classes"}, ("f1", "accuracy"),
         DataSet("rajpurkar/squad", "train"), DataSet("rajpurkar/squad", "validation"),
         takes_pairs=True),
    Task("fill-mask", _TEXT, ("ForMaskedLM",), _LOGITS, (), _MRPC),
    Task("feature-extraction", _TEXT, ("",), _FEATURES, ("spearman",), _MRPC, _STS,
         aliases=("text-feature-extraction",)),
    Task("sentence-similarity", _TEXT, ("",), _FEATURES, ("spearman",), _MRPC, _STS),
    Task("text-generation", _TEXT, ("ForCausalLM", "LMHeadModel"), _LOGITS, ("perplexity",),
         _WIKITEXT, _WIKITEXT, aliases=("text-generation-with-past",)),
    Task("text2text-generation", _TEXT, ("ForSeq2SeqLM", "ForConditionalGeneration", "MTModel"),
         _LOGITS, ("wer",), _MRPC, aliases=("translation", "summarization")),
    Task("image-classification", _IMAGE, ("ForImageClassification",), _LOGITS, _LABELS, _IMAGENET,
         DataSet("timm/mini-imagenet", "test")),
    Task("image-feature-extraction", _IMAGE, ("",), _FEATURES, (), _IMAGENET),
    Task("object-detection", _IMAGE, ("ForObjectDetection",), _LOGITS | {"pred_boxes": "quantity"},
         ("map",), _IMAGENET,
         DataSet("detection-datasets/coco", "val", columns=("box_format=xyxy",))),
    Task("image-segmentation", _IMAGE, ("ForSemanticSegmentation",), _LOGITS, ("miou",), _ADE, _ADE,
         aliases=("semantic-segmentation",)),
    Task("depth-estimation", _IMAGE, ("ForDepthEstimation",), {"predicted_depth": "quantity"}, (),
         DataSet("sayakpaul/nyu_depth_v2", "validation", revision="refs/convert/parquet")),
    Task("image-to-text", _IMAGE, ("ForImageTextToText", "VisionEncoderDecoderModel"), _LOGITS,
         ("wer",)),
    Task("audio-classification", _AUDIO, ("ForAudioClassification", *_SEQUENCE), _LOGITS, _LABELS),
    Task("automatic-speech-recognition", _AUDIO,
         ("ForSpeechSeq2Seq", "ForCTC", "ForConditionalGeneration"), _LOGITS, ("wer",)),
)
# fmt: on

EMBEDDING_TEXT = ("feature-extraction", "sentence-similarity")


def find(name: str) -> Task | None:
    word = name.lower().replace("_", "-")
    return next((task for task in TASKS if word in (task.name, *task.aliases)), None)


def named(name: str) -> Task:
    if task := find(name):
        return task
    names = [task.name for task in TASKS]
    nearest = difflib.get_close_matches(name, names, 1, 0.8)
    hint = f"did you mean '{nearest[0]}'?" if nearest else f"the tasks are {', '.join(names)}"
    raise BadArgument(f"unknown task '{name}'; {hint}")


def of_architecture(architecture: str, medium: Medium) -> Task | None:
    """The task whose head it has. One without a head gives features."""
    fitting = [
        (len(head), -place)
        for place, task in enumerate(TASKS)
        for head in task.heads
        if task.medium is medium and architecture.endswith(head)
    ]
    return TASKS[-max(fitting)[1]] if fitting else None
