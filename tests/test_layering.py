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
        ("src/base/file.c", '"onnxruntime_c_api.h"', "only src/runtime"),
        ("src/data/npy.c", "<unistd.h>", "belong in src/base"),
        ("src/extra/x.c", '"base/text.h"', "not a layer"),
        ("cli/main.c", '"base/text.h"', "only the public header"),
        ("cli/main.c", "<jansson.h>", "only the public header"),
        ("include/hone/hone.h", "<sys/types.h>", "only standard C"),
        ("cli/main.c", "<unistd.h>", "only standard C"),
        ("cli/system.c", "<unistd.h>", None),
        ("src/format/read.c", '"ir/model.h"', None),
        ("src/format/read.c", "<math.h>", None),
        ("src/base/file.c", "<sys/mman.h>", None),
        ("src/runtime/api.h", "<onnxruntime_c_api.h>", None),
        ("cli/main.c", '"hone/hone.h"', None),
        ("tests/unit/test_ir.c", '"ir/model.h"', None),
    ],
)
def test_include(path, header, cause):
    found = list(violations(PurePosixPath(path), f"/* first */\n#include {header}\n"))
    if cause:
        assert len(found) == 1 and found[0].startswith(f"{path}:2: ") and cause in found[0]
    else:
        assert found == []
