"""What the program shows in a console, and how it leaves it."""

import json
import sys

import pytest
from support import BUILD, execute, processes

# It runs hone in a console of its own, and then reads the screen.
ON_A_CONSOLE = """import ctypes, json, msvcrt, os, subprocess, sys
system = ctypes.windll.kernel32
screen = os.open("CONOUT$", os.O_RDWR)
handle = ctypes.c_void_p(msvcrt.get_osfhandle(screen))
def state():
    mode = ctypes.c_ulong()
    system.GetConsoleMode(handle, ctypes.byref(mode))
    return system.GetConsoleOutputCP(), mode.value
before = state()
subprocess.run(sys.argv[1:], stdout=screen, stderr=screen)
text = ctypes.create_unicode_buffer(401)
system.ReadConsoleOutputCharacterW(handle, text, 400, 0, ctypes.byref(ctypes.c_ulong()))
print(json.dumps([text.value, before, state()]))"""


@pytest.mark.parametrize("flags", [[], ["--no-color"]])
def test_any_letter_is_shown_and_the_console_is_restored(flags):
    words = [BUILD / "hone", "inspect", "é-Ж.onnx", *flags]
    done = execute(sys.executable, "-c", ON_A_CONSOLE, *words, **processes.APART)
    shown, before, after = json.loads(done.stdout)
    assert "cannot open 'é-Ж.onnx'" in shown
    assert before == after and before[0] != 65001
