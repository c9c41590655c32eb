"""Building against the Win32 layer as its users do, with the flags of quern-iocp.pc alone."""

import ctypes
import os
import shlex
import tempfile
import unittest
from pathlib import Path

from support import SOURCE, run

C = os.environ["QUERN_TEST_CC"]
CXX = os.environ["QUERN_TEST_CXX"]

WIN32_HEADERS = ["WinSock2.h", "Windows.h", "WS2tcpip.h", "MSWSock.h", "process.h", "tchar.h",
                 "strsafe.h", "Shlwapi.h", "Psapi.h", "VersionHelpers.h", "SDKDDKVer.h",
                 "DbgHelp.h", "intrin.h", "conio.h", "BaseTsd.h"]
STANDARD_HEADERS = ["algorithm", "atomic", "chrono", "cinttypes", "cstdio", "fstream", "functional",
                    "iostream", "limits", "map", "memory", "mutex", "string", "thread", "vector"]

# Each name here is one that a careless macro would take from the program or the library.
CXX_PROGRAM = r"""
struct Peer {
    int send(int size) { return size; }
    int connect() { return 2; }
};

int main() {
    WSADATA data;
    if (WSAStartup(MAKEWORD(2, 2), &data) != 0)
        return 1;
    SOCKET listener = socket(AF_INET, SOCK_STREAM, 0);
    sockaddr_in address = {};
    address.sin_family = AF_INET;
    address.sin_addr.S_un.S_addr = htonl(INADDR_LOOPBACK);
    int bound = bind(listener, (sockaddr *)&address, sizeof address);
    int unconnected = recv(listener, data.szDescription, 1, 0) < 0 ? WSAGetLastError() : 0;
    closesocket(listener);

    std::vector<std::string> words(3, std::to_string(std::numeric_limits<short>::max()));
    Peer peer;
    int sent = 0;
    std::thread([&] { sent = std::bind(&Peer::send, &peer, std::min(7, 9))(); }).join();
    char text[64];
    sprintf_s(text, "%lu %" PRId64, (DWORD)peer.connect(), INT64_C(1) << 40);
    __try {
        std::cout << bound << ' ' << unconnected << ' ' << words[2] << ' ' << sent << ' ' << text;
    } __finally {
        std::cout << std::endl;
    }
    return 0;
}
"""


def includes(headers):
    return "".join(f"#include <{header}>\n" for header in headers)


class BuildTest(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory(prefix="quern iocp ")
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)
        self.program = self.folder / "program"

    def flags(self, kind):
        result = run([os.environ["QUERN_TEST_PKG_CONFIG"], kind, os.environ["QUERN_TEST_PC"]])
        self.assertEqual((result.returncode, result.stderr), (0, ""))
        return shlex.split(result.stdout)

    def build(self, compiler, text, *options):
        source = self.folder / ("program.cpp" if compiler is CXX else "program.c")
        source.write_text(text)
        libraries = [] if "-fsyntax-only" in options else self.flags("--libs")
        return run([compiler, *options, *self.flags("--cflags"), source, "-o", self.program,
                    *libraries])

    def assert_builds(self, compiler, text, *options):
        result = self.build(compiler, text, "-Wall", "-Wextra", *options)
        self.assertEqual(result.stderr, "")
        self.assertEqual(result.returncode, 0)


class FromC(BuildTest):
    def test_the_example_builds_and_runs(self):
        self.assert_builds(C, (SOURCE / "examples" / "iocp_server.c").read_text())
        self.assertIn("give one port", run([self.program]).stderr)

    def test_headers_are_found_in_any_usual_letter_case(self):
        spellings = {"Winsock2.h", "WinSock2.h", "Ws2tcpip.h", "WS2tcpip.h", "Mswsock.h",
                     "MSWSock.h", "MSTcpIP.h", "WinBase.h", "WinError.h", "StrSafe.h"}
        for header in WIN32_HEADERS:
            stem = header[:-2]
            spellings |= {header.lower(), stem.upper() + ".h", stem.capitalize() + ".h",
                          header.upper()}
        self.assert_builds(C, includes(sorted(spellings)) + "SOCKET s;\n", "-fsyntax-only")

    def test_each_header_stands_alone_in_strict_c(self):
        for header in WIN32_HEADERS:
            with self.subTest(header):
                self.assert_builds(C, includes([header]), "-std=c11", "-fsyntax-only")

    def call(self, statement):
        return self.build(C, includes(["winsock2.h"]) + f"int main(void) {{ {statement}; }}\n")

    def test_a_call_that_is_not_provided_does_not_build(self):
        self.assertEqual(self.call("CreateEventA(0, 0, 0, 0)").returncode, 0)
        for name in ("CreateMailslotA", "CreateProcessW", "CreateFiber", "WSADuplicateSocketA",
                     "RegSetValueExA", "CreateWindowExA"):
            with self.subTest(name):
                result = self.call(f"{name}(0)")
                self.assertNotEqual(result.returncode, 0)
                self.assertIn(name, result.stderr)

    def test_a_cast_that_would_overrun_a_variable_or_cut_a_key_is_refused_at_its_line(self):
        if ctypes.sizeof(ctypes.c_long) == 4:
            self.skipTest("`long` has Windows's width")
        for kind, builds in ("long", True), ("int", False):
            for call in ("ioctlsocket(0, FIONBIO, (unsigned long *)&pair.value)",
                         "InterlockedExchange((volatile long *)&pair.value, 1)",
                         f"PostQueuedCompletionStatus(0, 0, (unsigned {kind})&pair, 0)"):
                with self.subTest(f"{kind}: {call}"):
                    result = self.call(f"struct {{ {kind} value, neighbour; }} pair; {call}")
                    self.assertEqual(result.returncode == 0, builds, result.stderr)
                    self.assertTrue(builds or "program.c:2" in result.stderr, result.stderr)

    def test_a_jump_past_a_finally_block_does_not_go_unnoticed(self):
        self.assertEqual(self.call("__try { return 0; } __finally { puts(\"ran\"); }").returncode, 0)
        result = run([self.program])
        self.assertNotEqual(result.returncode, 0)
        self.assertRegex(result.stderr, r"program\.c:2")

    def test_no_exported_symbol_shadows_the_c_librarys(self):
        result = run([os.environ["QUERN_TEST_NM"], "-P", "-g", os.environ["QUERN_TEST_LIBRARY"]])
        rows = [line.split() for line in result.stdout.splitlines() if not line.endswith(":")]
        defined = {row[0] for row in rows if len(row) > 1 and row[1] not in "Uwv"}
        self.assertIn("WSARecv", defined)
        system = ctypes.CDLL(None)
        self.assertTrue(hasattr(system, "recv"))
        self.assertEqual([name for name in defined if hasattr(system, name)], [])


class FromCxx(BuildTest):
    def check(self, headers):
        self.assert_builds(CXX, includes(headers) + CXX_PROGRAM)
        result = run([self.program])
        self.assertEqual((result.stdout, result.stderr), ("0 10057 32767 7 2 1099511627776\n", ""))

    def test_forms_that_microsofts_headers_allow_compile(self):
        self.assert_builds(CXX, includes(["winsock2.h", "ws2tcpip.h"]) + """
            struct Job { int kind; OVERLAPPED request; OVERLAPPED &get() { return request; } };
            byte use(HANDLE port, ip_mreq *group, sockaddr_in *address, IN6_ADDR *six, long *count,
                     WCHAR *text) {
                DWORD bytes;
                UINT64 key;
                OVERLAPPED *request;
                GetQueuedCompletionStatus(port, &bytes, &key, &request, 0);
                ::ZeroMemory(request, sizeof *request);
                ::CopyMemory(request, request + 1, wcslen(text));
                group->imr_multiaddr = address->sin_addr;
                _InterlockedIncrement(count);
                return CONTAINING_RECORD(request, Job, get())->kind ? six->u.Byte[0] : 0;
            }""", "-fsyntax-only")

    def test_the_headers_work_before_the_standard_ones(self):
        self.check(WIN32_HEADERS + STANDARD_HEADERS)

    def test_the_headers_work_after_the_standard_ones(self):
        self.check(STANDARD_HEADERS + WIN32_HEADERS)
