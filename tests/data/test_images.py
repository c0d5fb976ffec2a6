"""Images as inputs, against Pillow."""

import json
import struct
import zlib

import numpy as np
import pytest
from PIL import Image, ImageOps
from support import driver, hone, hone_json, parse, save

RNG = np.random.default_rng(0)
PHOTO = Image.fromarray(RNG.integers(0, 256, (37, 58, 3), dtype=np.uint8))


def passing(path, kind):
    return save(parse(f"g ({kind} x) => ({kind} y) {{ y = Identity (x) }}"), path)


def samples(tmp_path, kind, data):
    """What hone feeds to an input of that type, for each sample."""
    job = {"do": "samples", "model": str(passing(tmp_path / "m.onnx", kind)), "data": str(data)}
    (tmp_path / "job.json").write_text(json.dumps([job]))
    (result,) = json.loads(driver("bench", tmp_path / "job.json").stdout)
    assert result["status"] == 0, result["error"]
    dtype = np.uint8 if kind.startswith("uint8") else np.float32
    tensors = [sample["x"] for sample in result["inputs"]]
    return [np.frombuffer(bytes.fromhex(t["raw"]), dtype).reshape(t["dims"]) for t in tensors]


def cropped(image, shorter, height, width):
    size = [side * shorter // min(image.size) for side in image.size]
    left, top = round((size[0] - width) / 2), round((size[1] - height) / 2)
    scaled = np.asarray(image.resize(size, Image.Resampling.BILINEAR), np.float32)
    return scaled[top : top + height, left : left + width]


def test_every_kind_of_file_decodes_upright(tmp_path):
    folder = tmp_path / "images"
    folder.mkdir()
    for mode in ("1", "L", "LA", "P", "RGB", "RGBA"):
        PHOTO.convert(mode).save(folder / f"{mode}.png")
    PHOTO.convert("P").save(folder / "clear.png", transparency=3)
    for mode in ("L", "RGB", "CMYK"):
        PHOTO.convert(mode).save(folder / f"{mode}.JPG")
    for mode in ("1", "L", "P", "RGB", "RGBA"):
        PHOTO.convert(mode).save(folder / f"{mode}.bmp")
    top_down = bytearray((folder / "RGB.bmp").read_bytes())
    top_down[22:26] = struct.pack("<i", -PHOTO.height)
    (folder / "top_down.bmp").write_bytes(top_down)
    PHOTO.save(folder / "lossy.webp")
    Image.merge("RGBA", [*PHOTO.split(), PHOTO.convert("L")]).save(folder / "a.webp", lossless=True)
    for kind in ("JPEG", "PNG", "BMP", "WEBP"):
        PHOTO.save(folder / f"nameless {kind}", format=kind)
    PHOTO.save(folder / "progressive.jpeg", progressive=True)
    PHOTO.save(folder / "really_png.jpg", format="PNG")
    for orientation in range(10):
        exif = Image.Exif()
        exif[0x112], exif.endian = orientation, "<>"[orientation % 2]
        PHOTO.save(folder / f"turned{orientation}.jpg", exif=exif)
        PHOTO.save(folder / f"turned{orientation}.png", exif=exif)
        PHOTO.save(folder / f"turned{orientation}.webp", exif=exif)
    paths = sorted(folder.iterdir(), key=str)
    for path, actual in zip(paths, samples(tmp_path, "uint8[N,H,W,3]", folder), strict=True):
        with Image.open(path) as image:
            expected = np.asarray(ImageOps.exif_transpose(image).convert("RGBA"))[None, ..., :3]
        np.testing.assert_allclose(actual, expected.astype(int), atol=1, err_msg=path.name)


def test_a_lone_picture_needs_no_extension(tmp_path):
    PHOTO.save(tmp_path / "download", format="JPEG")
    (actual,) = samples(tmp_path, "uint8[H,W,3]", tmp_path / "download")
    with Image.open(tmp_path / "download") as image:
        np.testing.assert_allclose(actual, np.asarray(image, int), atol=1)


def test_sixteen_bits_keep_their_precision(tmp_path):
    levels = RNG.integers(0, 65536, (5, 7), dtype=np.uint16)
    Image.fromarray(levels).save(tmp_path / "deep.png")
    (actual,) = samples(tmp_path, "float[1,1,5,7]", tmp_path / "deep.png")
    np.testing.assert_allclose(actual[0, 0], levels / 65535, atol=1e-6)


@pytest.mark.parametrize(
    ("kind", "mode", "window", "axes"),
    [
        ("float[N,3,16,16]", "RGB", (16, 16, 16), (2, 0, 1)),
        ("float[N,C,90,90]", "RGB", (90, 90, 90), (2, 0, 1)),
        ("float[1,9,9,3]", "RGB", (9, 9, 9), (0, 1, 2)),
        ("float[3,20,12]", "RGB", (20, 20, 12), (2, 0, 1)),
        ("float[N,1,11,11]", "L", (11, 11, 11), (0, 1)),
        ("float[N,11,11]", "L", (11, 11, 11), (0, 1)),
    ],
)
def test_scaling_and_cropping(tmp_path, kind, mode, window, axes):
    PHOTO.save(tmp_path / "a.png")
    (actual,) = samples(tmp_path, kind, tmp_path / "a.png")
    error = np.abs(actual.squeeze() * 255 - cropped(PHOTO.convert(mode), *window).transpose(axes))
    assert error.max() < 1.01 and error.mean() < 0.05


def test_resize_and_normalization(tmp_path):
    PHOTO.save(tmp_path / "a.png")
    mean, std = [0.485, -0.456, 0.406], [0.229, 0.224, 0.225]
    x = ((cropped(PHOTO, 25, 16, 16) / 127.5 - mean) / std).transpose(2, 0, 1)[None]
    text = "g (float[1,3,16,16] x) => (float[1,3,16,16] y) { y = Identity (w) }"
    words = ["eval", passing(tmp_path / "m.onnx", "float[1,3,16,16]"), "--input-data"]
    words += [tmp_path / "a.png", "--reference"]
    words += [save(parse(text, w=x.astype(np.float32)), tmp_path / "known.onnx")]
    flags = ["--resize", 25, "--scale", "1/127.5", "--mean", mean, "--std", "0.229,.224,0.225"]
    assert hone_json(*words, *flags)["comparison"]["outputs"][0]["mean_error"] < 1e-3
    assert (
        "makes it 12 by 8, and input 'x' takes 16 by 16"
        in hone(*words, "--resize", 8, status=2).stderr
    )


def test_folders_take_turns_and_strays_are_skipped(tmp_path):
    for level, name in enumerate(["a/1.png", "a/2.png", "a/deep/3.png", "b/1.png", "c/1.png"]):
        (tmp_path / "set" / name).parent.mkdir(parents=True, exist_ok=True)
        Image.new("L", (1, 1), level).save(tmp_path / "set" / name)
    for stray in ("a/._1.png", "b/Thumbs.db", "notes.txt"):
        (tmp_path / "set" / stray).write_text("no image")
    (tmp_path / "set" / "c" / "loop").symlink_to(tmp_path / "set")
    batches = samples(tmp_path, "uint8[2,1,1,1]", tmp_path / "set")
    assert [batch.ravel().tolist() for batch in batches] == [[0, 3], [4, 1]]
    warnings = hone(
        "perf", tmp_path / "m.onnx", "--input-data", tmp_path / "set", "--iterations", 1
    ).stderr
    assert "leaves out 'notes.txt'\n" in warnings and "1 of 5 images unused" in warnings


def cut_short(path, **how):
    PHOTO.save(path, **how)
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 2 // 3])


def animated(path):
    PHOTO.save(path, save_all=True, append_images=[ImageOps.flip(PHOTO)])


def of_tiffs(path):
    path.mkdir()
    PHOTO.save(path / "a.tif")


def enormous(path):
    PHOTO.save(path)
    data = bytearray(path.read_bytes())
    data[16:24] = struct.pack(">II", 900_000, 900_000)
    data[29:33] = struct.pack(">I", zlib.crc32(data[12:29]))
    path.write_bytes(data)


@pytest.mark.parametrize(
    ("name", "make", "kind", "flags", "message"),
    [
        ("a.jpg", cut_short, "float[1,3,8,8]", [], "JPEG data cannot be read"),
        ("a.jpg", lambda p: cut_short(p, progressive=True), "float[1,3,8,8]", [], "JPEG data"),
        ("a.png", cut_short, "float[1,3,8,8]", [], "cut short"),
        ("a.png", enormous, "float[1,3,8,8]", [], "900000 by 900000 pixels"),
        ("a.png", lambda p: p.touch(), "float[1,3,8,8]", [], "not JPEG, PNG, BMP or WebP"),
        ("a.bmp", cut_short, "float[1,3,8,8]", [], "BMP data cannot be read: the file is cut"),
        ("a.webp", cut_short, "float[1,3,8,8]", [], "WebP data cannot be read: the file is cut"),
        ("a.webp", animated, "float[1,3,8,8]", [], "an animated WebP"),
        ("a.jpg", lambda p: PHOTO.save(p, "GIF"), "float[1,3,8,8]", [], "it is a GIF image"),
        ("set", of_tiffs, "float[1,3,8,8]", [], "'a.tif': it is a TIFF image; convert it"),
        ("a.png", PHOTO.save, "float[1,3,H,W]", ["--resize", 16000], "too many for one sample"),
        ("a.png", PHOTO.save, "float[1,784]", [], "no input of the model takes images"),
        ("a.png", PHOTO.save, "float[1,1,8,8]", ["--mean", "1,2,3"], "has one channel"),
        ("a.png", PHOTO.save, "uint8[1,3,8,8]", ["--mean", 300], "uint8, cannot hold"),
        ("a.png", PHOTO.save, "float[1,3,8,8]", ["--std", 0], "above 0"),
        ("a.png", PHOTO.save, "float[1,3,8,8]", ["--mean", "0,5"], "one number or three"),
        ("a.npy", lambda p: np.save(p, [1]), "int64[1]", ["--mean", 1], "are for images"),
    ],
)
def test_refusals(tmp_path, name, make, kind, flags, message):
    make(tmp_path / name)
    words = ["perf", passing(tmp_path / "m.onnx", kind), "--input-data", tmp_path / name]
    assert message in hone(*words, *flags, status=2).stderr
