"""An encoder and its decoder, run as one model that writes a text."""

import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from .channel import Array, Tensors
from .errors import BadModel
from .prepare import Shapes
from .session import Session
from .source import Source

ENCODER, DECODER = "encoder_model", "decoder_model"
_LONGEST = 256  # tokens, where the model states no limit


def shapes_of(session: Session) -> Shapes:
    return {
        name: [size if isinstance(size, int) else None for size in value.shape]
        for name, value in session.inputs.items()
    }


def _as_past(outputs: Tensors) -> Tensors:
    return {name.replace("present", "past_key_values"): a for name, a in outputs.items()}


class Decoding:
    """One text under way. A decoder without a cache reads all of it again in each step."""

    def __init__(self, decoders: Sequence[Session], context: Tensors) -> None:
        self._decoders, self._state = decoders, dict(context)
        self.tokens: list[int] = []

    def _next_decoder(self) -> Session:
        return self._decoders[-1 if self.tokens else 0]

    def inputs(self, tokens: list[int]) -> Tensors:
        decoder = self._next_decoder()
        has_cache = any(
            name.startswith("past") and "encoder" not in name for name in decoder.inputs
        )
        seen = len(self.tokens) if has_cache else 0
        every = [*self.tokens, *tokens]
        new, places = np.array([every[seen:]]), np.arange(seen, len(every))
        known = {
            "input_ids": new,
            "decoder_input_ids": new,
            "use_cache_branch": np.array([seen > 0]),
        }
        known |= {"cache_position": places, "position_ids": places[None]}
        known |= {"decoder_attention_mask": np.ones((1, len(every)), np.int64)} | self._state
        for name, shape in shapes_of(decoder).items():
            if name not in known and not (name.startswith("past") and len(shape) == 4):
                raise BadModel(f"no part before it gives the decoder's input '{name}'")
            if name not in known:
                known[name] = np.zeros((1, shape[1] or 0, 0, shape[3] or 0), np.float32)
        return {name: known[name] for name in decoder.inputs}

    def read(self, tokens: list[int]) -> Array:
        """Gives the logits of the next token."""
        outputs = self._next_decoder().run(self.inputs(tokens))
        # The encoder's keys and values never change, and a later step may give stand-ins.
        self._state |= {
            name: array
            for name, array in _as_past(outputs).items()
            if name.startswith("past") and not (self.tokens and "encoder" in name)
        }
        self.tokens += tokens
        return np.array(next(iter(outputs.values()))[0, -1], np.float32)


class Whole:
    """Decodes greedily, by the model's own generation_config.json."""

    def __init__(
        self, source: Source, files: Sequence[Path], threads: int, libraries: Sequence[Path] = ()
    ) -> None:
        self.encoder, *self._decoders = (Session(file, threads, libraries) for file in files)
        config = source.config.get("decoder", {}) | source.config
        stated = {k: v for k, v in source.read("generation_config.json").items() if v is not None}
        self._rules: dict[str, Any] = config | stated
        self._longest = stated.get("max_length") or config.get("max_target_positions") or _LONGEST

    def _context(self, inputs: Tensors) -> Tensors:
        if any(len(array) != 1 for array in inputs.values()):
            raise BadModel("hone runs a model of several parts on a batch of 1, which this lacks")
        outputs = self.encoder.run(inputs)
        context = _as_past(outputs) | {"encoder_hidden_states": next(iter(outputs.values()))}
        mask = inputs.get("attention_mask") if "input_ids" in inputs else None
        return context if mask is None else context | {"encoder_attention_mask": mask}

    def start(self, inputs: Tensors) -> Decoding:
        return Decoding(self._decoders, self._context(inputs))

    def _opening(self, first_logits: Array) -> list[int]:
        """What follows the start token. Whisper's is the language that it hears, and its task."""
        rules, tokens = self._rules, []
        if languages := list((rules.get("lang_to_id") or {}).values()):
            tokens = [
                languages[first_logits[languages].argmax()],
                rules["task_to_id"]["transcribe"],
            ]
        forced = (rules.get("no_timestamps_token_id"), rules.get("forced_bos_token_id"))
        return tokens + [token for token in forced if token is not None]

    def choose(self, logits: Array, is_first: bool) -> int:
        logits = logits.copy()
        logits[self._rules.get("suppress_tokens") or []] = -np.inf
        logits[(self._rules.get("begin_suppress_tokens") or []) if is_first else []] = -np.inf
        return int(logits.argmax())

    def generate(self, inputs: Tensors) -> tuple[list[int], list[int]]:
        """Gives the prompt, and the tokens after it."""
        rules, decoding = self._rules, self.start(inputs)
        if rules.get("decoder_start_token_id") is None:
            raise BadModel("the model's config has no decoder_start_token_id to begin a text with")
        logits = decoding.read([rules["decoder_start_token_id"]])
        for token in self._opening(logits):
            logits = decoding.read([token])
        prompt, ends = list(decoding.tokens), np.ravel(rules.get("eos_token_id", []))
        written = [self.choose(logits, True)]
        while written[-1] not in ends and len(prompt) + len(written) < self._longest:
            written.append(self.choose(decoding.read(written[-1:]), False))
        return prompt, written

    def forced(self, inputs: Tensors, tokens: list[int]) -> tuple[list[Array], float]:
        """The logits after each token of a text, which may be another model's, and the seconds."""
        began = time.perf_counter()
        decoding = self.start(inputs)
        logits = [decoding.read([token]) for token in tokens]
        return logits, time.perf_counter() - began

    def sample_for(self, part: int, inputs: Tensors, tokens: list[int]) -> Tensors:
        """The first decoder reads the whole text. A second one reads a token after half of it."""
        decoding = self.start(inputs)
        if part == 1:
            return decoding.inputs(tokens)
        decoding.read(tokens[: max(1, len(tokens) // 2)])
        return decoding.inputs([tokens[len(tokens) // 2]])
