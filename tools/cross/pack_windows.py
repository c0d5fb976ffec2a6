"""Pack a build for Windows as a zip that runs once it is unpacked, and as a wheel."""

import argparse
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
OWN = ("hone.exe", "libhone.dll", "hone_kernels.dll")
# ONNX Runtime imports these, and a new Windows has none of them.
OF_VISUAL_CPP = ("msvcp140.dll", "msvcp140_1.dll", "vcruntime140.dll", "vcruntime140_1.dll")


def module(*words: str | Path) -> None:
    subprocess.run([sys.executable, "-m", *words], check=True, stdout=subprocess.DEVNULL)


def copy(source: Path, names: tuple[str, ...], folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for name in names:
        shutil.copyfile(source / name, folder / name)


def make_wheel(build: Path, deps: Path, scratch: Path) -> Path:
    """The backend writes the Python and the metadata; what it would compile is added."""
    settings = ["-Cwheel.cmake=false", "-Cwheel.platlib=true"]
    module("build", "--wheel", "--outdir", scratch / "plain", *settings, ROOT)
    module("wheel", "unpack", "--dest", scratch / "tree", *(scratch / "plain").iterdir())
    [tree] = (scratch / "tree").iterdir()
    copy(build, OWN, tree / "_hone_native")
    copy(ROOT / "python/hone", ("_flags.pyi",), tree / "hone")
    shutil.copytree(deps / "prefix/licenses", next(tree.glob("*.dist-info")) / "licenses/bundled")
    module("wheel", "pack", "--dest-dir", scratch, tree)
    module("wheel", "tags", "--remove", "--platform-tag", "win_amd64", *scratch.glob("*.whl"))
    return next(scratch.glob("*.whl"))


def make_zip(build: Path, deps: Path, folder: Path) -> Path:
    runtime, licences = deps / "python/Lib/site-packages/onnxruntime", folder / "licenses"
    copy(build, (*OWN, "libhone.lib"), folder)
    copy(runtime / "capi", ("onnxruntime.dll", "onnxruntime_providers_shared.dll"), folder)
    copy(deps / "python", OF_VISUAL_CPP, folder)
    copy(ROOT, ("README.md", "CHANGELOG.md", "LICENSE"), folder)
    for name in ("docs", "include"):
        shutil.copytree(ROOT / name, folder / name)
    shutil.copytree(deps / "prefix/licenses", licences)
    copy(runtime, ("LICENSE", "ThirdPartyNotices.txt", "Privacy.md"), licences / "onnxruntime")
    copy(deps / "python/licenses/vc14_runtime", ("LICENSE.TXT",), licences / "visual-cpp")
    return Path(shutil.make_archive(str(folder), "zip", folder.parent, folder.name))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="where the programs are, and where both go")
    parser.add_argument("deps", type=Path, help="what `make windows` has set up")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory(dir=arguments.build) as name:
        scratch = Path(name).resolve()
        wheel = make_wheel(arguments.build, arguments.deps, scratch)
        version = wheel.name.split("-")[1]
        for made in wheel, make_zip(arguments.build, arguments.deps, scratch / f"hone-{version}"):
            print(made.replace(arguments.build / made.name))


if __name__ == "__main__":
    main()
