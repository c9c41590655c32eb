/* The unhandled-exception filter, which the signals of faults reach; and the debugger. */
#include "compat/sync/exception.h"

#include <dbghelp.h>
#include <fcntl.h>
#include <signal.h>
#include <stdatomic.h>
#include <tlhelp32.h>
#include <unistd.h>
#include <unwind.h>

/* The first match stands. A code of 0 matches any. */
static const struct fault {
    int signal, code;
    NTSTATUS status;
} faults[] = {
    {SIGSEGV, 0, STATUS_ACCESS_VIOLATION},
    {SIGBUS, BUS_ADRALN, STATUS_DATATYPE_MISALIGNMENT},
    {SIGBUS, 0, STATUS_IN_PAGE_ERROR},
    {SIGFPE, FPE_INTDIV, STATUS_INTEGER_DIVIDE_BY_ZERO},
    {SIGFPE, FPE_INTOVF, STATUS_INTEGER_OVERFLOW},
    {SIGFPE, FPE_FLTDIV, STATUS_FLOAT_DIVIDE_BY_ZERO},
    {SIGFPE, FPE_FLTOVF, STATUS_FLOAT_OVERFLOW},
    {SIGFPE, FPE_FLTUND, STATUS_FLOAT_UNDERFLOW},
    {SIGFPE, FPE_FLTRES, STATUS_FLOAT_INEXACT_RESULT},
    {SIGFPE, 0, STATUS_FLOAT_INVALID_OPERATION},
    {SIGILL, ILL_PRVOPC, STATUS_PRIVILEGED_INSTRUCTION},
    {SIGILL, 0, STATUS_ILLEGAL_INSTRUCTION},
    {SIGTRAP, 0, STATUS_BREAKPOINT},
};

static struct sigaction earlier_actions[NSIG];
static _Atomic(LPTOP_LEVEL_EXCEPTION_FILTER) installed_filter;
static atomic_uint error_mode;
static atomic_uint symbol_options = SYMOPT_UNDNAME;

static LONG call_filter(EXCEPTION_RECORD *record) {
    LPTOP_LEVEL_EXCEPTION_FILTER filter = atomic_load(&installed_filter);
    CONTEXT context = {0};
    return filter ? filter(&(EXCEPTION_POINTERS){record, &context}) : EXCEPTION_CONTINUE_SEARCH;
}

/* The process ends by the signal itself, so that it leaves a core file in place of a minidump. */
static void on_fault(int number, siginfo_t *info, void *machine) {
    (void)machine;
    int error = errno;
    const struct fault *fault = faults;
    while (fault->signal != number || (fault->code != 0 && fault->code != info->si_code))
        fault++;
    EXCEPTION_RECORD record = {.ExceptionCode = (DWORD)fault->status};
    if (number == SIGSEGV || number == SIGBUS) {
        record.NumberParameters = 2;
        record.ExceptionInformation[1] = (ULONG_PTR)info->si_addr;
    } else if (number != SIGTRAP) {
        record.ExceptionAddress = info->si_addr;
    }
    if (call_filter(&record) != EXCEPTION_CONTINUE_EXECUTION) {
        sigaction(number, &earlier_actions[number], NULL);
        raise(number);
    }
    errno = error;
}

static void catch_faults(void) {
    struct sigaction action = {.sa_sigaction = on_fault, .sa_flags = SA_SIGINFO | SA_ONSTACK};
    sigemptyset(&action.sa_mask);
    for (size_t i = 0; i < ARRAYSIZE(faults); i++) {
        struct sigaction earlier;
        if (sigaction(faults[i].signal, NULL, &earlier) == 0 && earlier.sa_sigaction != on_fault)
            sigaction(faults[i].signal, &action, &earlier_actions[faults[i].signal]);
    }
}

LPTOP_LEVEL_EXCEPTION_FILTER SetUnhandledExceptionFilter(LPTOP_LEVEL_EXCEPTION_FILTER filter) {
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    pthread_mutex_lock(&lock);
    if (filter)
        catch_faults();
    pthread_mutex_unlock(&lock);
    return atomic_exchange(&installed_filter, filter);
}

void compat_raise(NTSTATUS code, const char *cause) {
    fprintf(stderr, "%s\n", cause);
    call_filter(&(EXCEPTION_RECORD){.ExceptionCode = (DWORD)code,
                                    .ExceptionFlags = EXCEPTION_NONCONTINUABLE});
    abort();
}

void RaiseException(DWORD code, DWORD flags, DWORD count, const ULONG_PTR *arguments) {
    /* This one only tells a debugger the thread's name, and programs expect to go on after it. */
    if (code == 0x406D1388)
        return;
    EXCEPTION_RECORD record = {.ExceptionCode = code,
                               .ExceptionFlags = flags & EXCEPTION_NONCONTINUABLE,
                               .ExceptionAddress = __builtin_return_address(0),
                               .NumberParameters =
                                   arguments ? min(count, EXCEPTION_MAXIMUM_PARAMETERS) : 0};
    for (DWORD i = 0; i < record.NumberParameters; i++)
        record.ExceptionInformation[i] = arguments[i];
    if (call_filter(&record) == EXCEPTION_CONTINUE_EXECUTION && record.ExceptionFlags == 0)
        return;
    fprintf(stderr, "RaiseException(0x%08X) ends the program: no __except block runs here\n", code);
    abort();
}

struct trace {
    DWORD skipped, most, count, hash;
    PVOID *frames;
};

static _Unwind_Reason_Code add_frame(struct _Unwind_Context *context, void *argument) {
    struct trace *trace = argument;
    uintptr_t address = _Unwind_GetIP(context);
    if (address == 0 || trace->count == trace->most)
        return _URC_END_OF_STACK;
    if (trace->skipped != 0) {
        trace->skipped--;
    } else {
        trace->frames[trace->count++] = (PVOID)address;
        trace->hash += (DWORD)address;
    }
    return _URC_NO_REASON;
}

__attribute__((noinline)) WORD CaptureStackBackTrace(DWORD skipped, DWORD most, PVOID *frames,
                                                     PDWORD hash) {
    struct trace trace = {min(skipped, MAXWORD) + 1, min(most, MAXWORD), 0, 0, frames};
    _Unwind_Backtrace(add_frame, &trace);
    if (hash)
        *hash = trace.hash;
    return (WORD)trace.count;
}

/* Each mode turns off a dialog box, and none is ever shown here. */
UINT SetErrorMode(UINT mode) {
    return atomic_exchange(&error_mode, mode);
}

UINT GetErrorMode(void) {
    return atomic_load(&error_mode);
}

void DebugBreak(void) {
    raise(SIGTRAP);
}

/* Filters call this, so it uses only what is safe in a signal handler. Only Linux has the file. */
BOOL IsDebuggerPresent(void) {
    static const char field[] = "TracerPid:\t";
    char text[1024] = "";
    int file = open("/proc/self/status", O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return FALSE;
    const char *found = read(file, text, sizeof text - 1) > 0 ? strstr(text, field) : NULL;
    close(file);
    return found && found[sizeof field - 1] != '0';
}

BOOL MiniDumpWriteDump(HANDLE process, DWORD process_id, HANDLE file, MINIDUMP_TYPE type,
                       PMINIDUMP_EXCEPTION_INFORMATION exception,
                       PMINIDUMP_USER_STREAM_INFORMATION streams,
                       PMINIDUMP_CALLBACK_INFORMATION callback) {
    (void)process, (void)process_id, (void)file, (void)type;
    (void)exception, (void)streams, (void)callback;
    return compat_fail((DWORD)HRESULT_FROM_WIN32(ERROR_NOT_SUPPORTED));
}

DWORD SymGetOptions(void) {
    return atomic_load(&symbol_options);
}

DWORD SymSetOptions(DWORD options) {
    atomic_store(&symbol_options, options);
    return options;
}

BOOL SymInitialize(HANDLE process, PCSTR search_path, BOOL load_modules) {
    (void)process, (void)search_path, (void)load_modules;
    return compat_fail(ERROR_NOT_SUPPORTED);
}

/* The rest need what SymInitialize() or CreateToolhelp32Snapshot() never gives. */
BOOL SymFromAddr(HANDLE process, DWORD64 address, DWORD64 *displacement, PSYMBOL_INFO symbol) {
    (void)process, (void)address, (void)displacement, (void)symbol;
    return compat_fail(ERROR_INVALID_HANDLE);
}

BOOL SymGetLineFromAddr64(HANDLE process, DWORD64 address, PDWORD displacement,
                          PIMAGEHLP_LINE64 line) {
    (void)process, (void)address, (void)displacement, (void)line;
    return compat_fail(ERROR_INVALID_HANDLE);
}

BOOL SymCleanup(HANDLE process) {
    (void)process;
    return compat_fail(ERROR_INVALID_HANDLE);
}

HANDLE CreateToolhelp32Snapshot(DWORD flags, DWORD process_id) {
    (void)flags, (void)process_id;
    SetLastError(ERROR_NOT_SUPPORTED);
    return INVALID_HANDLE_VALUE;
}

BOOL Thread32First(HANDLE snapshot, LPTHREADENTRY32 entry) {
    (void)snapshot, (void)entry;
    return compat_fail(ERROR_INVALID_HANDLE);
}

BOOL Thread32Next(HANDLE snapshot, LPTHREADENTRY32 entry) {
    return Thread32First(snapshot, entry);
}
