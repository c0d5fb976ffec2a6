"""The layering check tells a forbidden include from an allowed one."""

from pathlib import PurePosixPath

import pytest
from layering import violations


@pytest.mark.parametrize(
    ("path", "header", "cause"),
    [
        ("src/ir/graph.c", '"format/format.h"', "may not include src/format"),
        ("src/ir/graph.c", "<format/format.h>", "may not include src/format"),
        ("src/ir/graph.c", '"../format/format.h"', "relative path"),
        ("src/passes/rules/conv.c", '"runtime/session.h"', "may not include src/runtime"),
        ("src/measure/timing.c", "<onnxruntime_c_api.h>", "only src/runtime"),
        ("src/os/posix/file.c", '"onnxruntime_c_api.h"', "only src/runtime"),
        ("src/base/text.c", "<unistd.h>", "belong in src/os"),
        ("src/base/text.c", '"os/path.h"', "may not include src/os"),
        ("src/os/path.c", "<unistd.h>", "belong in src/os/posix"),
        ("src/quant/algorithms/ranges.c", '"quant/emit/qdq.h"', "builds on it"),
        ("src/extra/x.c", '"base/text.h"', "not a layer"),
        ("src/commands/extra/x.c", '"base/text.h"', "not a layer"),
        ("src/commands/eval/eval.c", '"commands/report/report.h"', "builds on it"),
        ("src/options/table.c", '"build/plan.h"', "builds on it"),
        ("cli/main.c", '"ir/model.h"', "only through the public headers"),
        ("cli/main.c", "<jansson.h>", "only src/base"),
        ("cli/main.c", "<signal.h>", "belong in src/os"),
        ("include/hone/hone.h", "<sys/types.h>", "belong in src/os"),
        ("include/hone/hone.h", '"base/text.h"', "only through the public headers"),
        ("src/commands/report/report.c", '"commands/eval/eval.h"', None),
        ("src/format/read.c", '"ir/model.h"', None),
        ("src/format/read.c", "<math.h>", None),
        ("src/os/posix/file.c", "<sys/mman.h>", None),
        ("src/runtime/api.h", "<onnxruntime_c_api.h>", None),
        ("cli/main.c", '"hone/hone.h"', None),
        ("cli/main.c", '"options/table.h"', None),
        ("tests/ir/test_ir.c", '"ir/model.h"', None),
    ],
)
def test_include(path, header, cause):
    found = list(violations(PurePosixPath(path), f"/* first */\n#include {header}\n"))
    if cause:
        assert len(found) == 1 and found[0].startswith(f"{path}:2: ") and cause in found[0]
    else:
        assert found == []


def test_a_test_imports_no_other():
    path = PurePosixPath("tests/build/test_build.py")
    (found,) = violations(path, "import json\nfrom test_search import build\n")
    assert found.startswith(f"{path}:2: test_search: ")
    assert not list(violations(path, "from support.searching import build\n"))
