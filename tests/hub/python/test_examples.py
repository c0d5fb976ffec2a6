"""Files of text and labels, as people save them."""

import json

import pytest

from _hone_hub import examples, labels, metrics, tasks
from _hone_hub.columns import Columns
from _hone_hub.errors import BadData

A, B = 'Well, it is "fine".', "Not so; sadly, no"


def read(folder, name, text, task="text-classification", columns=()):
    (folder / name).write_bytes(text.encode())
    found = examples.from_path(folder / name, [], tasks.named(task), Columns(columns, "text"))
    return found and [(e.content, e.pair, e.label) for e in found.items]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.txt", f"{A}\n\n{B}"),
        ("a", f"{A}\r{B}\r"),
        ("a.csv", f'text\r\n"Well, it is ""fine""."\r\n"{B}"\r\n'),
        ("a.csv", f"Sentence\n{A}\n{B}\n"),
        ("a.csv", f"{A}\n{B}"),
        ("a.csv", f',blurb\n0,"Well, it is ""fine""."\n1,"{B}"\n'),
        ("a.csv", f'Reviews of May;\n;\nid;text\n0;"Well, it is ""fine""."\n1;"{B}"\n'),
        ("a.tsv", f"id\ttext\n1\t{A}\n2\t{B}\n"),
        ("a.json", json.dumps([A, B])),
        ("a.json", json.dumps({"id": [1, 2], "text": [A, B]}, indent=1)),
        ("a.jsonl", f"{json.dumps(A)}\n{json.dumps(B)}\n"),
        ("a.txt", "\n".join(json.dumps({"url": "x.org", "blurb": t}) for t in (A, B))),
    ],
)
def test_one_text_in_each_row(tmp_path, name, text):
    assert read(tmp_path, name, text) == [(A, None, None), (B, None, None)]


@pytest.mark.parametrize(
    ("name", "text", "task", "row"),
    [
        ("a.txt", f"{A}\t{B}\n", "text-classification", (A, B, None)),
        ("a.txt", f"{A}\tpositive\n", "text-classification", (A, None, "positive")),
        ("a.txt", f"cats\t{B}\t0.5\n", "text-ranking", ("cats", B, "0.5")),
        ("a.tsv", f'passage\tquery\n"open quote\t{B}\n', "text-ranking", (B, '"open quote', None)),
        ("a.txt", f"{A}\tvery good\t\n", "text-classification", (A, None, "very good")),
        (
            "a.txt",
            "今天天气很好\t今天是晴天\n",
            "text-classification",
            ("今天天气很好", "今天是晴天", None),
        ),
        ("a.tsv", f"{B}\t{A}\n", "text2text-generation", (B, None, A)),
        (
            "a.csv",
            "english,german\nThe old house,Das sehr alte Haus\n",
            "translation",
            ("The old house", None, "Das sehr alte Haus"),
        ),
        (
            "a.csv",
            "Review Text,Posted On\nGood,05/01/2024\n",
            "text-classification",
            ("Good", None, None),
        ),
        ("a.jsonl", json.dumps([A, B]), "text-ranking", (A, B, None)),
        ("a.csv", 'label,text\n1,"two\nlines"\n', "text-classification", ("two\nlines", None, "1")),
        ("a.txt", "  an indented line \n", "text-generation", ("  an indented line ", None, None)),
    ],
)
def test_pairs_and_labels(tmp_path, name, text, task, row):
    assert read(tmp_path, name, text, task) == [row]


def test_columns_by_name_or_number(tmp_path):
    assert read(tmp_path, "a.csv", "x,y,z\na,b,c\n", columns=["z", "x", "label=y"]) == [
        ("c", "a", "b")
    ]
    assert read(tmp_path, "a.tsv", f"{A}\t{B}\n", columns=["2"])[0][:2] == (B, None)


def test_numbers_are_no_text(tmp_path):
    assert read(tmp_path, "a.csv", "1,2.5\n3,-4e3\n") is None


def test_a_text_that_a_comma_has_split_is_refused(tmp_path):
    with pytest.raises(BadData, match="has 3 cells, and the header 2"):
        read(tmp_path, "a.csv", "label,text\n1,good\n0,well, no\n")
    with pytest.raises(BadData, match="begins with 'odd' has 1"):
        read(tmp_path, "a.txt", "good\tyes\nodd\nbad\tno\n")


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("l.csv", "file,label\nb.wav,dog\nsub/a.wav,cat\n"),
        ("l.json", '{"a": "cat", "b": "dog"}'),
        ("l.txt", "dog\ncat\n"),
    ],
)
def test_labels_find_their_files(tmp_path, name, text):
    assert attached(tmp_path, ["sub/a.wav", "b.wav"], name, text) == ["cat", "dog"]


def attached(folder, names, file, text, is_file=True, is_listing=True):
    items = [examples.Example("", name=name, is_file=is_file) for name in names]
    (folder / file).write_text(text)
    labels.attach(examples.Examples("x", items, is_listing=is_listing), folder / file, "audio")
    return [example.label for example in items]


def test_labels_in_order_follow_a_table_that_lists_the_files(tmp_path):
    found = attached(tmp_path, ["b.wav", "a.wav"], "l.txt", "dog\ncat\n", is_listing=False)
    assert found == ["dog", "cat"]


@pytest.mark.parametrize(
    ("names", "is_file", "file", "text", "message"),
    [
        (["9.txt", "10.txt"], True, "l.txt", "a\nb\n", "10 comes before 9"),
        (["1.1", "1.2"], False, "l.csv", "id,label\n1.1,a\n", "0 labels for sample 2"),
        (["x/1.wav", "y/1.wav"], True, "l.csv", "file,label\nx/1.wav,a\n", "0 labels for sample 2"),
        (["x/1.wav", "y/1.wav"], True, "l.csv", "file,label\n1.wav,a\n", "add folders"),
    ],
)
def test_no_sample_gets_the_label_of_another(tmp_path, names, is_file, file, text, message):
    with pytest.raises(BadData, match=message):
        attached(tmp_path, names, file, text, is_file)


def test_names_of_classes_become_the_numbers_of_the_model(messages):
    classes = labels.Classes(["tench, Tinca tinca", "tiger cat"], 2, [], ["Tiger_Cat", "tench"])
    assert [classes.number(x) for x in ("Tiger_Cat", "tench", 1, "0", -100)] == [1, 0, 1, 0, -100]
    assert labels.Classes(["POSITIVE", "NEGATIVE"], 2, ["neg", "pos"], []).number(0) == 1
    assert labels.Classes([], 1000, ["n01532829", "n01440764"], []).number(0) == 12
    with pytest.raises(BadData, match="'dog' is none of the model's 2 classes"):
        labels.Classes(["cat", "bird"], 2, [], ["cat", "dog"]).number("dog")
    with pytest.raises(BadData, match="'-1' is none"):
        labels.Classes(["no", "yes"], 2, [], [-1, 1]).number(-1)
    assert labels.Classes(["1", "2", "3"], 3, [], [1, 2]).number(1) == 0
    assert not messages
    assert labels.Classes(["LABEL_0", "LABEL_1"], 2, ["yes", "no"], []).number(1) == 1
    assert "in this order: yes, no" in messages[0]["message"]


def test_word_errors_ignore_case_and_punctuation():
    grades = [("Well, it's two words.", "well its two birds"), ("one more", "One more time!")]
    assert metrics.WER.score(grades) == pytest.approx(100 * 2 / 6)
    assert metrics.WER.drop(10, 12) == 2 and metrics.PERPLEXITY.drop(50, 51) == 2
