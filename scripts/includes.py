"""includes.py FILE...: checks that includes in src/ point one way. scripts/lint calls it."""

import re
import sys
from pathlib import PurePosixPath

BACKEND = ("base/", "stream/backend.h", "net/address.h", "fs/file.h")
# What each folder may include besides its own headers and the public ones. A new one is a backend.
ALLOWED = {
    "base": (),
    "sched": ("base/",),
    "io": ("base/", "sched/"),
    "runtime": ("base/", "sched/", "io/"),
    "sim": ("base/", "sched/", "io/", "runtime/"),
    "prefetch": ("base/",),
    # A library of its own, so only headers that need no symbol of the other.
    "compat": ("base/compiler.h", "base/list.h", "posix/facilities.h", "posix/new_socket.h"),
    "sockets": BACKEND,
    "win32": (*BACKEND, "sockets/"),
    "posix": (*BACKEND, "sockets/"),
    "linux": (*BACKEND, "posix/", "sched/inbox.h"),
}


def faults(path):
    folder = path.parts[1]
    allowed = (f"{folder}/", *ALLOWED.get(folder, (*BACKEND, "posix/")))
    with open(path, encoding="utf-8") as lines:
        for number, line in enumerate(lines, 1):
            found = re.match(r'\s*#\s*include "(.*/.*)"', line)
            if found and not found[1].startswith(allowed):
                yield f"{path}:{number}: {folder} may not include {found[1]}"


if __name__ == "__main__":
    paths = (PurePosixPath(name) for name in sys.argv[1:] if re.match(r"src/.*/", name))
    sys.exit("\n".join(fault for path in paths for fault in faults(path)) or None)
