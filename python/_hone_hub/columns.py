"""Which column of a table holds the text, the picture, the sound or the label."""

import re
from collections.abc import Iterable
from typing import Any

from .errors import BadArgument, BadData
from .tables import Row

# Each role, with winml's names for it.
_ROLES = {
    "text": ("input_column", "input_column_1", "question_column"),
    "text_pair": ("second_input_column", "input_column_2", "context_column"),
    "image": (),
    "audio": (),
    "label": ("label_column", "score_column", "annotation_column"),
    "id": ("id_column",),
    "bbox_key": (),
    "category_key": (),
    "box_format": (),
}
_SETTINGS = ("bbox_key", "category_key", "box_format")

_PAIRS = [
    pair.split()
    for pair in (
        "text text_pair",
        "sentence1 sentence2",
        "text1 text2",
        "text_a text_b",
        "sentence_a sentence_b",
        "question1 question2",
        "premise hypothesis",
        "question context",
        "question sentence",
        "question passage",
        "query passage",
        "query document",
        "query text",
        "anchor positive",
    )
]
_FILES = ["file_name", "filename", "file", "path"]
_USUAL = {
    "text": ["text", "sentence", "tokens", "words", "prompt", "content", "review", "document"],
    "image": ["image", "img", "picture", "image_path", *_FILES],
    "audio": ["audio", "sound", "audio_path", "audio_filepath", *_FILES],
    "label": [
        *("label", "labels", "ner_tags", "tags", "answers", "answer", "objects", "annotation"),
        *("mask", "score", "similarity", "target", "class", "category", "sentiment", "y"),
    ],
    "id": ["id", "idx", "index", "uid"],
}
_SPOKEN = ["transcription", "transcript", "text", "sentence", "caption"]
_KNOWN = {title for titles in (*_PAIRS, *_USUAL.values(), _SPOKEN) for title in titles}
_KNOWN.remove("positive")  # more often a label


def _plain(title: str) -> str:
    return re.sub(r"[\s_-]+", "", title).lower()


def is_words(value: Any) -> bool:
    if isinstance(value, list):
        return bool(value) and all(isinstance(word, str) for word in value)
    return isinstance(value, str) and not re.fullmatch(r"[\s\d.,;+eE-]*|\s*nan\s*", value)


class Columns:
    """Those that --column names, and else the usual ones."""

    def __init__(self, stated: Iterable[str], medium: str) -> None:
        self.medium = medium
        self.stated: dict[str, str] = {}
        for word in stated:
            key, has_role, title = word.partition("=")
            role = next((r for r, others in _ROLES.items() if key in (r, *others)), None)
            if has_role and not role:
                raise BadArgument(f"--column takes NAME, or one of {', '.join(_ROLES)} and =NAME")
            if not has_role or (key == "input_column" and medium != "text"):
                role = "text_pair" if medium in self.stated else medium
            self.stated[str(role)] = title if has_role else word

    def is_title(self, cell: str) -> bool:
        named = [title for title in self.stated.values() if not title.isdigit()]
        return _plain(cell) in map(_plain, (*_KNOWN, *named))

    def _find(self, titles: list[str], wanted: Iterable[str]) -> str | None:
        spellings = {_plain(title): title for title in titles}
        return next((spellings[w] for w in map(_plain, wanted) if w in spellings), None)

    def _texts(self, rows: list[Row], free: list[str], takes_pairs: bool) -> list[str]:
        worded = [t for t in free if any(is_words(row.get(t)) for row in rows[:100])]
        for pair in _PAIRS:
            if all(found := [self._find(worded, [title]) for title in pair]):
                return list(map(str, found))
        usual = self._find(worded, _USUAL["text"])
        if usual and not takes_pairs:
            return [usual]

        def spaces(title: str) -> int:
            return sum(str(row.get(title)).strip().count(" ") for row in rows[:100])

        def length(title: str) -> int:
            return sum(len(str(row.get(title))) for row in rows[:100])

        longest = sorted(worded, key=length)[-2:]
        # Without titles, two columns of sentences are a pair.
        is_pair = takes_pairs or all(t.isdigit() and spaces(t) >= len(rows[:100]) for t in longest)
        return [title for title in worded if title in longest[0 if is_pair else -1 :]]

    def choose(self, rows: list[Row], place: str, takes_pairs: bool = False) -> dict[str, str]:
        """The title of each role that the rows have."""
        titles = list(dict.fromkeys(title for row in rows[:100] for title in row))
        chosen = {}
        for role, title in self.stated.items():
            if role not in _SETTINGS:
                chosen[role] = self._find(titles, [title]) or ""
            if chosen.get(role) == "":
                raise BadData(f"{place} has no column '{title}'; it has {', '.join(titles)}")

        def free() -> list[str]:
            return [title for title in titles if title not in chosen.values()]

        spoken = _SPOKEN if self.medium != "text" else []
        for role, usual in _USUAL.items():
            if role in ("label", "id", self.medium) and role != "text" and role not in chosen:
                found = self._find(free(), usual + spoken * (role == "label"))
                chosen |= {role: found} if found else {}
        if self.medium == "text" and "text" not in chosen:
            texts = self._texts(rows, free(), takes_pairs and "text_pair" not in chosen)
            chosen = dict(zip(("text", "text_pair"), texts, strict=False)) | chosen
        if "label" not in chosen and len(free()) == 1 and free()[0].isdigit():
            chosen["label"] = free()[0]
        return chosen
