"""Starting, pausing and interrupting hone, on either kind of system."""

import ctypes
import signal
import subprocess
import sys
import time

from support import BUILD, ON_WINDOWS, execute

INTERRUPTED = 0xC000013A if ON_WINDOWS else -signal.SIGINT
KILLED = 1 if ON_WINDOWS else -signal.SIGKILL

# Options of Popen for a console of the child's own, so that interrupt() reaches no other process.
APART = {"creationflags": subprocess.CREATE_NO_WINDOW} if ON_WINDOWS else {}


def start(*words, **options):
    return subprocess.Popen([BUILD / "hone", *map(str, words)], **APART, **options)


# Only a process of the same console can press its Ctrl-C.
PRESS_CTRL_C = """import ctypes, sys
system = ctypes.windll.kernel32
system.FreeConsole()
assert system.AttachConsole(int(sys.argv[1])) and system.SetConsoleCtrlHandler(None, True)
assert system.GenerateConsoleCtrlEvent(0, 0)"""


def interrupt(process):
    if ON_WINDOWS:
        execute(sys.executable, "-S", "-c", PRESS_CTRL_C, process.pid)
    else:
        process.send_signal(signal.SIGINT)


def pause(process, seconds):
    if ON_WINDOWS:
        handle = ctypes.c_void_p(int(process._handle))
        assert ctypes.windll.ntdll.NtSuspendProcess(handle) == 0
        time.sleep(seconds)
        assert ctypes.windll.ntdll.NtResumeProcess(handle) == 0
    else:
        process.send_signal(signal.SIGSTOP)
        time.sleep(seconds)
        process.send_signal(signal.SIGCONT)
