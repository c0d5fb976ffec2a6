"""The keyword arguments of each stage, as the library's table of options has them."""

import difflib
from collections.abc import Mapping
from ctypes import byref, c_char_p
from functools import cache
from itertools import count

from ._library import call, decode

_OWN_MEASURE = {"measure": "measure", "measure_limit": "limit"}


@cache
def keywords(stage: str) -> Mapping[str, str]:
    """Each keyword, with the name of its type. Functions are for Python alone."""
    found, kind = {"progress": "progress"}, c_char_p()
    for index in count():
        name = call("stage_option", stage, index, byref(kind))
        if name is None:
            break
        found[name.replace("-", "_")] = decode(kind.value or b"")
    judges = "output_kind" in found and stage != "config"
    return found | _OWN_MEASURE if judges else found


def is_of_budget(name: str) -> bool:
    """Whether the keyword says how a model's outputs are judged."""
    return keywords("compare").get(name) in ("limit", "kinds", "measure")


def check_keywords(options: Mapping[str, object], stage: str) -> None:
    """The library would take any stage's option, and let it do nothing."""
    known = keywords(stage)
    for name in sorted(options.keys() - known.keys()):
        nearest = difflib.get_close_matches(name, known, 1)
        hint = f"; did you mean {nearest[0]!r}?" if nearest else ""
        raise TypeError(f"unexpected keyword argument {name!r}{hint}")
