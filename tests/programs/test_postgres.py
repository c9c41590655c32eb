"""postgres_query, against a server of its own that listens only in a temporary folder."""

import os
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path

from support import HOST, PATIENCE, ProgramTest, command, run, wait_until

TOOLS = Path(os.environ["QUERN_TEST_POSTGRES"])
ENDLESS = "select pg_sleep(3600), $1::text"
MEET = """
create sequence arrivals;
create function meet(wanted int) returns int language plpgsql as $$ begin
    perform nextval('arrivals');
    while (select last_value from arrivals) < wanted loop perform pg_sleep(0.02); end loop;
    return pg_backend_pid();
end $$"""


class Query(ProgramTest):
    @classmethod
    def setUpClass(cls) -> None:
        for name in [name for name in os.environ if name.startswith("PG")]:
            del os.environ[name]
        cls.folder = tempfile.mkdtemp()
        cls.addClassCleanup(shutil.rmtree, cls.folder)
        # PostgreSQL refuses to run as root.
        options = {"cwd": cls.folder, "stdout": subprocess.DEVNULL}
        if os.geteuid() == 0:
            shutil.chown(cls.folder, "nobody")
            options["user"] = "nobody"
        subprocess.run([TOOLS / "initdb", "--no-sync", "--auth=trust", "--username=test",
                        "--no-locale", "--encoding=UTF8", "data"],
                       check=True, timeout=PATIENCE, **options)
        server = subprocess.Popen([TOOLS / "postgres", "-D", "data", "-k", cls.folder, "-h", "",
                                   "-p", "5432", "-F", "-c", "log_min_messages=panic"], **options)
        cls.addClassCleanup(server.wait, PATIENCE)
        cls.addClassCleanup(server.send_signal, signal.SIGQUIT)
        cls.conninfo = f"host='{cls.folder}' port=5432 user=test dbname=postgres"
        wait_until(lambda: server.poll() is not None or cls.psql("select 1") == "1\n")
        assert server.poll() is None, "the server did not start"

    @classmethod
    def psql(cls, sql: str) -> str:
        return run([TOOLS / "psql", "-XAt", "-c", sql, cls.conninfo]).stdout

    def query(self, sql: str, *values: object, conninfo: str = "") -> list[str]:
        result = run(command("postgres_query", f"{self.conninfo} {conninfo}", sql, *values))
        self.assertEqual((result.returncode, result.stderr), (0, ""))
        return result.stdout.splitlines()

    def start_endless(self, name: str) -> subprocess.Popen:
        client = self.start(command("postgres_query", f"{self.conninfo} application_name={name}",
                                    ENDLESS, 1, 2, 3))
        wait_until(lambda: self.psql("select count(*) from pg_stat_activity where wait_event = "
                                     f"'PgSleep' and application_name = '{name}'") == "3\n")
        return client

    def test_all_connections_are_in_a_query_at_once_and_rows_come_in_order(self) -> None:
        self.psql(MEET)
        rows = [row.split("\t") for row in self.query("select $1::int, meet(32)", *range(500))]
        self.assertEqual([int(row[0]) for row in rows], list(range(500)))
        self.assertEqual(len({row[1] for row in rows}), 32)

    def test_values_stay_text(self) -> None:
        values = ["'; drop table users; --", "naïve", ""]
        self.assertEqual(self.query("select $1::text", *values), values)

    def test_a_query_and_a_result_that_no_socket_buffer_holds(self) -> None:
        value = "v" * 120_000
        rows = self.query(f"select $1::text from generate_series(1, 40) -- {value}", value)
        self.assertEqual(rows, [value] * 40)

    def test_libpq_changes_its_socket_when_the_first_host_refuses(self) -> None:
        hosts = f"host='{HOST},{self.folder}' port={self.reserve_port()},5432"
        values = [str(number) for number in range(40)]
        self.assertEqual(self.query("select $1::text", *values, conninfo=hosts), values)

    def test_one_failure_cancels_the_others(self) -> None:
        sql = "select pg_sleep(3600 / $1::int)"
        self.assert_fails(command("postgres_query", self.conninfo, sql, 1, 1, 0, 1), 1,
                          "division by zero")

    def test_failures_name_their_cause(self) -> None:
        for conninfo, sql, cause in [
                (f"host={HOST} port={self.reserve_port()}", "select $1::int", "refused"),
                ("dbname=missing", "select $1::int", "does not exist"),
                ("nonsense", "select $1::int", "nonsense"),
                ("", "selec $1", "syntax error")]:
            self.assert_fails(command("postgres_query", f"{self.conninfo} {conninfo}", sql, 1), 1,
                              cause)
        self.assert_fails(command("postgres_query"), 2, "usage")

    def test_a_lost_connection_is_an_error(self) -> None:
        client = self.start_endless("lost")
        self.psql("select pg_terminate_backend(min(pid)) from pg_stat_activity "
                  "where application_name = 'lost'")
        output, errors = client.communicate(timeout=PATIENCE)
        self.assertRegex(errors, b"terminating connection|closed the connection")
        self.assertEqual((client.returncode, output), (1, b""))

    def test_an_interrupt_cancels_the_waits(self) -> None:
        client = self.start_endless("interrupted")
        client.send_signal(signal.SIGINT)
        self.assertEqual(client.communicate(timeout=PATIENCE),
                         (b"", b"postgres_query: cancelled\n"))
        self.assertEqual(client.returncode, 1)
