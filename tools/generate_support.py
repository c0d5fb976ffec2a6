"""Write src/ops/support_documents.inc from the providers' own lists of operators.

Each argument is a copy of a document, and the version or commit that it was taken from.
analyze shows that in brackets, so for a copy in a fork say "as forked in REPOSITORY at COMMIT".
docs/analyze.md says where the documents are. Only facts are kept: names, opsets and types.
"""

import argparse
import re
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from generate_schemas import OPS
from support_rows import (
    DEVICES,
    EVERY_PLACE,
    LAST_OPSET,
    VERSIONS,
    Operator,
    Row,
    Table,
    c_file,
    kernel_rows,
    places,
    spans,
    type_mask,
)

FLOATS = type_mask(["float", "float16"])
TYPE_NAMES = {"FP32": "float", "FP16": "float16", "BF16": "bfloat16", "FP64": "double"}


def named(name: str) -> list[Operator]:
    """For sources that give no domain, or spell a name in another letter case."""
    name = name.removesuffix("(deprecated)").replace(" ", "")
    found = [o for o in VERSIONS if o[1].lower() == name.lower() and o[0] != "ai.onnx.ml"]
    return found or [("", name)]


def standard(name: str) -> Operator:
    return named(name)[0]


def cells(text: str) -> Iterator[list[str]]:
    """The rows of Markdown tables."""
    for line in text.splitlines():
        if line.startswith("|"):
            yield [cell.strip() for cell in line.split("|")[1:]] + [""] * 3


def grid(text: str) -> Iterator[list[str]]:
    """The rows of reStructuredText grid tables, whose cells span lines."""
    for block in re.split(r"^\+[-=+]+$", text, flags=re.MULTILINE):
        if lines := list(cells(block)):
            yield [" ".join(filter(None, column)) for column in zip(*lines, strict=False)]


def typed_rows(operator: Operator, types: int, first: int = 1, last: int = 255) -> Iterator[Row]:
    """For sources with one list of types for an operator, which is that of its data."""
    if operator not in VERSIONS:
        yield Row(operator)
        return
    for schema, since, until in spans(operator):
        inputs = places(schema, "T")[0] or 1
        data = next((p for i, p in enumerate(schema.inputs) if inputs >> i & 1), None)
        bound = data and type_mask(data.types) & types
        if first <= since <= last:
            yield Row(operator, since, until, ((inputs, 0, types),) if bound else ())


def newest(rows: Iterable[Row]) -> int:
    return max(row.first for row in rows)


def kernel_table(text: str, provider: str) -> list[Row]:
    section = text.split(f"## Operators implemented by {provider}")[1].split("\n## ")[0]
    rows: list[Row] = []
    domain = name = ""
    for op, _, opsets, types, *_ in cells(section):
        if found := re.search(r"Domain:\*\* \*(.*)\*", op):
            domain = "" if found[1] == "ai.onnx" else found[1]
        elif numbers := [int(n) for n in re.findall(r"\d+", opsets)]:
            name = op or name
            constraints = {
                variable: re.findall(r"(?<!\()tensor\(\w+\)", listed)
                for variable, listed in re.findall(r"\*\*(\w+)\*\* = ([^*]*)", types)
            }
            last = None if opsets.endswith("+") else numbers[-1]
            rows += kernel_rows((domain, name), numbers[0], last, constraints)
    return rows


def kernels(text: str, version: str) -> Iterator[Table]:
    document = "ONNX Runtime's docs/OperatorKernels.md"
    known = newest(kernel_table(text, "CPUExecutionProvider"))
    for name, provider, devices in (("cuda", "CUDA", "gpu"), ("dml", "Dml", "gpu npu")):
        full = f"{provider}ExecutionProvider"
        yield Table(name, full, devices, document, version, kernel_table(text, full), known)


def listed_rows(text: str, types: int) -> list[Row]:
    """Of a list of "domain:Name", which is silent on types."""
    rows: list[Row] = []
    for domain, name in re.findall(r"^\|(ai\.onnx|com\.microsoft)[:.](\w+)\|", text, re.MULTILINE):
        wanted = "" if domain == "ai.onnx" else domain
        operator = next((o for o in named(name) if o[0] == wanted), standard(name))
        rows += typed_rows(operator, types)
    return rows


def qnn(text: str, version: str) -> Iterator[Table]:
    document = "onnxruntime-qnn's QNN-ExecutionProvider.md"
    # Its types were found by loading, and are among the limits in src/analysis/provider_limits.c.
    rows = listed_rows(text, 0)
    yield Table("qnn", "QNNExecutionProvider", "npu gpu cpu", document, version, rows, 255)


def coreml(text: str, version: str) -> Iterator[Table]:
    document = "ONNX Runtime's coreml_supported_mlprogram_ops.md"
    rows, traits = listed_rows(text, FLOATS), ("complete", "examples")
    provider = "CoreMLExecutionProvider"
    yield Table("coreml", provider, "npu gpu cpu", document, version, rows, 255, 1, traits)


def openvino(text: str, version: str) -> Iterator[Table]:
    def types_of(place: str) -> int:
        pattern = rf"supported_types_{place}_\.insert\(\s*[^;]*TensorProto_DataType_(\w+)\)"
        return type_mask([*re.findall(pattern, text), "int16", "uint16"])

    listed = text.split("supported_op_mode = {")[1].split("};")[0]
    rows = []
    for name, devices in re.findall(r'\{"(\w+)", V_\w+, \{(.*?)\}\}', listed):
        # The provider judges nodes for an NPU by the CPU's lists.
        for device, bits in (("CPU", DEVICES["cpu"] | DEVICES["npu"]), ("GPU", DEVICES["gpu"])):
            own = types_of(device.lower())
            needs = ((EVERY_PLACE, 0, own | types_of("initializer")), (0, EVERY_PLACE, own))
            if device in devices:
                rows += [Row(operator, needs=needs, devices=bits) for operator in named(name)]
    document = "ONNX Runtime's openvino/ov_versions/data_ops.cc"
    provider = "OpenVINOExecutionProvider"
    yield Table("openvino", provider, "cpu gpu npu", document, version, rows, 255)


def matrix_rows(matrix: Iterable[list[str]], aliases: dict[str, str]) -> list[Row]:
    """Of a table with the columns operator, supported and types."""
    rows: list[Row] = []
    for name, supported, types, *_ in matrix:
        if supported in ("N", "❌"):
            rows.append(Row(standard(name), kind="REFUSES"))
        elif supported in ("Y", "✅"):
            words = ((TYPE_NAMES | aliases).get(word, word) for word in re.findall(r"\w+", types))
            rows += typed_rows(standard(name), type_mask(" ".join(words).split()))
    return rows


def opsets_in(text: str, pattern: str) -> list[int]:
    found = re.search(pattern, text)
    if not found:
        raise SystemExit(f"the document no longer states its opsets as '{pattern}'")
    return [int(number) for number in found.groups()]


def tensorrt(text: str, version: str) -> Iterator[Table]:
    # It narrows double to float. INF64 is a misprint.
    aliases = {"FP32": "float double", "FP8": "float8e4m3fn", "INF64": "int64"}
    oldest, last = opsets_in(text, r"range of opset (\d+) to opset (\d+)")
    rows, document = matrix_rows(cells(text), aliases), "onnx-tensorrt's docs/operators.md"
    provider = "TensorrtExecutionProvider"
    yield Table("tensorrt", provider, "gpu", document, version, rows, last, oldest, ())


def migraphx(text: str, version: str) -> Iterator[Table]:
    (last,) = opsets_in(text, r"up to Opset (\d+)")
    rows = matrix_rows(grid(text), {"FP8": "float8e4m3fnuz"})
    document, provider = "AMDMIGraphX's docs/dev/onnx_operators.rst", "MIGraphXExecutionProvider"
    yield Table("migraphx", provider, "gpu", document, version, rows, last, 1, ("examples",))


def vitisai(text: str, version: str) -> Iterator[Table]:
    rows = []
    for name, bf16, a16w8, a8w8, xint8, *_ in grid(text):
        widths = ["int16", "uint16"] * (a16w8 == "Y") + ["int8", "uint8"] * ("Y" in (a8w8, xint8))
        if bf16 == "Y" or (widths and name.endswith("uantizeLinear")):
            rows.append(Row(standard(name)))  # a float model is compiled as bfloat16
        if widths:
            needs = ((0, 0, type_mask(widths)),)
            rows.append(Row(standard(name), needs=needs, kind="RUNS_QUANTIZED"))
    document = "ryzen-ai-documentation's docs/ops_support.rst"
    yield Table("vitisai", "VitisAIExecutionProvider", "npu", document, version, rows, 255)


def webgpu(text: str, version: str) -> Iterator[Table]:
    rows: list[Row] = []
    entry = r"^ +(?:BuildKernelCreateInfo<\w+|KERNEL_CREATE_INFO\w*)\((.*?)\)>?,"
    for arguments in re.findall(entry, text, re.MULTILINE):
        words = arguments.split(", ")
        opsets = [int(word) for word in words if word.isdigit()]
        domain = "com.microsoft" if "kMSDomain" in words else ""
        rows += typed_rows((domain, words[-1]), FLOATS, opsets[0], opsets[-1])
    # A few are registered by functions of their own, which may leave the opsets out.
    apart = r"(?:Create|Register)([A-Z]\w+)Kernel(?:Info|s)(<.*?>)?\("
    for name, listed in re.findall(apart, text):
        opsets = [int(n) for n in re.findall(r"\d+", listed)] or [1, LAST_OPSET]
        if standard(name) in VERSIONS:
            rows += typed_rows(standard(name), FLOATS, opsets[0], opsets[-1])
    document = "ONNX Runtime's webgpu_execution_provider.cc and webgpu_contrib_kernels.cc"
    provider, traits = "WebGpuExecutionProvider", ("complete", "examples")
    yield Table("webgpu", provider, "gpu", document, version, rows, newest(rows), 1, traits)


READERS: list[Callable[[str, str], Iterator[Table]]] = [
    kernels,
    qnn,
    openvino,
    tensorrt,
    vitisai,
    migraphx,
    coreml,
    webgpu,
]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for reader in READERS:
        words = ("VERSION", "FILE")
        parser.add_argument(f"--{reader.__name__}", nargs="+", required=True, metavar=words)
    arguments = vars(parser.parse_args())
    tables: list[Table] = []
    for reader in READERS:
        version, *files = arguments[reader.__name__]
        tables += reader("\n".join(Path(f).read_text(encoding="utf-8") for f in files), version)
    text = c_file("generate_support.py", "DOCUMENTED_TABLES", tables)
    (OPS / "support_documents.inc").write_text(text)


if __name__ == "__main__":
    main()
