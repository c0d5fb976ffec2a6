"""Races hone against its peers on pretrained models, and writes the tables of docs/benchmarks.md.

Every step runs in a process of its own. This one stays small, since a child's peak memory is never
less than its parent's.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path
from typing import Any

import peers
import subjects
import tables

HERE = Path(__file__).resolve().parent
# Olive sends a heartbeat before it reads its own switch, unless it takes this for CI. OpenVINO has
# no other switch.
NO_TELEMETRY = {
    "ORT_DISABLE_TELEMETRY": "1",
    "OLIVE_DISABLE_TELEMETRY": "1",
    "NNCF_CI": "1",
    "CI": "true",
}
Command = list[str | Path]


def commands(hone: Path, subject: subjects.Subject, folder: Path) -> dict[str, Command]:
    def own(tool: str, *flags: str | Path) -> dict[str, Command]:
        target = subjects.result(folder, tool)
        place = target.parent if tool == "hone build" else target
        return {tool: [hone, tool.split()[1], subjects.original(folder), "-o", place, *flags]}

    def others(tools: dict[str, peers.Peer]) -> dict[str, Command]:
        suited = (tool for tool in tools if subject.is_cnn or tool not in peers.FOR_CNNS_ONLY)
        return {t: [sys.executable, HERE / "peers.py", t, subject.name, folder] for t in suited}

    data = "--input-data", subjects.samples(folder, subjects.Part.CALIBRATION)
    return (
        own("hone optimize", "--ep", "cpu", *data, "--samples", "2")
        | others(peers.OPTIMIZERS)
        | own("hone quantize", "--precision", "int8" if subject.is_cnn else "dynamic", *data)
        | others(peers.QUANTIZERS)
        | own("hone build", *data)
    )


def work(command: Command, target: Path) -> dict[str, Any]:
    shutil.rmtree(target.parent, ignore_errors=True)
    target.parent.mkdir()
    log = target.parent.with_suffix(".log")
    start = time.perf_counter()
    with log.open("w") as stream:
        process = subprocess.Popen(command, stdout=stream, stderr=stream, cwd=target.parent.parent)
        _, status, usage = os.wait4(process.pid, 0)
    cost = {"seconds": time.perf_counter() - start, "memory": usage.ru_maxrss << 10}
    if status == 0 and target.exists():
        return cost
    return cost | {"failure": f"it failed: {log.read_text().strip().splitlines()[-1]}"}


def race(hone: Path, subject: subjects.Subject, folder: Path) -> dict[str, dict[str, Any]]:
    last = subjects.samples(folder, subjects.Part.FOREIGN)
    sources = HERE / "export.py", HERE / "inputs.py"
    if not last.exists() or last.stat().st_mtime < max(file.stat().st_mtime for file in sources):
        subprocess.run([sys.executable, HERE / "export.py", subject.name, folder], check=True)
    rows: dict[str, dict[str, Any]] = {"original": {}}
    made = {"original": subjects.original(folder)}
    for tool, command in commands(hone, subject, folder).items():
        print(f"{subject.name}: {tool}", file=sys.stderr)
        rows[tool] = work(command, subjects.result(folder, tool))
        if "failure" not in rows[tool]:
            made[tool] = subjects.result(folder, tool)
    if (faster := subjects.result(folder, subjects.WITH_KERNELS)).exists():
        rows[subjects.WITH_KERNELS], made[subjects.WITH_KERNELS] = {}, faster
    measured = subprocess.check_output(
        [sys.executable, HERE / "measure.py", subject.name, folder, *made.values()]
    )
    for tool, figures in zip(made, json.loads(measured), strict=True):
        rows[tool] |= figures
    return rows


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("hone", type=Path, help="the program")
    parser.add_argument("folder", type=Path, help="with peak.c's program, and for the models")
    parser.add_argument("names", nargs="*", help=", ".join(subjects.SUBJECTS))
    arguments = parser.parse_args()
    if unknown := {*arguments.names} - {*subjects.SUBJECTS}:
        parser.error(f"no model {', '.join(unknown)}; there are {', '.join(subjects.SUBJECTS)}")
    os.environ |= NO_TELEMETRY
    hone, folder = arguments.hone.resolve(), arguments.folder.resolve()
    for name in arguments.names or subjects.SUBJECTS:
        rows = race(hone, subjects.SUBJECTS[name], folder / name)
        (folder / f"{name}.json").write_text(json.dumps(rows, indent=1))
    kept = (folder / f"{name}.json" for name in subjects.SUBJECTS)
    results = {file.stem: json.loads(file.read_text()) for file in kept if file.exists()}
    machine = json.loads(subprocess.check_output([hone, "sys", "--json"]))
    library = hone.with_name(subjects.KERNELS_LIBRARY)
    measuring: Command = [sys.executable, HERE / "kernel_table.py", library, folder / "peak"]
    page = tables.page(results, subprocess.check_output(measuring, text=True).strip(), machine)
    (folder / "results.md").write_text(page)
    print(page)


if __name__ == "__main__":
    main()
