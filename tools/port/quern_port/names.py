"""Tables of the names that mean something else here than under Microsoft's compiler."""

from __future__ import annotations

import re


def _prefixed(prefix: str, names: str) -> dict[str, str]:
    return {name: prefix + name.lstrip("_") for name in names.split()}


# Renamed wherever they stand. quern_port.h and its kin define the new names. The program then sees
# Windows and Microsoft's compiler, while the system's headers see the truth.
EVERYWHERE = {
    **_prefixed("QUERN_PORT_", """_WIN32 _WIN64 _MSC_VER _MSC_FULL_VER _MSC_EXTENSIONS _MSVC_LANG
                _M_X64 _M_AMD64 _M_IX86 _M_ARM64 _CPPUNWIND _CPPRTTI RAND_MAX CLOCKS_PER_SEC"""),
    **_prefixed("QUERN_PORT_PROJECT_", "WIN32 WIN64 __WIN32__ _WINDOWS"),
    **_prefixed("QUERN_PORT_NOT_", """__linux__ __linux __gnu_linux__ __unix__ __unix __GNUC__
                __GNUG__ __clang__ __GLIBC__ __sun __APPLE__ __FreeBSD__ __LP64__ _LP64"""),
    **_prefixed("quern_", """to_wstring wcout wcerr wcin wstringstream wistringstream wostringstream
                wfstream wifstream wofstream ifstream ofstream fstream stoul socklen_t"""),
    "wclog": "quern_wcerr", "wchar_t": "quern_wchar", "__wchar_t": "quern_wchar",
    "wstring": "u16string", "wstring_view": "u16string_view", "WCHAR_MAX": "0xFFFF",
    "LONG_MAX": "INT_MAX", "LONG_MIN": "INT_MIN", "ULONG_MAX": "UINT_MAX",
    "LLONG_MAX": "INT64_MAX", "LLONG_MIN": "INT64_MIN", "ULLONG_MAX": "UINT64_MAX",
    "atomic_long": "atomic_int", "atomic_ulong": "atomic_uint", "stol": "stoi",
    "atomic_llong": "atomic_int64_t", "atomic_ullong": "atomic_uint64_t",
    "_int8": "__int8", "_int16": "__int16", "_int32": "__int32", "_int64": "__int64",
    "_declspec": "__declspec", "CLK_TCK": "QUERN_PORT_CLOCKS_PER_SEC",
    "__FUNCTIONW__": "u__FUNCTION__", "__FILEW__": "QUERN_PORT_WIDE(__FILE__)",
    "__interface": "struct", "hash_map": "unordered_map", "hash_set": "unordered_set",
    "hash_multimap": "unordered_multimap",
}

# Renamed where they are called, unless the program has something of its own by that name.
CALLS = {
    **_prefixed("quern_iocp_", """strtol strtoul atol scanf fscanf sscanf rand srand clock system
                fopen freopen mbstowcs wcstombs setlocale stat _stat"""),
    **_prefixed("_", "access chdir filelength getcwd getpid isatty mkdir rmdir setmode unlink"),
}

# Called as std::name, these are {fmt}'s.
FORMATTING = frozenset("""format format_to format_to_n formatted_size vformat vformat_to
                          make_format_args format_string format_args format_error""".split())

# Libraries that are written for any system, and tell `long` from `int`. A project's copy of one is
# known by the name of a folder or file. It is not translated, and sees the real system.
PORTABLE_LIBRARY = re.compile(
    r"(spdlog|fmt|msgpack|nlohmann|rapidjson|cereal|flatbuffers|jsoncpp|yaml-cpp)([-_.].*)?"
    r"|json\.hpp|(blocking)?concurrentqueue\.h|magic_enum\.hpp", re.I)

# Headers that have another name here.
RENAMED_HEADERS = {"format": "quern_format.h", "hash_map": "unordered_map", "new.h": "stdlib.h",
                   "hash_set": "unordered_set", "share.h": "stdio.h", "xstring": "string",
                   "xutility": "utility", "xmemory": "memory", "xlocale": "locale",
                   "corecrt_io.h": "io.h", "corecrt_math.h": "math.h", "comdef.h": "comutil.h",
                   "corecrt_math_defines.h": "math.h", "vcruntime.h": "stddef.h",
                   "corecrt_wstdio.h": "stdio.h", "corecrt_wstring.h": "string.h",
                   "vcruntime_string.h": "string.h", "ppl.h": "concrt.h",
                   "vld.h": "stddef.h"}  # A leak detector, which release builds leave out.

# The layer's headers that come with Microsoft's standard ones, by the names that need them.
IMPLIED_C_HEADERS = {name: header for header, names in {
    "io.h": "stat _stat _stat64 _wstat _O_U16TEXT _O_BINARY access _access",
    "direct.h": "mkdir _mkdir _wmkdir",
    "process.h": "getpid _getpid _beginthreadex _beginthread",
    "intrin.h": "_mm_pause _mm_mfence _mm_sfence _mm_lfence __rdtsc __cpuid _rotl _rotr",
    "crtdbg.h": "_ASSERT _ASSERTE _CrtSetDbgFlag _CrtSetReportMode _CrtDumpMemoryLeaks",
}.items() for name in names.split()}

# The system's headers declare these and Microsoft's do not, so a program may have its own.
SYSTEM_ONLY = frozenset("""
    alarm basename bcmp bcopy bzero caddr_t clockid_t crypt daemon dirname drem ffs gamma getdate
    getline getopt gettimeofday gid_t id_t index key_t link mode_t nice optarg opterr optind optopt
    pause pid_t pipe random register_t rindex sleep ssize_t strcasecmp strcasestr strncasecmp
    strndup strptime strsep sync timer_t timegm truncate uid_t uint ulong ushort usleep wait
    iovec msghdr sem_t pthread_t pthread_mutex_t pthread_cond_t clock_gettime nanosleep
    localtime_r gmtime_r asprintf vasprintf dprintf memmem strlcpy strlcat""".split())

# Microsoft's standard headers include each other more freely, so programs leave these out.
IMPLIED_HEADERS = {name: header for header, names in {
    "algorithm": "find find_if for_each sort remove remove_if copy fill min max transform reverse",
    "array": "array",
    "atomic": "atomic atomic_bool atomic_int atomic_flag",
    "chrono": "chrono",
    "cmath": "sqrt pow floor ceil",
    "condition_variable": "condition_variable",
    "cstring": "memcpy memset strlen",
    "functional": "function placeholders mem_fn",
    "iostream": "cout cerr cin endl",
    "iterator": "back_inserter",
    "limits": "numeric_limits",
    "list": "list",
    "memory": "weak_ptr shared_ptr unique_ptr make_shared make_unique enable_shared_from_this",
    "mutex": "mutex lock_guard unique_lock call_once",
    "thread": "this_thread",
    "tuple": "tuple tie",
    "vector": "vector",
}.items() for name in names.split()}

# These are common names of a program's own too, so they count only after std::.
QUALIFIED_HEADERS = {name: header for header, names in {
    "algorithm": "clamp swap lower_bound upper_bound any_of all_of count count_if shuffle equal",
    "deque": "deque",
    "functional": "bind ref hash greater less",
    "iomanip": "setw setfill setprecision put_time",
    "map": "map multimap",
    "optional": "optional nullopt",
    "queue": "queue priority_queue",
    "set": "set",
    "shared_mutex": "shared_mutex shared_lock",
    "sstream": "stringstream ostringstream istringstream",
    "string_view": "string_view",
    "thread": "thread",
    "unordered_map": "unordered_map",
    "unordered_set": "unordered_set",
}.items() for name in names.split()}

NEEDS_CXX20 = frozenset("""co_await co_return co_yield jthread consteval constinit bit_cast
                           counting_semaphore binary_semaphore""".split())

STANDARD_HEADERS = frozenset("""
    assert.h complex.h ctype.h errno.h fcntl.h fenv.h float.h inttypes.h limits.h locale.h malloc.h
    math.h memory.h search.h setjmp.h signal.h stdarg.h stdbool.h stddef.h stdint.h stdio.h stdlib.h
    string.h sys/stat.h sys/timeb.h sys/types.h time.h wchar.h wctype.h""".split())

# Libraries that are taken from the system if their header is.
SYSTEM_LIBRARIES = {"sqlite3.h": ["sqlite3"], "zlib.h": ["z"], "openssl/ssl.h": ["ssl", "crypto"]}
