"""Unpack conda-forge's packages for Windows into a folder, with all that they need."""

import argparse
import asyncio
import shutil
import tempfile
from pathlib import Path

import rattler


async def unpack(specs: list[str], folder: Path) -> None:
    records = await rattler.solve(["conda-forge"], specs, platforms=["win-64", "noarch"])
    with tempfile.TemporaryDirectory() as cache:
        await rattler.install(
            records, folder, Path(cache), platform=rattler.Platform("win-64"), show_progress=False
        )
        for licences in Path(cache).glob("*/info/licenses"):
            package = licences.parents[1].name.rsplit("-", 2)[0]
            shutil.copytree(licences, folder / "licenses" / package, dirs_exist_ok=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("specs", nargs="+", help="such as python=3.12")
    arguments = parser.parse_args()
    asyncio.run(unpack(arguments.specs, arguments.folder.resolve()))


if __name__ == "__main__":
    main()
