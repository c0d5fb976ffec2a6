"""Copy ONNX Runtime's C headers from its conda-forge package into a folder."""

import argparse
import asyncio
import shutil
import tempfile
from pathlib import Path

import rattler

# The oldest headers that have every call hone makes; a newer library still serves them.
PACKAGE, BUILD = "onnxruntime-cpp", "==1.24.2 *cpu"
HEADERS = ("onnxruntime_ep_c_api.h", "onnxruntime_c_api.h")


async def unpack(prefix: Path) -> None:
    machine = rattler.VirtualPackage.detect()
    records = await rattler.solve(["conda-forge"], [f"{PACKAGE} {BUILD}"], virtual_packages=machine)
    wanted = [record for record in records if record.name.normalized == PACKAGE]
    await rattler.install(wanted, target_prefix=prefix, show_progress=False)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as scratch:
        asyncio.run(unpack(Path(scratch)))
        for name in HEADERS:
            shutil.copyfile(next(Path(scratch).rglob(name)), folder / name)


if __name__ == "__main__":
    main()
