"""Samples with known answers, from Debian's packages fortunes and dataset-fashion-mnist."""

import gzip
import re
from collections import Counter
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFont
from skimage import data

CANVAS, SIGN, LINES = 48, 320, 5
Array = NDArray[Any]


def fortunes() -> list[str]:
    """The short ones, shuffled."""
    files = (index.with_suffix("") for index in Path("/usr/share/games/fortunes").glob("*.dat"))
    found = {" ".join(text.split()) for file in files for text in file.read_text().split("\n%\n")}
    short = sorted(text for text in found if 60 < len(text) < 140 and text.isprintable())
    if not short:
        raise FileNotFoundError("no fortunes; install Debian's package of that name")
    return [short[index] for index in np.random.default_rng(0).permutation(len(short))]


def words(text: str) -> list[str]:
    return list(dict.fromkeys(re.findall(r"[a-z]{4,}", text.lower())))


def searches(count: int, candidates: int) -> tuple[list[str], list[str]]:
    """Pairs of a query and a text. A query meets its own text, then those that best match it."""
    rng, texts = np.random.default_rng(0), fortunes()
    bags = [{*words(text)} for text in texts]
    uses = Counter(word for bag in bags for word in bag)
    queries, passages = [], []
    for own, text in enumerate(texts):
        common = [word for word in words(text) if uses[word] >= 30]  # a rare one gives it away
        if len(common) < 3:
            continue
        query = [common[index] for index in sorted(rng.choice(len(common), 3, replace=False))]
        shared = np.array([len(bag.intersection(query)) for bag in bags])
        shared[own] += 1
        queries += [" ".join(query)] * candidates
        passages += [texts[index] for index in np.argsort(-shared, kind="stable")[:candidates]]
        if len(queries) == count * candidates:
            break
    return queries, passages


def garments(part: str) -> dict[str, Array]:
    def read(name: str, header: int) -> Array:
        file = Path(f"/usr/share/datasets/fashion-mnist/{part}-{name}-ubyte.gz")
        return np.frombuffer(gzip.decompress(file.read_bytes()), np.uint8, offset=header)

    pixels = read("images-idx3", 16).reshape(-1, 1, 28, 28) / np.float32(255)
    return {"pixels": pixels, "truth": read("labels-idx1", 8).astype(np.int64)}


def placed_garments(part: str, count: int) -> dict[str, Array]:
    """Each at a random place and size on a noisy canvas, with its box in shares of the canvas."""
    rng = np.random.default_rng(count)
    canvases = rng.normal(0, 0.05, (count, 1, CANVAS, CANVAS)).astype(np.float32)
    boxes = []
    for canvas, pixels in zip(canvases[:, 0], garments(part)["pixels"][:count, 0], strict=True):
        rows, columns = np.nonzero(pixels > 0.1)
        cut = pixels[rows.min() : rows.max() + 1, columns.min() : columns.max() + 1]
        height, width = np.ceil(np.multiply(cut.shape, rng.uniform(0.5, 1.4))).astype(int)
        top, left = (rng.integers(CANVAS - size + 1) for size in (height, width))
        garment = Image.fromarray(cut).resize((width, height))
        canvas[top : top + height, left : left + width] += np.asarray(garment)
        boxes.append([left, top, left + width, top + height])
    return {"pixels": canvases, "truth": np.array(boxes, np.float32) / CANVAS}


def signs(count: int) -> tuple[Array, Array]:
    """Words over crops of photographs, as the detector takes them, and their boxes in pixels."""
    rng = np.random.default_rng(0)
    vocabulary = [word for word in words(" ".join(fortunes()[:1000])) if len(word) <= 10]
    grounds = data.coffee(), data.chelsea(), data.rocket(), data.immunohistochemistry()
    pictures, boxes = [], []
    for index in range(count):
        ground = grounds[index % len(grounds)]
        side = int(min(ground.shape[:2]) * rng.uniform(0.3, 1))
        y, x = (rng.integers(size - side + 1) for size in ground.shape[:2])
        picture = Image.fromarray(ground[y : y + side, x : x + side]).resize((SIGN, SIGN))
        pen = ImageDraw.Draw(picture)
        for line in range(LINES):  # a band for each word, or the detector would join them
            word, size = str(rng.choice(vocabulary)).capitalize(), int(rng.integers(12, 32))
            font, margin = ImageFont.load_default(size), size // 6
            left = int(rng.integers(8, int(SIGN - 8 - font.getlength(word))))
            top = line * SIGN // LINES + int(rng.integers(4, 16))
            box = pen.textbbox((left, top), word, font)
            is_dark = np.asarray(picture.crop(box)).mean() < 128
            ink = rng.integers(0, 100, 3) + 155 * is_dark
            pen.text((left, top), word, tuple(ink.tolist()), font)
            boxes.append(np.add(box, [-margin, -margin, margin, margin]))
        pictures.append(np.asarray(picture, np.float32)[..., ::-1].transpose(2, 0, 1))  # BGR
    return np.ascontiguousarray(pictures) / 127.5 - 1, np.reshape(boxes, (count, LINES, 4))
