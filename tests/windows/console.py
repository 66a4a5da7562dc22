"""Doing to a console of the tests' own what its user, or WinSW, would do."""

import ctypes
import subprocess
import sys
from ctypes.wintypes import DWORD, HANDLE

CTRL_BREAK, CLOSE, LOGOFF = 1, 2, 5
CLOSE_MS = 5000

# A process can only send Ctrl-C to the console that it is attached to.
_PRESS = """
import ctypes, sys
kernel = ctypes.windll.kernel32
kernel.FreeConsole()
sys.exit(not (
    kernel.AttachConsole(int(sys.argv[1]))
    and kernel.SetConsoleCtrlHandler(None, True)
    and kernel.GenerateConsoleCtrlEvent(0, 0)
))
"""


def press_ctrl_c(pid):
    subprocess.run([sys.executable, "-S", "-c", _PRESS, str(pid)], check=True)


def tell(pids, event, patience_ms=CLOSE_MS):
    """Gives the processes an event in turn, as the console's host does, which Wine's cannot.

    That is a new thread in each, at kernel32's CtrlRoutine. After CLOSE, the process is ended.
    """
    kernel = ctypes.WinDLL("kernel32")
    kernel.OpenProcess.restype = kernel.CreateRemoteThread.restype = HANDLE
    for pid in pids:
        process = HANDLE(kernel.OpenProcess(0x1FFFFF, False, pid))
        thread = HANDLE(
            kernel.CreateRemoteThread(
                process, None, None, kernel.CtrlRoutine, HANDLE(event), 0, None
            )
        )
        kernel.WaitForSingleObject(thread, patience_ms)
        if event == CLOSE:
            kernel.TerminateProcess(process, DWORD(0xC000013A))
        kernel.CloseHandle(thread)
        kernel.CloseHandle(process)
