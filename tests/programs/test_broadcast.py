"""The broadcast example."""

import os
import re
import select
import socket
from functools import partial
from pathlib import Path

from support import ProgramTest, command, random_bytes, receive, wait_until

# More than the buffers that one stream may hold, so a server that keeps them stalls.
MESSAGES = 144
# How many go out before the readers read: fewer than a subscriber may lag by.
BATCH = 16


def resident_bytes(process):
    status = Path(f"/proc/{process.pid}/status").read_text()
    return 1024 * int(re.search(r"VmRSS:\s+(\d+) kB", status)[1])


def is_reset(client):
    """Whether the server has dropped it. This reads nothing, so it cannot help it catch up."""
    watcher = select.poll()
    watcher.register(client, select.POLLHUP)
    return bool(watcher.poll(0))


class BroadcastTest(ProgramTest):
    def setUp(self):
        # AddressSanitizer would otherwise hold on to 256 MB of freed memory.
        options = os.environ.get("ASAN_OPTIONS", "") + ":quarantine_size_mb=1"
        self.server = self.start(command("broadcast", 0, 0),
                                 env={**os.environ, "ASAN_OPTIONS": options})
        self.publish_port = self.listening(self.server)[1]
        self.subscribe_port = self.listening(self.server)[1]
        self.publisher = self.connect(self.publish_port)

    def subscribe(self, **options):
        return self.connect(self.subscribe_port, **options)

    def synchronise(self, readers):
        """Returns when `readers` are subscribed, and at the same place in the stream. Each must
        show that, since Windows need not accept them in order."""
        def hears(reader):
            watcher = select.poll()
            watcher.register(reader, select.POLLIN)
            heard = watcher.poll(10 + len(readers) // 25)  # Milliseconds until the next try.
            if not heard:
                self.publisher.sendall(b".")
            return heard

        for reader in reversed(readers):
            wait_until(partial(hears, reader))
        self.publisher.sendall(b"!")
        for reader in readers:
            while not (piece := reader.recv(4096)).endswith(b"!"):
                self.assertEqual(set(piece), set(b"."))

    def publish(self, message, reader):
        """Waits for `reader` to get it, so that each message takes a buffer of its own."""
        self.publisher.sendall(message)
        self.assertEqual(receive(reader, len(message)), message)


class Crowd(BroadcastTest):
    def test_4500_subscribers_get_everything_while_500_never_read(self):
        self.need_descriptors(5100)
        stalled, readers = [], []
        for index in range(5000):
            if index % 10 == 0:
                stalled.append(self.subscribe(receive_buffer=1024))
            else:
                readers.append(self.subscribe())
        self.synchronise(readers)

        memory = []
        for first in range(0, MESSAGES, BATCH):
            batch = [random_bytes(2048, seed) for seed in range(first, first + BATCH)]
            for message in batch:
                self.publish(message, readers[0])
            expected = b"".join(batch)
            for reader in readers[1:]:
                self.assertTrue(receive(reader, len(expected)) == expected)
            memory.append(resident_bytes(self.server))

        wait_until(lambda: all(map(is_reset, stalled)))
        print("resident MB after each batch:", [round(size / 1e6, 1) for size in memory])
        # The first batches touch memory for the first time. Over the last five, keeping as little
        # as 128 bytes a send would add 46 MB; one batch in flight takes at most 10.
        settled = memory[-6]
        self.assertLess(memory[-1] - settled, max(16e6, settled / 2))
        self.stop(self.server)


class Few(BroadcastTest):
    def test_tiny_messages_to_a_stalled_subscriber_do_not_stall_the_publisher(self):
        stalled = self.subscribe(receive_buffer=1024)
        reader = self.subscribe()
        self.synchronise([stalled, reader])
        # Enough to fill the kernel's buffers, in too few messages to be dropped for.
        for seed in range(16):
            self.publish(random_bytes(16384, seed), reader)
        for _ in range(MESSAGES):
            self.publish(b"x", reader)
        wait_until(lambda: is_reset(stalled))
        self.stop(self.server)

    def test_subscribers_and_publishers_come_and_go(self):
        stayer = self.subscribe()
        for turn in range(20):
            leavers = [self.subscribe() for _ in range(10)]
            self.synchronise([stayer, *leavers])
            leavers[0].sendall(b"goodbye")
            leavers[1].shutdown(socket.SHUT_WR)
            for leaver in leavers[2:]:
                leaver.close()
            self.publish(b"turn %d" % turn, stayer)
            wait_until(lambda: is_reset(leavers[0]) and is_reset(leavers[1]))
            self.publisher.close()
            self.publisher = self.connect(self.publish_port)
        self.stop(self.server)
