"""Failures that are the user's to mend. Each has a status of the C library."""

import importlib.util


class Problem(Exception):
    status = 0


class BadArgument(Problem):
    status = 1


class BadModel(Problem):
    status = 2


class BadData(Problem):
    status = 3


class Unreachable(Problem):
    status = 4


class NotInstalled(Problem):
    status = 5


def require(extra: str, purpose: str, *modules: str) -> None:
    if missing := [name for name in modules if not importlib.util.find_spec(name)]:
        raise NotInstalled(
            f"{purpose} needs {' and '.join(missing)}; run: pip install 'hone-onnx[{extra}]'"
        )


def cause(problem: BaseException) -> str:
    """The start of a library's message, which may run to pages."""
    words = " ".join(str(problem).split()) or type(problem).__name__
    return words if len(words) <= 300 else words[:300] + "..."
