"""A model's folder, on this machine or on the hub: its config, its processors and its task."""

import hashlib
import json
import re
from collections.abc import Iterable
from functools import cache, cached_property
from pathlib import Path
from typing import Any

from . import channel, tasks
from .errors import BadArgument, BadModel, NotInstalled, Unreachable, cause, require
from .tasks import Medium, Task

# Neither weights nor code.
_SMALL_FILES = ["*.json", "*.txt", "*.model", "*.spm", "*.codes", "*.tiktoken", "*.jinja"]
POOLING = "pooling.json"  # its step of sentence-transformers, in a folder without subfolders
_WEIGHTS = ("model*.safetensors", "pytorch_model*.bin")


@cache
def _announce(name: str) -> None:
    channel.say(f"downloading {name} from Hugging Face")


def download(name: str, patterns: list[str]) -> Path:
    """Into Hugging Face's own cache, which also serves when the hub is out of reach."""
    require("hub", f"cannot open '{name}': no such file, and a model's ID", "huggingface_hub")
    import huggingface_hub
    import tqdm

    class Progress(tqdm.tqdm):  # type: ignore[misc]
        has_begun = False

        def display(self, *_: object, **__: object) -> None:
            if self.unit == "B" and self.total and self.n < self.total:
                _announce(name)
                Progress.has_begun = True
                channel.progress("downloading, in kB", int(self.n) // 1000, -(-self.total // 1000))

        def __init__(self, *arguments: object, **keywords: Any) -> None:
            keywords.pop("name", None)
            super().__init__(*arguments, **keywords | {"disable": False})

    try:
        folder = huggingface_hub.snapshot_download(
            name, allow_patterns=patterns, tqdm_class=Progress
        )
    except Exception as problem:  # the hub's client raises those of several libraries
        raise Unreachable(
            f"cannot open '{name}': no such file, and Hugging Face gives no model of that ID; "
            f"check the name, or run `hf auth login` if it is private. The cause: {cause(problem)}"
        ) from problem
    if Progress.has_begun:
        channel.progress("downloading, in kB", 1, 1)
    return Path(folder)


class Source:
    def __init__(self, name: str) -> None:
        self.name = name
        self.is_local = Path(name).is_dir()
        self.folder = Path(name) if self.is_local else download(name, _SMALL_FILES)

    def fetch(self, patterns: Iterable[str]) -> list[Path]:
        """The files of the first pattern that has any."""
        for pattern in patterns:
            if not self.is_local and not any(self.folder.glob(pattern)):
                download(self.name, [pattern, f"{pattern}_data", f"{pattern}.data"])
            if found := sorted(self.folder.glob(pattern)):
                return found
        return []

    def weights(self) -> list[Path]:
        return self.fetch(_WEIGHTS)

    def read(self, name: str) -> Any:
        """A JSON file, or {} if there is none."""
        path = self.folder / name
        try:
            return json.loads(path.read_bytes()) if path.is_file() else {}
        except ValueError as problem:
            raise BadModel(f"'{path}' is damaged: {problem}") from problem

    @cached_property
    def config(self) -> dict[str, Any]:
        return dict(self.read("config.json"))

    def digest(self, names: Iterable[str]) -> str:
        files = [self.folder / name for name in names]
        content = b"".join(path.read_bytes() for path in files if path.is_file())
        return hashlib.sha256(content).hexdigest()

    @property
    def is_timm(self) -> bool:
        return "pretrained_cfg" in self.config

    @property
    def class_names(self) -> list[str]:
        names = {int(number): name for number, name in self.config.get("id2label", {}).items()}
        return [str(names.get(number, "")) for number in range(max(names, default=-1) + 1)]

    @cached_property
    def sentence_config(self) -> dict[str, Any]:
        return dict(self.read("sentence_bert_config.json"))

    @cached_property
    def sentence_steps(self) -> list[tuple[str, str]]:
        """What sentence-transformers does after the encoder: each step's type, and its folder."""
        steps = self.read("modules.json")
        return [(step["type"].rpartition(".")[2], step["path"]) for step in list(steps)[1:]]

    @cached_property
    def states_pooling(self) -> dict[str, Any]:
        folder = dict(self.sentence_steps).get("Pooling")
        return dict(self.read(f"{folder}/config.json" if folder else POOLING))

    @cached_property
    def pooling(self) -> list[str]:
        """How it makes one vector of a text, in sentence-transformers' words and order."""
        config = self.states_pooling
        stated = config.get("pooling_mode") or [
            re.sub("^pooling_mode_|_tokens?$", "", key)
            for key, is_on in sorted(config.items(), key=lambda item: ("last" in item[0], item[0]))
            if key.startswith("pooling_mode_") and is_on
        ]
        return [stated] if isinstance(stated, str) else list(stated) or ["mean"]

    @cached_property
    def _preprocessing(self) -> dict[str, Any]:
        nested = self.read("processor_config.json")
        inner = nested.get("feature_extractor") or nested.get("image_processor")
        return dict(inner or self.read("preprocessor_config.json"))

    @property
    def medium(self) -> Medium:
        if "sampling_rate" in self._preprocessing:
            return Medium.AUDIO
        return Medium.IMAGE if self._preprocessing or self.is_timm else Medium.TEXT

    @property
    def scores_once(self) -> bool:
        return len(self.class_names) == 1 or self.config.get("num_labels") == 1

    def task(self) -> Task | None:
        """The one that it was trained for."""
        if self.is_timm:
            has_head = self.config.get("num_classes")
            return tasks.named("image-classification" if has_head else "image-feature-extraction")
        if any(kind == "Pooling" for kind, _ in self.sentence_steps):
            return tasks.named("sentence-similarity")
        architecture = next(iter(self.config.get("architectures") or ()), None)
        return tasks.of_architecture(architecture, self.medium) if architecture else None

    def load(self, loader: str, what: str, **options: Any) -> Any:
        """By one of transformers' Auto classes, which then runs none of the model's own code."""
        require("hub", f"the {what} of '{self.name}'", "transformers")
        import transformers

        try:
            return getattr(transformers, loader).from_pretrained(
                self.folder, trust_remote_code=False, **options
            )
        except ImportError as problem:
            raise NotInstalled(
                f"the {what} of '{self.name}' needs more packages; run: pip install "
                f"'hone-onnx[export]'. The cause: {cause(problem)}"
            ) from problem
        except Exception as problem:  # whatever a damaged file makes its reader raise
            if "trust_remote_code" in str(problem):
                raise BadModel(
                    f"the {what} of '{self.name}' is code of its own, which hone never runs; load "
                    "it yourself, and give hone.export() the module, or hone the tensors"
                ) from problem
            raise BadModel(
                f"cannot load the {what} of '{self.name}': {cause(problem)}"
            ) from problem

    @cached_property
    def tokenizer(self) -> Any:
        tokenizer = self.load("AutoTokenizer", "tokenizer")
        # From a config alone, transformers makes one that knows no words.
        if len(tokenizer) <= len(tokenizer.all_special_tokens) + 1:
            raise BadArgument(f"'{self.name}' has no tokenizer; name its model with --model-id")
        return tokenizer

    @cached_property
    def image_processor(self) -> Any:
        return self.load("AutoImageProcessor", "image processor")

    @cached_property
    def feature_extractor(self) -> Any:
        return self.load("AutoFeatureExtractor", "feature extractor")

    @cached_property
    def longest_text(self) -> int:
        """In tokens."""
        positions = self.config.get("max_position_embeddings") or self.config.get("n_positions")
        own = self.sentence_config.get("max_seq_length")
        return int(min(filter(None, (own, self.tokenizer.model_max_length, positions, 1 << 20))))
