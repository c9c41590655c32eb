#!/usr/bin/env python3
"""Times short requests to mixed_server on 127.0.0.1, while other clients send long ones."""

import argparse
import socket
import sys
import threading
import time


def connect(port):
    with socket.create_connection(("127.0.0.1", port), timeout=60) as client:
        return client.makefile("rwb")


def ask(stream, limit):
    stream.write(b"%d\n" % limit)
    stream.flush()
    reply = stream.readline()
    if not reply.strip().isdigit():
        raise OSError(f"the server answered {reply!r}")


def keep_asking(stream):
    while True:
        ask(stream, 500000)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("port", type=int)
    parser.add_argument("--long", type=int, default=2, help="how many long clients (default: 2)")
    options = parser.parse_args()
    for _ in range(options.long):
        threading.Thread(target=keep_asking, args=[connect(options.port)], daemon=True).start()

    stream, times, end = connect(options.port), [], time.perf_counter() + 3
    while (start := time.perf_counter()) < end:
        ask(stream, 100)
        times.append((time.perf_counter() - start) * 1e3)
    times.sort()
    print(f"{len(times)} short requests in 3 s: median {times[len(times) // 2]:.3f} ms, "
          f"p99 {times[len(times) * 99 // 100]:.3f} ms")


if __name__ == "__main__":
    try:
        main()
    except (OSError, OverflowError) as error:
        sys.exit(f"mixed_client: {error}")
