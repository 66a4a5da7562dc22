"""The calls of Windows that Python lacks: who may open a folder, jobs, and the console."""

import atexit
import ctypes
import sys
from collections.abc import Callable
from ctypes import byref
from ctypes.wintypes import BOOL, DWORD, HANDLE, LPVOID, LPWSTR
from pathlib import Path
from typing import Any

assert sys.platform == "win32"

_kernel = ctypes.WinDLL("kernel32", use_last_error=True)
_security = ctypes.WinDLL("advapi32", use_last_error=True)
_kernel.CreateJobObjectW.restype = _kernel.CreateEventW.restype = HANDLE
_kernel.GetStdHandle.restype = HANDLE

_THIS_PROCESS = HANDLE(-1)
_FOREVER = DWORD(0xFFFFFFFF)
_SID_BYTES = 68
_ConsoleHandler = ctypes.WINFUNCTYPE(BOOL, DWORD)
_handlers: list[Any] = []  # Windows keeps only their addresses.


def _checked(result: int) -> int:
    if not result:
        raise ctypes.WinError(ctypes.get_last_error())
    return result


def restrict(folder: Path, readers: str) -> None:
    """Leaves all in `folder` to this user, administrators, and the user or group `readers`."""
    grants = [("FA", _own_sid()), ("FA", "SY"), ("FA", "BA")]
    grants += [("FRFX", _sid_of(readers))] if readers else []
    text = "D:P" + "".join(f"(A;OICI;{rights};;;{who})" for rights, who in grants)
    descriptor, rules = LPVOID(), LPVOID()
    parse = _security.ConvertStringSecurityDescriptorToSecurityDescriptorW
    _checked(parse(text, 1, byref(descriptor), None))
    _security.GetSecurityDescriptorDacl(descriptor, byref(BOOL()), byref(rules), byref(BOOL()))
    a_file, these_rules_alone = 1, DWORD(0x80000004)
    error = _security.SetNamedSecurityInfoW(
        str(folder), a_file, these_rules_alone, None, None, rules, None
    )
    _kernel.LocalFree(descriptor)
    if error:
        raise OSError(0, ctypes.FormatError(error).rstrip("."), str(folder), error)


def _own_sid() -> str:
    token, to_query, its_user = HANDLE(), 0x8, 1
    user = (LPVOID * _SID_BYTES)()
    _checked(_security.OpenProcessToken(_THIS_PROCESS, to_query, byref(token)))
    _checked(
        _security.GetTokenInformation(token, its_user, user, ctypes.sizeof(user), byref(DWORD()))
    )
    _kernel.CloseHandle(token)
    return _sid_text(LPVOID(user[0]))


def _sid_of(account: str) -> str:
    sid, domain = ctypes.create_string_buffer(_SID_BYTES), ctypes.create_unicode_buffer(256)
    sizes = byref(DWORD(len(sid))), byref(DWORD(len(domain)))
    if not _security.LookupAccountNameW(
        None, account, sid, sizes[0], domain, sizes[1], byref(DWORD())
    ):
        raise LookupError(account)
    return _sid_text(sid)


def _sid_text(sid: object) -> str:
    given = LPWSTR()
    _checked(_security.ConvertSidToStringSidW(sid, byref(given)))
    text = str(given.value)
    _kernel.LocalFree(given)
    return text


class _JobLimits(ctypes.Structure):
    """JOBOBJECT_EXTENDED_LIMIT_INFORMATION, of which only the flags matter here."""

    _fields_ = (("times", ctypes.c_int64 * 2), ("flags", DWORD), ("rest", ctypes.c_int64 * 15))


def take_descendants_along() -> None:
    """However this process ends, Windows then ends all that it has started from now on."""
    job = HANDLE(_checked(_kernel.CreateJobObjectW(None, None)))
    extended, limits = 9, _JobLimits(flags=0x2000)  # Kill when the job's last handle is closed.
    _checked(_kernel.SetInformationJobObject(job, extended, byref(limits), ctypes.sizeof(limits)))
    _checked(_kernel.AssignProcessToJobObject(job, _THIS_PROCESS))


def on_console_event(handle: Callable[[int], bool]) -> None:
    """`handle` gets each event first, in a new thread, and says whether it has dealt with it."""
    _handlers.append(_ConsoleHandler(handle))
    _checked(_kernel.SetConsoleCtrlHandler(_handlers[-1], True))


def suspend_quick_edit() -> None:
    """Until this process ends. With it, a click in the window halts whoever next writes there."""
    keyboard, mode = HANDLE(_kernel.GetStdHandle(-10)), DWORD()
    mouse, quick_edit, extended = 0x10, 0x40, 0x80
    if _kernel.GetConsoleMode(keyboard, byref(mode)):
        _kernel.SetConsoleMode(keyboard, mode.value & ~(mouse | quick_edit) | extended)
        atexit.register(_kernel.SetConsoleMode, keyboard, mode.value | extended)


class NamedEvent:
    """One and the same in all processes that give its name."""

    def __init__(self, name: str) -> None:
        self._handle = HANDLE(_checked(_kernel.CreateEventW(None, True, False, name)))

    def set(self) -> None:
        _kernel.SetEvent(self._handle)

    def wait(self) -> None:
        _kernel.WaitForSingleObject(self._handle, _FOREVER)
