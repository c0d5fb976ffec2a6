"""Photographs, prose and speech to give the models. None is kept in the project."""

import io
import re
import subprocess
from pathlib import Path
from pydoc_data.topics import topics

import numpy as np
from numpy.typing import NDArray
from scipy.io import wavfile
from scipy.signal import resample_poly
from skimage import data, transform
from subjects import Part

Floats = NDArray[np.float32]


def photographs(count: int, part: Part) -> Floats:
    """Crops of scikit-image's pictures, normalized as for ImageNet."""
    pictures = (
        [data.coffee(), data.stereo_motorcycle()[0]]
        if part is Part.FOREIGN
        else [data.astronaut(), data.chelsea(), data.rocket(), data.immunohistochemistry()]
    )
    rng = np.random.default_rng(part.value)
    crops = []
    for index in range(count):
        picture = pictures[index % len(pictures)]
        side = int(min(picture.shape[:2]) * rng.uniform(0.5, 1))
        top, left = (rng.integers(size - side + 1) for size in picture.shape[:2])
        crops.append(transform.resize(picture[top : top + side, left : left + side], (224, 224)))
    scaled = (np.stack(crops) - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]
    return np.ascontiguousarray(scaled.transpose(0, 3, 1, 2), np.float32)


def prose(count: int, part: Part) -> list[str]:
    """Long paragraphs of Python's reference manual, or for the foreign part of a licence."""
    licence = Path("/usr/share/common-licenses/GPL-3")
    texts = [licence.read_text()] if part is Part.FOREIGN else topics.values()
    found = (" ".join(lines.split()) for text in texts for lines in text.split("\n\n"))
    plain = sorted({p for p in found if len(p) > 330 and not re.search(r"[>=|]", p)})
    order = np.random.default_rng(0).permutation(len(plain))
    return [plain[index] for index in order[int(part is Part.HELD_OUT) :: 2][:count]]


def speech(text: str) -> Floats:
    """The text as eSpeak says it, at 16 kHz."""
    spoken = subprocess.run(
        ["espeak-ng", "--stdout"], input=text.encode(), capture_output=True, check=True
    )
    rate, wave = wavfile.read(io.BytesIO(spoken.stdout))
    return np.asarray(resample_poly(wave / 32768, 16000, rate), np.float32)
