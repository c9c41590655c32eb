/* What the layer's process shows to the system: its names, its crashes and its threads' settings.
 */
#include "harness.h"

#include <dbghelp.h>
#include <sched.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <tlhelp32.h>
#include <unistd.h>

/* The layer does not survive fork(), so the children use only what needs no other thread. */
static int status_of(pid_t child) {
    int status = 0;
    assert_int_equal(waitpid(child, &status, 0), child);
    return status;
}

TEST(a_name_that_another_process_has_is_refused_until_that_ends) {
    char name[64], byte = 0;
    int ends[2];
    snprintf(name, sizeof name, "quern test of %u", GetCurrentProcessId());
    assert_int_equal(pipe(ends), 0);
    pid_t child = fork();
    if (child == 0) {
        alarm(PATIENCE_MS / 1000);
        byte = (char)(CreateMutexA(NULL, FALSE, name) != NULL);
        _exit(write(ends[1], &byte, 1) == 1 && pause());
    }
    close(ends[1]);
    assert_true(read(ends[0], &byte, 1) == 1 && byte);
    close(ends[0]);
    DWORD creating = ERROR_OF(CreateMutexA(NULL, FALSE, name) != NULL);
    DWORD opening = ERROR_OF(OpenMutexA(SYNCHRONIZE, FALSE, name) != NULL);
    kill(child, SIGKILL);
    status_of(child);
    assert_int_equal(creating, ERROR_ALREADY_EXISTS);
    assert_int_equal(opening, ERROR_ACCESS_DENIED);
    keep(CreateMutexA(NULL, FALSE, name));
    assert_int_equal(GetLastError(), ERROR_SUCCESS);
}

static LONG WINAPI exit_at_a_breakpoint(EXCEPTION_POINTERS *exception) {
    _exit(exception->ExceptionRecord->ExceptionCode == EXCEPTION_BREAKPOINT ? 42 : 1);
}

static LONG WINAPI let_it_end(EXCEPTION_POINTERS *exception) {
    return EXCEPTION_EXECUTE_HANDLER;
}

static int status_after_break(LPTOP_LEVEL_EXCEPTION_FILTER filter) {
    pid_t child = fork();
    if (child == 0) {
        setrlimit(RLIMIT_CORE, &(struct rlimit){0});
        SetUnhandledExceptionFilter(filter);
        DebugBreak();
        _exit(0);
    }
    return status_of(child);
}

TEST(a_breakpoint_reaches_the_filter_and_ends_the_process) {
    int status = status_after_break(exit_at_a_breakpoint);
    assert_int_equal(WEXITSTATUS(status), 42);
    status = status_after_break(let_it_end);
    assert_int_equal(WTERMSIG(status), SIGTRAP);
    status = status_after_break(NULL);
    assert_int_equal(WTERMSIG(status), SIGTRAP);
}

static DWORD WINAPI wait_for_gate(void *events) {
    SetEvent(((HANDLE *)events)[0]);
    return WaitForSingleObject(((HANDLE *)events)[1], PATIENCE_MS);
}

TEST(what_a_crash_handler_cannot_do_here_fails) {
    HANDLE *events = scratch(2 * sizeof *events), process = GetCurrentProcess();
    events[0] = new_event();
    events[1] = new_event();
    HANDLE thread = start_thread(wait_for_gate, events);
    assert_signalled(events[0]);
    assert_fails(SuspendThread(thread) != (DWORD)-1, ERROR_NOT_SUPPORTED);
    SetEvent(events[1]);
    assert_int_equal(join(thread), WAIT_OBJECT_0);
    assert_fails(CreateToolhelp32Snapshot(TH32CS_SNAPTHREAD, 0) != INVALID_HANDLE_VALUE,
                 ERROR_NOT_SUPPORTED);
    assert_fails(SymInitialize(process, NULL, TRUE), ERROR_NOT_SUPPORTED);
    assert_false(MiniDumpWriteDump(process, 0, NULL, MiniDumpNormal, NULL, NULL, NULL));
}

#ifdef __linux__
static DWORD WINAPI count_processors(void *unused) {
    cpu_set_t set;
    return sched_getaffinity(0, sizeof set, &set) == 0 ? (DWORD)CPU_COUNT(&set) : 0;
}

static DWORD WINAPI report_settings(void *result) {
    DWORD *seen = result;
    HANDLE child = CreateThread(NULL, 0, count_processors, NULL, 0, NULL);
    seen[0] = count_processors(NULL);
    WaitForSingleObject(child, PATIENCE_MS);
    GetExitCodeThread(child, &seen[1]);
    CloseHandle(child);
    return (DWORD)getpriority(PRIO_PROCESS, 0);
}
#endif

TEST(affinity_and_priority_reach_the_system_and_affinity_is_not_inherited) {
#ifdef __linux__
    DWORD *seen = scratch(2 * sizeof *seen);
    HANDLE thread = keep(CreateThread(NULL, 0, report_settings, seen, CREATE_SUSPENDED, NULL));
    assert_succeeds(SetThreadAffinityMask(thread, 1) != 0);
    assert_succeeds(SetThreadPriority(thread, THREAD_PRIORITY_BELOW_NORMAL));
    assert_int_equal(GetThreadPriority(thread), THREAD_PRIORITY_BELOW_NORMAL);
    ResumeThread(thread);
    assert_int_equal((int)join(thread), min(getpriority(PRIO_PROCESS, 0) + 3, 19));
    assert_int_equal(seen[0], GetActiveProcessorCount(0) == 1 ? count_processors(NULL) : 1);
    assert_int_equal(seen[1], count_processors(NULL));
#else
    assert_fails(SetThreadPriority(GetCurrentThread(), THREAD_PRIORITY_LOWEST),
                 ERROR_NOT_SUPPORTED);
#endif
}
