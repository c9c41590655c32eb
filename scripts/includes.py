"""includes.py FILE...: checks that includes in src/ point one way. scripts/lint calls it."""

import re
import sys
from pathlib import PurePosixPath

# Each folder may include its own headers, the public ones, and those of the rows below its own.
LAYERS = (
    ("sim",),
    ("runtime",),
    ("net", "fs", "sync", "port"),
    ("services", "observe"),
    ("stream", "fiber"),
    ("op",),
    ("sched",),
    ("base",),
)
# What an OS folder implements or calls. A folder that is not listed is taken for one.
BACKEND = ("base/", "stream/backend.h", "net/address.h", "services/child.h",
           "stream/file_copy.h", "net/resolver.h", "services/signal_hook.h", "services/watch_source.h")
ALLOWED = {
    **{folder: tuple(f"{lower}/" for row in LAYERS[index + 1:] for lower in row)
       for index, folders in enumerate(LAYERS) for folder in folders},
    "prefetch": ("base/",),
    "tls": (),
    "curl": ("base/list.h",),
    # A library of its own, so only headers that need no symbol of the other.
    "compat": ("base/compiler.h", "base/list.h", "net/address.h", "posix/facilities.h",
               "posix/new_socket.h"),
    "sockets": BACKEND,
    "win32": (*BACKEND, "sockets/"),
    "posix": (*BACKEND, "sockets/"),
    "linux": (*BACKEND, "posix/"),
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
