"""Run every linter, on the whole project or on the files named."""

import argparse
import os
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path, PurePosixPath

import layering

ROOT = Path(__file__).resolve().parent.parent
FOLDERS = ("include", "src", "kernels", "cli", "python", "tests", "tools", "examples", "bench")
SCHEMAS = {"src/ops/op.h", "src/ops/schema_table.inc"}
GENERATED = {*SCHEMAS, "src/ops/support_cpu.inc", "src/ops/support_documents.inc"}
LONGEST_FILE = 700
FOREIGN = {
    "/windows/": "--target=x86_64-w64-mingw32 -D_WIN32_WINNT=0x0A00 -D_EVNT_SOURCE_",
    "variants/(sdot|i8mm)": "--target=aarch64-linux-gnu -march=armv8.2-a+dotprod+i8mm",
}


def sources(places: list[Path]) -> list[str]:
    """The C and Python files at or below `places`, by their paths from the root."""
    found = (file for place in places for file in (place, *place.rglob("*")))
    wanted = (file for file in found if file.suffix in (".c", ".h", ".inc", ".py", ".ipynb"))
    return sorted({file.resolve().relative_to(ROOT).as_posix() for file in wanted})


def flags(file: str, build: Path) -> list[str]:
    """The build has those of every file but the ones for another system or processor."""
    for pattern, target in FOREIGN.items():
        if re.search(pattern, file):
            own = ("-Iinclude", "-Isrc", "-Ikernels", "-Itests", "-idirafter/usr/include")
            return ["--", "-std=c11", *own, *target.split()]
    return ["-p", str(build)]


def commands(files: list[str], build: Path) -> list[list[str]]:
    c = [file for file in files if file.endswith((".c", ".h")) and file not in GENERATED]
    python = [file for file in files if file.endswith((".py", ".ipynb"))]
    module = [sys.executable, "-m"]
    found = []
    if c:
        found.append(["clang-format", "--dry-run", "--Werror", *c])
    if python:
        found.append([*module, "ruff", "check", "--quiet", *python])
        found.append([*module, "ruff", "format", "--quiet", "--diff", *python])
    if any(not file.startswith("tests/") for file in python):
        found.append([*module, "mypy", "--no-error-summary"])
    if {*SCHEMAS, "tools/generate_schemas.py"} & {*files}:
        found.append([sys.executable, "tools/generate_schemas.py", "--check"])
    found += [["clang-tidy", "--quiet", f, *flags(f, build)] for f in c if f.endswith(".c")]
    return found


def complaint(command: list[str]) -> str:
    """What a linter said, if it failed."""
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=False)
    if done.returncode == 0:
        return ""
    return (done.stdout or done.stderr).strip() or f"failed: {' '.join(command)}"


def structure_problems(file: str) -> list[str]:
    source = (ROOT / file).read_text(encoding="utf-8")
    problems = list(layering.violations(PurePosixPath(file), source))
    if file not in GENERATED and source.count("\n") > LONGEST_FILE:
        problems.append(f"{file}: over {LONGEST_FILE} lines; give each job a file of its own")
    return problems


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("places", nargs="*", type=Path, help="files or folders")
    parser.add_argument("--build", type=Path, default=ROOT / "build", help="a configured build")
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    arguments = parser.parse_args()
    for place in arguments.places:
        if not place.exists() or not place.resolve().is_relative_to(ROOT):
            parser.error(f"{place} is not a file or folder of the project")

    files = sources(arguments.places or [ROOT / folder for folder in FOLDERS])
    problems = [problem for file in files for problem in structure_problems(file)]
    with ThreadPoolExecutor(arguments.jobs) as pool:
        problems += filter(None, pool.map(complaint, commands(files, arguments.build.resolve())))
    print(*problems, f"{len(files)} files linted, {len(problems)} complaints", sep="\n")
    return 1 if problems else 0


if __name__ == "__main__":
    sys.exit(main())
