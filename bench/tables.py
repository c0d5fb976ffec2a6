"""The benchmark's figures as Markdown."""

from collections.abc import Iterable
from importlib.metadata import version
from typing import Any

import peers
import subjects

Rows = dict[str, dict[str, Any]]
PACKAGES = ("onnxruntime", "onnx", "onnxsim", "onnxslim", "onnxscript", "olive-ai", "torch")
BUDGET = 0.99


def table(head: list[str], rows: Iterable[list[str]], text_columns: int = 1) -> str:
    lines = [head, ["---"] * text_columns + ["--:"] * (len(head) - text_columns), *rows]
    return "\n".join("| " + " | ".join(line) + " |" for line in lines)


def detail(tool: str, row: dict[str, Any]) -> list[str]:
    cost = [f"{row['seconds']:.1f}", f"{row['memory'] / 1e6:.0f}"] if "seconds" in row else ["", ""]
    if "failure" in row:
        return [tool, *cost, "fails", *[""] * 7]
    return [
        tool,
        *cost,
        str(row["nodes"]),
        f"{row['bytes'] / 1e6:.1f}",
        f"{row['cosine']:.4f}",
        f"{row['foreign_cosine']:.4f}",
        f"{row['error']:.2g}",
        f"{row['load'] * 1e3:.0f}",
        *(f"{row[f'latency_{n}'] * 1e3:.1f} ({row[f'speedup_{n}']:.2f}x)" for n in (1, 2)),
    ]


def section(name: str, rows: Rows) -> str:
    head = "Tool,Tool s,Tool MB,Nodes,MB,Cosine,Foreign,Max error,Load ms,1 thread ms,2 threads ms"
    failures = [
        f"\n\n{tool}: {row['failure'][:200]}" for tool, row in rows.items() if "failure" in row
    ]
    body = table(head.split(","), (detail(tool, row) for tool, row in rows.items()))
    return f"### {name}\n\n`{subjects.SUBJECTS[name].source}`\n\n{body}{''.join(failures)}"


def best(rows: Rows, tools: Iterable[str]) -> str:
    """The speed-up of the fastest result that is still right."""
    right = [tool for tool in tools if rows[tool].get("cosine", 0) >= BUDGET]
    if not right:
        return "none is right"
    tool = max(right, key=lambda tool: rows[tool]["speedup_2"])
    gain = f"{rows[tool]['speedup_1']:.2f}x / {rows[tool]['speedup_2']:.2f}x"
    return gain if tool.startswith("hone") else f"{gain}, {tool}"


def setting(machine: dict[str, Any]) -> str:
    """The processor and the versions, from the answer of `hone sys`."""
    cpu = machine["cpu"]
    versions = ", ".join(f"{package} {version(package)}" for package in PACKAGES)
    return (
        f"{cpu['name']}, {cpu['cores']} cores ({', '.join(cpu['extensions'])}); "
        f"hone {machine['hone_version']}, {versions}."
    )


def page(results: dict[str, Rows], machine: dict[str, Any]) -> str:
    contests = (
        ["hone build"],
        peers.OPTIMIZERS | peers.QUANTIZERS,
        ["hone optimize"],
        peers.OPTIMIZERS,
    )
    summary = table(
        ["Model", "`hone build`", "Best peer", "`hone optimize`", "Best float peer"],
        ([name, *(best(rows, tools) for tools in contests)] for name, rows in results.items()),
    )
    parts = [
        setting(machine),
        f"Speed-up over the original on one thread / on two, at a cosine of {BUDGET} or more:",
        summary,
        *(section(name, rows) for name, rows in results.items()),
    ]
    return "\n\n".join(parts) + "\n"
