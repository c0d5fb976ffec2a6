"""Sets hone's quantized DistilGPT-2 beside its peers', and writes the table of docs/benchmarks.md.

Every step runs in a process of its own. This one stays small, since a child's peak memory is never
less than its parent's.
"""

import argparse
import json
import os
import subprocess
import sys
from pathlib import Path
from typing import Any

import decoder_peers
import subjects
import tables
from decoder_peers import RECIPES
from run import HERE, NO_TELEMETRY, Command, work
from subjects import Part

SOURCE = subjects.SUBJECTS["distilgpt2"].source
OWN_FLAGS = {
    "hone-dynamic": "--precision dynamic",
    "hone-w8": "--precision w8",
    "hone-int4": "--precision int4",
    "hone-int4-narrow": "--precision int4 --no-wide-head",
    "hone-int4-nearest": "--precision int4 --no-gptq",
}
NAMES = [*OWN_FLAGS, *RECIPES]
DEFAULTS = [name for name in NAMES if name in OWN_FLAGS or RECIPES[name].is_default]


def choose(word: str) -> list[str]:
    """The recipes that a word of the command line stands for."""
    if word == "all":
        return NAMES
    return [word] if word in NAMES else [name for name in DEFAULTS if name.split("-")[0] == word]


def command(hone: Path, name: str, folder: Path) -> Command:
    if name in RECIPES:
        return [sys.executable, HERE / "decoder_peers.py", name, folder]
    files = subjects.original(folder), "-o", subjects.result(folder, name)
    data = "--input-data", subjects.samples(folder, Part.CALIBRATION)
    return [hone, "quantize", *files, *data, "--no-verify", *OWN_FLAGS[name].split()]


def quantize(hone: Path, name: str, folder: Path) -> dict[str, Any]:
    target = subjects.result(folder, name)
    row = work(command(hone, name, folder), target)
    print(f"{name}: {row['seconds']:.0f} s; {row.get('failure', 'done')}", file=sys.stderr)
    timed = decoder_peers.gptq_time_file(target)
    return row | ({"gptq": float(timed.read_text())} if timed.exists() else {})


def cells(name: str, row: dict[str, Any]) -> list[str]:
    recipe = RECIPES[name].description if name in RECIPES else f"`{OWN_FLAGS[name]}`"
    quality = (
        ["fails", "", ""]
        if "failure" in row
        else [f"{row['size']:.1%}", f"{row['kl']:.2g}", f"{row['changed']:.1%}"]
    )
    gptq = f"{row['gptq']:.1f}" if "gptq" in row else ""
    return [name, recipe, *quality, f"{row['seconds']:.1f}", gptq, f"{row['memory'] / 1e6:.0f}"]


def page(rows: tables.Rows, measured: dict[str, Any], machine: dict[str, Any]) -> str:
    head = ["Name", "Recipe", "Size", "KL", "Top tokens changed", "Tool s", "GPTQ s", "Tool MB"]
    parts = [
        tables.setting(machine),
        f"The original has {measured['bytes'] / 1e6:.1f} MB. The tools may calibrate on "
        f"{measured['calibration']:,} tokens. The errors are of {measured['held_out']:,} others.",
        tables.table(head, (cells(name, row) for name, row in rows.items()), text_columns=2),
    ]
    for name, row in rows.items():
        if "failure" in row:
            parts.append(f"{name}: {row['failure'][:200]}")
        elif row["float_products"]:
            parts.append(f"{name}: matrix products left in float: {row['float_products']}.")
    return "\n\n".join(parts) + "\n"


def main() -> None:
    known = f"{', '.join(NAMES)}; a tool's name for its default recipes; all"
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("hone", type=Path, help="the program")
    parser.add_argument("folder", type=Path, help="for the original, which a later run reuses")
    parser.add_argument("names", nargs="*", help=known)
    arguments = parser.parse_args()
    if unknown := [word for word in arguments.names if not choose(word)]:
        parser.error(f"no recipe {', '.join(unknown)}; there are {known}")
    chosen = {name for word in arguments.names for name in choose(word)} or {*DEFAULTS}
    os.environ |= NO_TELEMETRY
    hone, folder = arguments.hone.resolve(), arguments.folder.resolve()
    machine = json.loads(subprocess.check_output([hone, "sys", "--json"]))
    if not subjects.samples(folder, Part.HELD_OUT).exists():
        subprocess.run([sys.executable, HERE / "decoder_export.py", SOURCE, folder], check=True)
    rows = {name: quantize(hone, name, folder) for name in NAMES if name in chosen}
    made = {n: subjects.result(folder, n) for n, row in rows.items() if "failure" not in row}
    measuring: Command = [sys.executable, HERE / "decoder_measure.py", folder, *made.values()]
    measured = json.loads(subprocess.check_output(measuring))
    for name, figures in zip(made, measured["models"], strict=True):
        rows[name] |= figures
    text = page(rows, measured, machine)
    (folder / "results.md").write_text(text)
    print(text)


if __name__ == "__main__":
    main()
