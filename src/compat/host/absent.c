/* What this system does not have: performance counters and a desktop. */
#include <pdh.h>
#include <winuser.h>

#pragma GCC diagnostic ignored "-Wunused-parameter"
/* NOLINTBEGIN(misc-unused-parameters,readability-non-const-parameter) */

PDH_STATUS PdhOpenQuery(LPCVOID source, DWORD_PTR argument, PDH_HQUERY *query) {
    if (query)
        *query = NULL;
    return PDH_NOT_IMPLEMENTED;
}

PDH_STATUS PdhAddCounter(PDH_HQUERY query, LPCVOID path, DWORD_PTR argument,
                         PDH_HCOUNTER *counter) {
    return PdhOpenQuery(path, argument, counter);
}

PDH_STATUS PdhCollectQueryData(PDH_HQUERY query) {
    return PDH_NOT_IMPLEMENTED;
}

PDH_STATUS PdhGetFormattedCounterValue(PDH_HCOUNTER counter, DWORD format, LPDWORD type,
                                       PPDH_FMT_COUNTERVALUE value) {
    if (value)
        *value = (PDH_FMT_COUNTERVALUE){.CStatus = (DWORD)PDH_NOT_IMPLEMENTED};
    return PDH_NOT_IMPLEMENTED;
}

PDH_STATUS PdhEnumObjectItems(LPCVOID source, LPCVOID machine, LPCVOID object, LPVOID counters,
                              LPDWORD counters_size, LPVOID instances, LPDWORD instances_size,
                              DWORD detail, DWORD flags) {
    return PDH_NOT_IMPLEMENTED;
}

SHORT GetAsyncKeyState(int key) {
    return 0;
}

HWND GetConsoleWindow(void) {
    return NULL;
}
/* NOLINTEND(misc-unused-parameters,readability-non-const-parameter) */
