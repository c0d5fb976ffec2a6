"""Which column of a table holds the text, the picture, the sound or the label."""

import re
from collections.abc import Iterable
from typing import Any

from .errors import BadArgument, BadData
from .tables import Row
from .tasks import Task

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
SETTINGS = {"bbox_key", "category_key", "box_format"}  # of objects, and no columns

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
        *(
            "mask",
            "score",
            "similarity",
            "target",
            "translation",
            "summary",
            "class",
            "category",
            "sentiment",
            "y",
        ),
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
    is_figure = re.fullmatch(r"[\W\d_]*([eE][\W\d]+)?|\s*nan\s*", str(value))
    return isinstance(value, str) and not is_figure


def _are_sentences(values: list[str]) -> bool:
    """As against labels, which are short and come again."""
    is_varied = len(values) < 4 or 2 * len(set(values)) > len(values)
    return is_varied and sum(len(value.encode()) for value in values) >= 12 * len(values)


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

    def _texts(self, rows: list[Row], free: list[str], task: Task) -> dict[str, str]:
        cells = {title: [str(row.get(title)) for row in rows[:100]] for title in free}
        worded = [t for t in free if any(is_words(row.get(t)) for row in rows[:100])]
        usual = self._find(worded, _USUAL["text"])
        longest = sorted(worded, key=lambda title: sum(map(len, cells[title])))[-2:]
        both = [title for title in worded if title in longest]
        are_sentences = all(_are_sentences(cells[title]) for title in both)
        if task.writes_text:  # a second text is what it should write
            texts = [usual] if usual else both if are_sentences else longest[-1:]
            return dict(zip(("text", "label"), texts, strict=False))
        named = ([self._find(worded, [title]) for title in pair] for pair in _PAIRS)
        texts = next((list(map(str, pair)) for pair in named if all(pair)), [])
        needs_pair = task.takes_pairs and "text_pair" not in self.stated
        if not texts and (needs_pair or (are_sentences and "".join(both).isdigit())):
            texts = both
        texts = texts or ([usual] if usual else longest[-1:])
        return dict(zip(("text", "text_pair"), texts, strict=False))

    def choose(self, rows: list[Row], place: str, task: Task | None = None) -> dict[str, str]:
        """The title of each role that the rows have."""
        titles = list(dict.fromkeys(title for row in rows[:100] for title in row))
        chosen = {}
        for role, title in self.stated.items():
            if role not in SETTINGS:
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
        if task and self.medium == "text" and "text" not in chosen:
            chosen = self._texts(rows, free(), task) | chosen
        if "label" not in chosen and len(free()) == 1 and free()[0].isdigit():
            chosen["label"] = free()[0]
        return chosen
