"""Files of text as rows: plain lines, CSV and TSV, JSON and JSON Lines."""

import contextlib
import csv
import io
import json
import re
import sys
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import Any

from .channel import read_text
from .errors import BadData

# Columns without a title have their numbers, from "1" on.
Row = dict[str, Any]
IsTitle = Callable[[str], bool]


def _numbered(cells: list[Any]) -> Row:
    return {str(place + 1): cell for place, cell in enumerate(cells)}


def _from_squad(articles: list[Any]) -> list[Row]:
    return [
        {"context": paragraph["context"]} | question
        for article in articles
        for paragraph in article["paragraphs"]
        for question in paragraph["qas"]
    ]


def from_json(value: Any) -> list[Row]:
    if isinstance(value, dict) and isinstance(value.get("data"), list):
        value = value["data"]
        if value and isinstance(value[0], dict) and "paragraphs" in value[0]:
            return _from_squad(value)
    if isinstance(value, dict):
        lengths = {len(column) if isinstance(column, list) else -1 for column in value.values()}
        if len(lengths) != 1 or -1 in lengths:
            return [value]
        return [dict(zip(value, row, strict=True)) for row in zip(*value.values(), strict=True)]
    items = value if isinstance(value, list) else [value]
    return [
        i if isinstance(i, dict) else _numbered(i if isinstance(i, list) else [i]) for i in items
    ]


def _from_json_text(path: Path, text: str) -> list[Row]:
    """One document, or one after the other."""
    decoder, values, at = json.JSONDecoder(), [], 0
    while start := re.compile(r"\S").search(text, at):
        try:
            value, at = decoder.raw_decode(text, start.start())
        except json.JSONDecodeError as problem:
            raise BadData(f"cannot use '{path}': it is not JSON: {problem}") from problem
        values.append(value)
    return from_json(values[0] if len(values) == 1 and path.suffix.lower() == ".json" else values)


def _cells(text: str, separator: str, quoting: Any = csv.QUOTE_MINIMAL) -> list[list[str]]:
    csv.field_size_limit(min(sys.maxsize, 2**31 - 1))
    lines = io.StringIO(text, newline="")
    reader = csv.reader(lines, delimiter=separator, quoting=quoting, strict=True)
    return [row for row in reader if any(cell.strip() for cell in row)]


def _header_at(rows: list[list[str]], is_title: IsTitle) -> int | None:
    """Only comments, and titles of fewer cells, may stand above it."""

    def filled(row: list[str]) -> int:
        return 0 if row[0].startswith("#") else sum(bool(cell.strip()) for cell in row)

    for place, row in enumerate(rows[:10]):
        is_short = all(len(cell.split()) <= 3 and not cell.endswith(".") for cell in row)
        if is_short and any(map(is_title, row)):
            return place if all(filled(above) < filled(row) for above in rows[:place]) else None
    return None


def _looks_like_titles(rows: list[list[str]]) -> bool:
    """A few words in each cell, above a column of longer texts or of figures."""
    if not all(re.fullmatch(r"[^\W\d][\w.-]*( \w+){0,2}|", cell.strip()) for cell in rows[0]):
        return False
    for title, *cells in zip(*rows[:20], strict=False):
        are_figures = not any(letter.isalpha() for cell in cells for letter in cell)
        are_texts = " " not in title.strip() and all(" " in cell.strip() for cell in cells)
        if cells and title.strip() and (are_figures or are_texts):
            return True
    return False


def _titled(path: Path, rows: list[list[str]], header: int | None) -> list[Row]:
    if header is None:
        return [_numbered(row) for row in rows]
    titles = [title.strip() for title in rows[header]]
    for row in rows[header + 1 :]:
        if any(row[len(titles) :]):
            raise BadData(
                f"cannot use '{path}': the row that begins with {row[0][:40]!r} has {len(row)} "
                f"cells, and the header {len(titles)}; put text with separators in quotes"
            )
    return [dict(zip(titles, row, strict=False)) for row in rows[header + 1 :]]


def _readings(text: str, separators: str) -> list[list[list[str]]]:
    """By each separator. Tabs often stand between cells whose quotes are plain text."""
    readings = []
    for way in (*((s, csv.QUOTE_MINIMAL) for s in separators), ("\t", csv.QUOTE_NONE)):
        with contextlib.suppress(csv.Error):
            readings.append(_cells(text, *way))
    return readings


def _is_table(rows: list[list[str]]) -> bool:
    """In prose, a space follows each comma."""
    is_even = len({len(row) for row in rows}) == 1
    return is_even and not all(cell.startswith(" ") for row in rows for cell in row[1:] or "-")


def _from_table(path: Path, text: str, is_title: IsTitle) -> list[Row]:
    text = re.sub(r"\Asep=.\s*\n", "", text)  # Excel's
    readings = _readings(text, "\t" if path.suffix.lower() == ".tsv" else "\t,;|")
    if not readings[-1]:
        return []
    headed = [(rows, at) for rows in readings if (at := _header_at(rows, is_title)) is not None]
    if headed:
        # Under one title, the right reading is that which splits no text.
        rows, at = max(headed, key=lambda h: (len(h[0][h[1]]), -max(map(len, h[0][h[1] :]))))
        return _titled(path, rows, at)
    rows = max(filter(_is_table, readings), key=lambda rows: len(rows[0]), default=readings[-1])
    return _titled(path, rows, 0 if _looks_like_titles(rows) else None)


def _from_lines(path: Path, text: str, is_title: IsTitle) -> list[Row]:
    """It is a table if most lines have a tab between two cells."""
    lines = [line for line in re.split(r"\r\n|\r|\n", text) if line.strip()]
    rows = [line.rstrip("\t").split("\t") for line in lines]
    widths = Counter(len(row) if row[0].strip() else 1 for row in rows)
    width = max(widths, key=widths.__getitem__, default=1)
    if width == 1:
        return [_numbered([line]) for line in lines]
    for row in rows:
        if len(row) != width:
            raise BadData(
                f"cannot use '{path}': most lines have {width} cells between tabs, but the one "
                f"that begins with {row[0][:40]!r} has {len(row)}"
            )
    return _titled(path, rows, _header_at(rows[:1], is_title))


def read(path: Path, is_title: IsTitle) -> list[Row]:
    text, suffix = read_text(path), path.suffix.lower()
    if suffix in (".json", ".jsonl", ".ndjson") or re.match(r'\s*(\[\s*)?\{\s*"', text):
        return _from_json_text(path, text)
    return (_from_table if suffix in (".csv", ".tsv") else _from_lines)(path, text, is_title)
