"""Files that claim to be enormous are refused for that, and not by running out of memory."""

import io
import struct
import zipfile
import zlib

import numpy as np
import pytest
from PIL import Image
from support import BUILD, ON_WINDOWS, hone, parse, save

SANITIZED = "HONE_SANITIZE:BOOL=ON" in (BUILD / "CMakeCache.txt").read_text()


def cap_memory():
    import resource

    if not SANITIZED:  # whose shadow memory would not fit
        resource.setrlimit(resource.RLIMIT_DATA, (400 << 20, 400 << 20))


def picture(kind):
    file = io.BytesIO()
    Image.new("RGB", (8, 8)).save(file, kind, progressive=True)
    return bytearray(file.getvalue())


def png(path):
    data = picture("PNG")
    data[16:24] = struct.pack(">II", 20000, 20000)
    data[29:33] = struct.pack(">I", zlib.crc32(data[12:29]))
    path.write_bytes(data)


def jpeg(path):
    data = picture("JPEG")
    frame = data.index(b"\xff\xc2")
    data[frame + 5 : frame + 9] = struct.pack(">HH", 20000, 20000)
    path.write_bytes(data)


def claiming(shape, method=zipfile.ZIP_DEFLATED, padding=0):
    def write(path):
        header = io.BytesIO()
        fields = {"descr": "<f4", "fortran_order": False, "shape": shape}
        np.lib.format.write_array_header_1_0(header, fields)
        with zipfile.ZipFile(path, "w", method, compresslevel=0) as archive:
            archive.writestr("x.npy", header.getvalue() + bytes(padding))
            archive.getinfo("x.npy").file_size = header.tell() + 4 * int(np.prod(shape))

    return write


@pytest.mark.parametrize(
    ("name", "make", "cause"),
    [
        ("a.png", png, "20000 by 20000 pixels, and hone decodes at most 128 million"),
        ("a.jpg", jpeg, "20000 by 20000 pixels, and hone decodes at most 128 million"),
        ("a.npz", claiming((1 << 20, 3, 224, 224)), "hone unpacks at most 64 GiB"),
        ("a.npz", claiming((1, 3, 10000, 10000)), "which the file cannot hold"),
        ("a.npz", claiming((1, 3, 10000, 10000), zipfile.ZIP_STORED), "which the file cannot hold"),
        ("a.npz", claiming((1, 3, 15000, 15000), padding=3 << 20), "over 2 GiB at once"),
    ],
    ids=["png", "jpeg", "archive", "deflated", "stored", "sample"],
)
def test_refused_within_little_memory(tmp_path, name, make, cause):
    make(tmp_path / name)
    text = "g (float[N,3,H,W] x) => (float[N,3,H,W] y) { y = Relu(x) }"
    words = ["run", save(parse(text), tmp_path / "m.onnx"), "--input-data", tmp_path / name]
    assert cause in hone(*words, status=2, preexec_fn=None if ON_WINDOWS else cap_memory).stderr
