"""Photographs, prose and speech to give the models. None is kept in the project."""

import io
import re
import subprocess
from pathlib import Path
from pydoc_data.topics import topics

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps
from scipy.io import wavfile
from scipy.signal import resample_poly
from skimage import data
from subjects import Part

Floats = NDArray[np.float32]
WALLPAPERS = (
    "mate-backgrounds",
    "lomiri-wallpapers-16.04",
    "lomiri-wallpapers-20.04",
    "plasma-workspace-wallpapers",
)


def wallpapers() -> list[Path]:
    """The JPEG files of some Debian packages, shuffled, and one size of each."""
    listed = subprocess.check_output(["dpkg-query", "--listfiles", *WALLPAPERS], text=True)
    found = {}
    for file in map(Path, sorted(listed.splitlines())):
        is_scene = "mate" not in file.parts or "nature" in file.parts
        if file.suffix == ".jpg" and is_scene and file.stem != "screenshot":
            found[file.parts[4] if "contents" in file.parts else file.name] = file
    files = list(found.values())
    return [files[index] for index in np.random.default_rng(0).permutation(len(files))]


def photographs(count: int, part: Part) -> Floats:
    """No picture is in two samples. Each is cut to a square, and normalized as for ImageNet."""
    pictures: list[Image.Image]
    if part is Part.FOREIGN:
        own = data.coffee(), data.stereo_motorcycle()[0], data.astronaut(), data.chelsea()
        more = data.rocket(), data.camera(), data.coins(), data.immunohistochemistry()
        pictures = [Image.fromarray(pixels) for pixels in (*own, *more)]
    else:
        files, seen = wallpapers(), Part.CALIBRATION.value
        pictures = [
            Image.open(f) for f in (files[seen:] if part is Part.HELD_OUT else files[:seen])
        ]
    if len(pictures) < count:
        raise FileNotFoundError(f"there are only {len(pictures)} pictures for {count} samples")
    crops = [np.asarray(ImageOps.fit(p.convert("RGB"), (224, 224))) / 255 for p in pictures[:count]]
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
