"""The rows of the operator tables that src/ops/support.c reads, and how they are written."""

import collections
import dataclasses
from collections.abc import Iterable, Iterator, Mapping

import onnx
from generate_schemas import PREFIXES, Schema, all_schemas

Operator = tuple[str, str]  # domain and name
Need = tuple[int, int, int]  # masks of inputs, of outputs, and of the types that they may have
DEVICES = {"cpu": 1, "gpu": 2, "npu": 4}
EVERY_DEVICE = 7
EVERY_PLACE = 0xFFFFFFFF
LAST_OPSET = 255

VERSIONS: dict[Operator, list[Schema]] = collections.defaultdict(list)
for _schema in all_schemas():
    VERSIONS[_schema.domain, _schema.name].append(_schema)
VERSIONS = dict(VERSIONS)


@dataclasses.dataclass(frozen=True)
class Row:
    operator: Operator
    first: int = 1
    last: int = LAST_OPSET
    needs: tuple[Need, ...] = ()
    kind: str = "RUNS"
    devices: int = EVERY_DEVICE


@dataclasses.dataclass
class Table:
    name: str
    provider: str
    devices: str
    document: str
    version: str
    rows: list[Row]
    newest_opset: int
    oldest_opset: int = 1
    traits: tuple[str, ...] = ("complete",)


def type_mask(names: Iterable[str]) -> int:
    """Of names such as "float" or "tensor(float)". Sequences, maps and optionals are left out."""
    plain = (n.removeprefix("tensor(").removesuffix(")").upper() for n in names)
    known = set(onnx.TensorProto.DataType.keys())
    return sum({1 << onnx.TensorProto.DataType.Value(n) for n in plain if n in known})


def type_variable(parameter: Schema) -> str:
    return str(parameter.type_str if hasattr(parameter, "type_str") else parameter.typeStr)


def places(schema: Schema, name: str) -> tuple[int, int]:
    """The inputs and outputs that a type variable, or a parameter's own name, stands for."""

    def mask(parameters: list[Schema]) -> int:
        found = 0
        for index, parameter in enumerate(parameters):
            if name in (type_variable(parameter), parameter.name):
                variadic = int(parameter.option) == 2
                found |= (EVERY_PLACE if variadic else 1) << min(index, 31)
        return found & EVERY_PLACE

    return mask(schema.inputs), mask(schema.outputs)


def spans(operator: Operator) -> Iterator[tuple[Schema, int, int]]:
    """Each version of an operator, with the first and last opset in which it is in force."""
    versions = VERSIONS[operator]
    ends = [s.since_version - 1 for s in versions[1:]] + [LAST_OPSET]
    for schema, last in zip(versions, ends, strict=True):
        if not schema.deprecated:
            yield schema, schema.since_version, last


def kernel_rows(
    operator: Operator, first: int, last: int | None, types: Mapping[str, Iterable[str]]
) -> Iterator[Row]:
    """One registered kernel. Without a last version, it serves its first version alone."""
    if operator not in VERSIONS:
        yield Row(operator)
        return
    for schema, since, until in spans(operator):
        if first <= since <= (last or first):
            needs = {(*places(schema, name), type_mask(t)) for name, t in types.items()}
            bound = sorted((n for n in needs if n[0] or n[1]), key=lambda n: (not n[0], n))
            yield Row(operator, since, until, tuple(bound))


def unite_types(rows: Iterable[Row]) -> list[Row]:
    """Joins rows that differ in the types of one need alone."""
    rows = list(dict.fromkeys(rows))
    for index in reversed(range(max((len(r.needs) for r in rows), default=0))):

        def with_types(row: Row, types: int, at: int = index) -> Row:
            needs = [(i, o, types if n == at else t) for n, (i, o, t) in enumerate(row.needs)]
            return dataclasses.replace(row, needs=tuple(needs))

        united: dict[Row, int] = collections.defaultdict(int)
        for row in rows:
            united[with_types(row, 0)] |= row.needs[index][2] if index < len(row.needs) else 0
        rows = [with_types(row, types) for row, types in united.items()]
    return rows


def unite_opsets(rows: Iterable[Row]) -> list[Row]:
    """Joins rows that differ only in their opsets, where those touch."""
    groups: dict[Row, list[Row]] = collections.defaultdict(list)
    for row in sorted(rows, key=lambda r: r.first):
        group = groups[dataclasses.replace(row, first=0, last=0)]
        if group and row.first <= group[-1].last + 1:
            group[-1] = dataclasses.replace(group[-1], last=max(row.last, group[-1].last))
        else:
            group.append(row)
    return [row for group in groups.values() for row in group]


def c_array(declaration: str, items: list[str]) -> str:
    lines = [""]
    for item in items:
        if len(lines[-1]) + len(item) > 94:
            lines.append("")
        lines[-1] += f" {item},"
    return f"static const {declaration}[] = {{\n" + "".join(f"   {x}\n" for x in lines) + "};\n"


def c_table(table: Table) -> str:
    """Its arrays. Of rows that fit alike, a kernel comes before an expansion."""
    known = unite_opsets(unite_types(r for r in table.rows if r.operator in VERSIONS))
    known.sort(key=lambda r: (r.operator, r.kind == "EXPANDS", r.first, r.kind, r.devices, r.needs))
    needs: list[Need] = [(0, 0, 0)]
    starts: dict[tuple[Need, ...], int] = {}
    rows = []
    for r in known:
        if r.needs not in starts:
            starts[r.needs] = len(needs)
            needs += r.needs
        op = f"HN_OP_{PREFIXES[r.operator[0]]}{r.operator[1]}"
        cells = (op, r.first, r.last, r.devices, r.kind, starts[r.needs], len(r.needs))
        rows.append("{" + ", ".join(map(str, cells)) + "}")
    others = {r.operator for r in table.rows if r.operator not in VERSIONS and r.kind != "REFUSES"}
    name = table.name
    fields = [f"{name}_rows", f"HN_COUNT({name}_rows)", f"{name}_needs"]
    fields += [str(table.oldest_opset), str(table.newest_opset)]
    fields += [f".{trait} = true" for trait in table.traits]
    listed = "".join(f'\n    "{domain}:{op} "' for domain, op in sorted(others))
    return (
        c_array(f"need {name}_needs", [f"{{{i:#x}, {o:#x}, {t:#x}}}" for i, o, t in needs])
        + c_array(f"row {name}_rows", rows)
        + f"static const struct hn_support_rows {name} = {{\n"
        + f'    {", ".join(fields)},\n    .others = " "{listed}}};\n'
    )


def c_file(generator: str, macro: str, tables: list[Table]) -> str:
    entries = ", \\\n".join(
        f'    {{"{t.provider}", "{t.devices}", {{"{t.document}", "{t.version}"}}, &{t.name}}}'
        for t in tables
    )
    parts = [f"/* Generated by tools/{generator}. */\n", *map(c_table, tables)]
    return "\n".join([*parts, f"#define {macro} \\\n{entries}\n"])
