"""With this folder on PYTHONPATH, Python on Linux refuses what it would refuse on Windows."""

import builtins
import errno
import io
import mimetypes
import os
import re
import sys
from contextlib import suppress

import psutil  # noqa: F401  (its Linux half needs `resource`)

import _labkit.files

_labkit.files.WINDOWS = True
sys.modules.update(resource=None, uvloop=None)
mimetypes.add_type("text/plain", ".js")  # as some programs leave the registry
if not sys.flags.utf8_mode:
    sys.stdout.reconfigure(encoding="cp1252", errors="strict")
    sys.stderr.reconfigure(encoding="cp1252", errors="backslashreplace")
real_open = io.open


def windows_open(file, mode="r", buffering=-1, encoding=None, errors=None, newline=None, *a, **k):
    if "b" not in mode:
        encoding = "cp1252" if encoding in (None, "locale") else encoding
        encoding = "utf-8" if encoding == "cp1252" and sys.flags.utf8_mode else encoding
        newline = "\r\n" if newline is None and "r" not in mode else newline
    return real_open(file, mode, buffering, encoding, errors, newline, *a, **k)


def is_open(path):
    path = os.path.join(os.path.realpath(os.path.dirname(path)), os.path.basename(path))
    for number in os.listdir("/proc/self/fd"):
        with suppress(OSError):
            held = os.readlink(f"/proc/self/fd/{number}")
            if os.path.isfile(held) and f"{held}/".startswith(f"{path}/"):
                return not held.endswith(".lock")  # filelock has other code for Windows
    return False


def refuse(event, arguments):
    if event == "os.symlink":
        raise OSError(errno.EINVAL, "A required privilege is not held by the client")
    if event in ("open", "os.mkdir", "os.rename", "os.remove"):
        names = [os.fsdecode(a) for a in arguments[:2] if isinstance(a, str | bytes | os.PathLike)]
        if event != "open" or arguments[2] & os.O_CREAT:
            for name in names:
                if re.search(r'[<>:"|?*\x00-\x1f]', name):
                    raise OSError(errno.EINVAL, "Invalid argument", name)
                if event in ("os.rename", "os.remove") and is_open(name):
                    raise PermissionError(errno.EACCES, "It is used by another process", name)


builtins.open = io.open = windows_open
sys.addaudithook(refuse)
