"""The models of the benchmark, and where their files lie."""

from dataclasses import dataclass
from enum import Enum
from pathlib import Path

KERNELS_MODEL, KERNELS_LIBRARY = "model_kernels.onnx", "libhone_kernels.so"
NCNN_MODEL = "model.param"
WITH_KERNELS = "hone kernels"  # which `hone build` writes too


class Task(Enum):
    """What its error is called, and the most that is accepted."""

    CLASSES = "KL", 0.01
    EMBEDDING = "neighbours lost", 0.05
    SPEECH = "KL of the decoder", 0.01


@dataclass(frozen=True)
class Subject:
    name: str
    source: str  # on Hugging Face
    family: str = "cnn"  # or a model type of ONNX Runtime's transformers optimizer
    heads: int = 0
    width: int = 0
    task: Task = Task.CLASSES

    @property
    def is_cnn(self) -> bool:
        return self.family == "cnn"


SUBJECTS = {
    subject.name: subject
    for subject in (
        Subject("resnet-50", "microsoft/resnet-50"),
        Subject("resnet-18", "timm/resnet18.a1_in1k"),
        Subject("minilm", "Xenova/all-MiniLM-L6-v2", "bert", 12, 384, Task.EMBEDDING),
        Subject(
            "distilbert",
            "distilbert/distilbert-base-uncased-finetuned-sst-2-english",
            "bert",
            12,
            768,
        ),
        Subject("dinov2-small", "facebook/dinov2-small", "vit", 6, 384, Task.EMBEDDING),
        Subject("distilgpt2", "distilbert/distilgpt2", "gpt2", 12, 768),
        Subject("whisper-tiny", "openai/whisper-tiny", "bart", 6, 384, Task.SPEECH),
    )
}


def original(folder: Path) -> Path:
    return folder / "original.onnx"


def checkpoint(folder: Path) -> Path:
    """The original as transformers saves it, for a tool that works on PyTorch's modules."""
    return folder / "checkpoint"


class Part(Enum):
    """A set of samples, and its size."""

    CALIBRATION = 32  # what the tools may see
    HELD_OUT = 16  # more of the same kind
    FOREIGN = 8  # from another source


def samples(folder: Path, part: Part) -> Path:
    return folder / f"{part.name.lower()}.npz"


def result(folder: Path, tool: str) -> Path:
    if tool == WITH_KERNELS:
        return result(folder, "hone build").with_name(KERNELS_MODEL)
    name = {"OpenVINO": "model.xml", "ncnn": NCNN_MODEL}.get(tool.split()[0], "model.onnx")
    return folder / tool.replace(" ", "-") / name
