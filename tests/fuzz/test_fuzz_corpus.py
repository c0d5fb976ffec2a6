"""Replays tests/fuzz/corpus: a few seeds, and each input with which `make fuzz` found a fault."""

import pytest
from support import driver
from support.fuzzing import CORPUS, TARGETS


@pytest.mark.parametrize("target", TARGETS)
def test_corpus_keeps_every_promise(target):
    files = sorted((CORPUS / target).iterdir())
    assert int(driver(f"fuzz/fuzz_{target}", *files).stdout) == len(files) > 0
