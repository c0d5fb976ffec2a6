"""The plugin provider of tests/support/provider/fixture.c.

It takes Relu, Neg and Abs on floats, and makes one partition of each chain of them. It compiles to
EPContext nodes, embedded or with a file each. It runs on a "cpu" and on a "gpu", which is the
default, and has an "npu" that it can only compile for. Its setting `ops=Relu,Neg` narrows what it
takes; one that starts with a digit draws a complaint in its log.
"""

import os

from support import BUILD, ON_WINDOWS

NAME = "FixtureExecutionProvider"
LIBRARY = BUILD / "tests" / ("fixture_provider.dll" if ON_WINDOWS else "libfixture_provider.so")
FLAGS = ("--ep", NAME, "--ep-library", LIBRARY)
AS_QNN = ("--ep", "qnn", "--ep-library", f"QNNExecutionProvider={LIBRARY}", "--device", "npu")


def fault(name):
    """FLAGS with a fault: `wrong_answers`, `wrong_context`, `no_contexts`, or HOW_on_WHEN.

    HOW is crash, hang or fail. WHEN is load, compile, run, save (of a context file) or context
    (its loading).
    """
    return (*FLAGS, "--ep-options", f"fault={name}")


def called(name):
    """Flags under which it goes by the name of another provider."""
    return ("--ep", name.lower(), "--ep-library", f"{name}ExecutionProvider={LIBRARY}")


def broken_library(how, when="register"):
    """An environment in which the library will crash, hang or fail as it is registered.

    `reregister` is any time but the first.
    """
    return {**os.environ, "FIXTURE_PROVIDER_FAULT": f"{how}_on_{when}"}
