"""Build the Python wheel, with the C libraries that it needs and their licences inside."""

import argparse
import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
FULL_TEXTS = Path("/usr/share/common-licenses")


def module(*words: str | Path) -> None:
    """Runs a tool of this environment; auditwheel looks for patchelf on the PATH."""
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ.get('PATH', os.defpath)}"
    subprocess.run([sys.executable, "-m", *words], check=True, env=os.environ | {"PATH": path})


def debian_package(library: Path) -> str:
    """auditwheel has put a hash in the name: libzip-1a2b3c4d.so.4.0."""
    name = re.sub(r"-[0-9a-f]{8}(?=\.so)", "", library.name)
    owner = subprocess.check_output(["dpkg-query", "--search", f"*/{name}"], text=True)
    return owner.partition(":")[0]


def add_licences(tree: Path) -> None:
    folder = next(tree.glob("*.dist-info")) / "licenses" / "bundled"
    folder.mkdir(parents=True)
    for package in {debian_package(library) for library in tree.glob("*.libs/*")}:
        notice = Path("/usr/share/doc", package, "copyright").read_text(encoding="utf-8")
        (folder / package).write_text(notice, encoding="utf-8")
        # libcsv's notice names its licence without pointing to the text.
        for name in re.findall(r"(?:/common-licenses/|^License: )([\w.-]*\w)", notice, re.M):
            if (FULL_TEXTS / name).is_file():
                shutil.copy(FULL_TEXTS / name, folder)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="where the wheel goes")
    parser.add_argument("--headers", type=Path, required=True, help="ONNX Runtime's")
    arguments = parser.parse_args()
    if not shutil.which("dpkg-query"):
        parser.error("the licences come from Debian's packages; elsewhere use `pip wheel .`")
    arguments.folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as scratch:
        plain, repaired, unpacked = (Path(scratch, name) for name in ("plain", "repaired", "tree"))
        settings = [
            f"-Ccmake.define.HONE_ORT_INCLUDE_DIR={arguments.headers.resolve()}",
            f"-Cbuild-dir={arguments.folder.resolve() / 'cmake'}",
        ]
        module("build", "--wheel", "--outdir", plain, *settings, ROOT)
        module("auditwheel", "repair", "--wheel-dir", repaired, *plain.iterdir())
        module("wheel", "unpack", "--dest", unpacked, *repaired.iterdir())
        [tree] = unpacked.iterdir()
        add_licences(tree)
        module("wheel", "pack", "--dest-dir", arguments.folder, tree)


if __name__ == "__main__":
    main()
