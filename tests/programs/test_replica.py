"""Several processes on one port."""

from support import ProgramTest, command, except_on_windows, receive


@except_on_windows("Windows neither shares a port nor passes on descriptors")
class Replicas(ProgramTest):
    def answer(self, client):
        with client:
            return receive(client, 100).decode()

    def inherit(self, listener, name):
        words = ["sh", "-c", 'exec "$@" 3<&0 </dev/null', "sh", *command("replica", name)]
        server = self.start(words, stdin=listener)
        self.listening(server)
        return server

    def test_two_share_a_port_and_one_carries_on(self):
        port = self.reserve_port()
        first, second = (self.start(command("replica", name, port)) for name in "ab")
        self.listening(first)
        self.listening(second)
        self.assertEqual({self.answer(self.connect(port)) for _ in range(64)}, {"a", "b"})
        self.stop(first)
        self.assertEqual({self.answer(self.connect(port)) for _ in range(16)}, {"b"})
        self.stop(second)

    def test_a_client_of_an_inherited_listener_waits_through_a_restart(self):
        listener, port = self.listen()
        old = self.inherit(listener, "old")
        self.assertEqual(self.answer(self.connect(port)), "old")
        self.stop(old)
        waiting = self.connect(port)
        new = self.inherit(listener, "new")
        self.assertEqual(self.answer(waiting), "new")
        self.stop(new)

    def test_a_missing_listener_is_named(self):
        self.assert_fails(command("replica", "alone"), 1, "descriptor 3")
