"""The benchmark's figures as Markdown."""

from collections.abc import Iterable
from importlib.metadata import version
from typing import Any

import peers
import subjects

Rows = dict[str, dict[str, Any]]
PACKAGES = (
    "onnxruntime",
    "onnx",
    "onnxsim",
    "onnxslim",
    "onnxscript",
    "olive-ai",
    "openvino",
    "nncf",
    "ncnn",
    "torch",
)


def table(head: list[str], rows: Iterable[list[str]], text_columns: int = 1) -> str:
    lines = [head, ["---"] * text_columns + ["--:"] * (len(head) - text_columns), *rows]
    return "\n".join("| " + " | ".join(line) + " |" for line in lines)


def detail(tool: str, row: dict[str, Any]) -> list[str]:
    cost = [f"{row['seconds']:.1f}", f"{row['memory'] / 1e6:.0f}"] if "seconds" in row else ["", ""]
    if "failure" in row:
        return [tool, *cost, "fails", *[""] * 6]
    return [
        tool,
        *cost,
        str(row["nodes"]),
        f"{row['bytes'] / 1e6:.1f}",
        f"{abs(row['error']):.4f}",
        f"{abs(row['foreign_error']):.4f}",
        f"{row['load'] * 1e3:.0f}",
        *(f"{row[f'latency_{n}'] * 1e3:.1f} ({row[f'speedup_{n}']:.2f}x)" for n in (1, 2)),
    ]


def section(name: str, rows: Rows) -> str:
    head = "Tool,Tool s,Tool MB,Nodes,MB,Error,Foreign,Load ms,1 thread ms,2 threads ms"
    failures = [
        f"\n\n{tool}: {row['failure'][:200]}" for tool, row in rows.items() if "failure" in row
    ]
    body = table(head.split(","), (detail(tool, row) for tool, row in rows.items()))
    subject = subjects.SUBJECTS[name]
    intro = "`{}`. The error is the {}, with a limit of {}.".format(
        subject.source, *subject.task.value
    )
    return f"### {name}\n\n{intro}\n\n{body}{''.join(failures)}"


def fastest(name: str, rows: Rows, tools: Iterable[str], must_be_right: bool) -> str:
    """Its speed-ups and its error, which is in bold beyond the limit."""
    limit = subjects.SUBJECTS[name].task.value[1]
    made = [tool for tool in tools if "error" in rows.get(tool, {})]
    allowed = [tool for tool in made if rows[tool]["error"] <= limit or not must_be_right]
    if not allowed:
        return "none"
    tool = max(allowed, key=lambda tool: rows[tool]["speedup_1"] * rows[tool]["speedup_2"])
    row = rows[tool]
    error = ("{:.4f}" if row["error"] <= limit else "**{:.4f}**").format(abs(row["error"]))
    cell = f"{row['speedup_1']:.2f}x / {row['speedup_2']:.2f}x ({error})"
    return cell if tool.startswith("hone") else f"{cell}, {tool}"


def setting(machine: dict[str, Any]) -> str:
    """The processor and the versions, from the answer of `hone sys`."""
    cpu = machine["cpu"]
    versions = ", ".join(f"{package} {version(package)}" for package in PACKAGES)
    return (
        f"{cpu['name']}, {cpu['cores']} cores ({', '.join(cpu['extensions'])}); "
        f"hone {machine['hone_version']}, {versions}."
    )


def page(results: dict[str, Rows], kernels: str, machine: dict[str, Any]) -> str:
    contests: dict[str, tuple[Iterable[str], bool]] = {
        "hone, with its kernels": ([subjects.WITH_KERNELS], False),
        "hone, `model.onnx`": (["hone build"], False),
        "Best peer within the limit": (peers.OPTIMIZERS | peers.QUANTIZERS, True),
        "Fastest int8 of a peer": (peers.QUANTIZERS, False),
    }
    summary = (
        [name, *(fastest(name, rows, *contest) for contest in contests.values())]
        for name, rows in results.items()
    )
    parts = [
        setting(machine),
        "Speed-up over the original on one thread / on two, and the error:",
        table(["Model", *contests], summary),
        f"### Each kernel\n\n{kernels}",
        *(section(name, rows) for name, rows in results.items()),
    ]
    return "\n\n".join(parts) + "\n"
