"""The steps by which sentence-transformers makes one vector of a text's hidden states."""

from typing import Any

import safetensors.torch
import torch

from ..errors import BadModel
from ..source import Source, download


def _pool(mode: str, states: Any, mask: Any) -> Any:
    weights = mask[..., None].to(states.dtype)
    if mode == "cls":
        return states[:, 0]
    if mode == "max":
        return states.masked_fill(weights == 0, -1e9).amax(1)
    if mode == "lasttoken":
        weights = weights * (weights.cumsum(1) == weights.sum(1, keepdim=True))
    elif mode != "mean":
        raise BadModel(f"hone cannot export the pooling '{mode}'; add --task feature-extraction")
    return (states * weights).sum(1) / weights.sum(1).clamp(min=1e-9)


def _dense(source: Source, folder: str) -> Any:
    config = source.read(f"{folder}/config.json")
    if not source.is_local:
        download(source.name, [f"{folder}/model.safetensors"])
    weights = safetensors.torch.load_file(source.folder / folder / "model.safetensors")
    linear = torch.nn.Linear(config["in_features"], config["out_features"], config["bias"])
    linear.load_state_dict({name.removeprefix("linear."): w for name, w in weights.items()})
    activation = config["activation_function"].rpartition(".")[2]
    return torch.nn.Sequential(linear, getattr(torch.nn, activation)())


class Sentences(torch.nn.Module):  # type: ignore[misc]
    def __init__(self, source: Source, encoder: Any) -> None:
        super().__init__()
        self.encoder, self.modes = encoder, source.pooling
        self.kinds = [kind for kind, _ in source.sentence_steps if kind != "Pooling"]
        self.dense = torch.nn.ModuleList(
            _dense(source, folder) for kind, folder in source.sentence_steps if kind == "Dense"
        )
        for kind in set(self.kinds) - {"Dense", "Normalize"}:
            raise BadModel(f"hone cannot export the step '{kind}'; add --task feature-extraction")

    def forward(self, inputs: dict[str, Any]) -> dict[str, Any]:
        states = self.encoder(**inputs).last_hidden_state
        pooled = [_pool(mode, states, inputs["attention_mask"]) for mode in self.modes]
        vector, dense = torch.cat(pooled, 1), iter(self.dense)
        for kind in self.kinds:
            vector = (
                next(dense)(vector) if kind == "Dense" else torch.nn.functional.normalize(vector)
            )
        return {"sentence_embedding": vector}
