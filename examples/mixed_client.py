#!/usr/bin/env python3
"""Times short requests to mixed_server on 127.0.0.1, while other clients send long ones."""

import argparse
import socket
import sys
import threading
import time
from io import BufferedIOBase


def connect(port: int) -> BufferedIOBase:
    with socket.create_connection(("127.0.0.1", port), timeout=60) as client:
        return client.makefile("rwb")


def ask(stream: BufferedIOBase, limit: int) -> None:
    stream.write(b"%d\n" % limit)
    stream.flush()
    reply = stream.readline()
    if not reply.strip().isdigit():
        raise OSError(f"the server answered {reply!r}")


def keep_asking(stream: BufferedIOBase, failures: "list[OSError]") -> None:
    try:
        while True:
            ask(stream, 500000)
    except OSError as error:
        failures.append(error)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("port", type=int)
    parser.add_argument("--long", type=int, default=2, help="how many long clients (default: 2)")
    options = parser.parse_args()
    failures: "list[OSError]" = []
    for _ in range(options.long):
        arguments = [connect(options.port), failures]
        threading.Thread(target=keep_asking, args=arguments, daemon=True).start()

    stream, times, end = connect(options.port), [], time.perf_counter() + 3
    while (start := time.perf_counter()) < end:
        ask(stream, 100)
        times.append((time.perf_counter() - start) * 1e3)
    if failures:  # The times were taken under less load than was asked for.
        raise failures[0]
    times.sort()
    print(f"{len(times)} short requests in 3 s: median {times[len(times) // 2]:.3f} ms, "
          f"p99 {times[len(times) * 99 // 100]:.3f} ms", flush=True)


if __name__ == "__main__":
    try:
        main()
    except (OSError, OverflowError) as error:
        sys.exit(f"mixed_client: {error}")
