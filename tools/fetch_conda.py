"""Unpack conda-forge's packages into a folder, with all that they need."""

import argparse
import asyncio
import shutil
import tempfile
from pathlib import Path

import rattler


async def unpack(specs: list[str], folder: Path, platform: rattler.Platform) -> None:
    platforms = [platform, rattler.Platform("noarch")]
    machine = rattler.VirtualPackage.detect()
    records = await rattler.solve(
        ["conda-forge"], specs, platforms=platforms, virtual_packages=machine
    )
    with tempfile.TemporaryDirectory() as cache:
        await rattler.install(records, folder, Path(cache), platform=platform, show_progress=False)
        for licences in Path(cache).glob("*/info/licenses"):
            package = licences.parents[1].name.rsplit("-", 2)[0]
            shutil.copytree(licences, folder / "licenses" / package, dirs_exist_ok=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("specs", nargs="+", help="such as python=3.12")
    parser.add_argument("--platform", type=rattler.Platform, default=rattler.Platform.current())
    arguments = parser.parse_args()
    asyncio.run(unpack(arguments.specs, arguments.folder.resolve(), arguments.platform))


if __name__ == "__main__":
    main()
