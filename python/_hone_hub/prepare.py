"""Examples as a model's inputs, made by its own tokenizer or processor."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from . import channel
from .channel import Array, Tensors
from .errors import BadArgument, BadData, cause, require
from .examples import Example, as_file
from .source import Source
from .tasks import Medium, Task

# The size of each axis of each input; None where it is open.
Shapes = Mapping[str, list[int | None]]

_OTHER_NAMES = {"input_mask": "attention_mask", "segment_ids": "token_type_ids"}
_LONGEST_PROMPT = 2048  # each token has logits for a whole vocabulary


def open_picture(content: Any) -> Any:
    from PIL import Image

    try:
        picture = content if isinstance(content, Image.Image) else Image.open(as_file(content))
        picture.load()
    except (OSError, ValueError, Image.DecompressionBombError) as problem:
        name = "a picture" if isinstance(content, bytes) else f"'{content}'"
        raise BadData(f"cannot read {name}: {cause(problem)}") from problem
    return picture


def upright_picture(content: Any) -> Any:
    from transformers.image_utils import load_image

    return load_image(open_picture(content))


def _sound(content: Any, rate: int) -> Array:
    require("hub", "sound", "soundfile", "soxr")
    import soundfile
    import soxr

    name = f"'{content}'" if not isinstance(content, bytes | dict) else "a sound"
    if isinstance(content, dict):
        samples, its_rate = np.asarray(content["array"], np.float32), content["sampling_rate"]
    else:
        try:
            channels, its_rate = soundfile.read(as_file(content), dtype="float32", always_2d=True)
        except (soundfile.SoundFileError, OSError) as problem:
            raise BadData(f"cannot read {name}: {cause(problem)}") from problem
        samples = channels.mean(1)
    if not samples.size:
        raise BadData(f"{name} holds no sound")
    return np.asarray(samples if its_rate == rate else soxr.resample(samples, its_rate, rate))


@dataclass
class Preparer:
    source: Source
    task: Task
    shapes: Shapes  # of the inputs that the model requires
    _resizing: dict[str, Any] | None = None

    @property
    def _main_shape(self) -> list[int | None]:
        usual = ("input_ids", "pixel_values", "input_features", "input_values")
        return next((self.shapes[n] for n in (*usual, *self.shapes) if n in self.shapes), [])

    @property
    def batch(self) -> int | None:
        return self._main_shape[0] if self._main_shape else None

    def tokenize(self, examples: list[Example]) -> Any:
        """As its pipeline does: cut to the model's length, and padded only where it must be."""
        tokenizer = self.source.tokenizer
        fixed = self._main_shape[1] if len(self._main_shape) > 1 else None
        longest = self.source.longest_text
        if self.task.name == "text-generation":
            longest = min(longest, _LONGEST_PROMPT)
            fixed = None if fixed == 1 else fixed  # it reads one token at a time
        if tokenizer.pad_token is None and (fixed or len(examples) > 1):
            tokenizer.pad_token = tokenizer.eos_token
        texts = [example.content for example in examples]
        if self.source.sentence_config.get("do_lower_case"):
            texts = [text.lower() for text in texts]
        wanted = {_OTHER_NAMES.get(name, name) for name in self.shapes}
        has_pairs = examples[0].pair is not None
        return tokenizer(
            texts,
            [example.pair for example in examples] if has_pairs else None,
            is_split_into_words=isinstance(texts[0], list),
            truncation="only_second" if self.task.name == "question-answering" else True,
            max_length=fixed or longest,
            padding="max_length" if fixed else len(examples) > 1,
            return_attention_mask=True,
            return_token_type_ids="token_type_ids" in wanted,
            return_tensors="np",
        )

    def _size_options(self, own: tuple[int, ...]) -> dict[str, Any]:
        """For a model that was given another size than its processor makes."""
        processor, (height, width) = self.source.image_processor, self._main_shape[-2:]
        if not height or not width or (height, width) == own:
            return {}
        channel.warn(f"the model takes {height} x {width} pixels, so its processor is set to that")
        size = {key: value for key, value in dict(processor.size).items() if value}
        exact = {"height": height, "width": width}
        crop = {"crop_size": exact} if getattr(processor, "crop_size", None) else {}
        if size.keys() != {"shortest_edge"}:
            return {"size": exact} | crop
        shorter = round(max(height, width) * size["shortest_edge"] / min(own))
        return {"size": {"shortest_edge": shorter}} | crop

    def _pictures(self, examples: list[Example]) -> Any:
        processor = self.source.image_processor
        pictures = [upright_picture(example.content) for example in examples]
        form = "pt" if self.source.is_timm else "np"  # timm's gives no other
        made = processor(pictures, return_tensors=form, **self._resizing or {})
        own = tuple(made["pixel_values"].shape[-2:])
        if not self._resizing and len(self._main_shape) == 4:
            self._resizing = self._size_options(own)
            return self._pictures(examples) if self._resizing else made
        return made

    def _sounds(self, examples: list[Example]) -> Any:
        extractor = self.source.feature_extractor
        options: dict[str, Any] = {"return_attention_mask": "attention_mask" in self.shapes}
        if len(self._main_shape) == 2:  # the sound itself, and no spectrum
            fixed = self._main_shape[1]
            fitted = {"padding": "max_length", "max_length": fixed, "truncation": True}
            options |= fitted if fixed else {"padding": True}
        rate = extractor.sampling_rate
        sounds = [_sound(example.content, rate) for example in examples]
        return extractor(sounds, sampling_rate=rate, return_tensors="np", **options)

    def tensors(self, examples: list[Example]) -> Tensors:
        """One batch. The library adds a decoder's cache, and checks the shapes."""
        make = {
            Medium.TEXT: self.tokenize,
            Medium.IMAGE: self._pictures,
            Medium.AUDIO: self._sounds,
        }
        made = {name: np.asarray(v) for name, v in make[self.task.medium](examples).items()}
        if "position_ids" in self.shapes and "input_ids" in made:
            made["position_ids"] = np.maximum(made["attention_mask"].cumsum(1) - 1, 0)
        if len(self.shapes) == 1 and not made.keys() & self.shapes.keys():
            return dict(zip(self.shapes, made.values(), strict=False))
        names = {name: _OTHER_NAMES.get(name, name) for name in self.shapes}
        if not made.keys() & names.values():
            raise BadArgument(
                f"the model takes {', '.join(list(self.shapes)[:6])}, and for {self.task.name} the "
                f"processor of '{self.source.name}' gives {', '.join(made)}; check --model-id and "
                "--task"
            )
        return {name: made[theirs] for name, theirs in names.items() if theirs in made}
