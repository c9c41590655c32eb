/* Environment variables. As on Windows, a name is found in any letter case. */
#include "compat/crt/wide.h"
#include "compat/system/path_text.h"

extern char **environ; /* NOLINT(readability-redundant-declaration): only some systems have it. */

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

/* With the lock. The entry, with its name; one that is spelled exactly so comes first. */
static const char *find(const char *name) {
    const char *found = NULL;
    size_t length = strlen(name);
    for (char **entry = environ; entry && *entry; entry++)
        if (strncasecmp(*entry, name, length) == 0 && (*entry)[length] == '=' &&
            (!found || strncmp(*entry, name, length) == 0))
            found = *entry;
    return found;
}

/* A copy to be freed, or NULL with the last error set. */
static char *value_of(const char *name) {
    pthread_mutex_lock(&lock);
    const char *entry = name ? find(name) : NULL;
    char *value = entry ? strdup(entry + strlen(name) + 1) : NULL;
    pthread_mutex_unlock(&lock);
    SetLastError(value ? ERROR_SUCCESS : entry ? ERROR_NOT_ENOUGH_MEMORY : ERROR_ENVVAR_NOT_FOUND);
    return value;
}

DWORD GetEnvironmentVariableA(LPCSTR name, LPSTR value, DWORD size) {
    return compat_hand_over(value_of(name), value, size);
}

DWORD GetEnvironmentVariableW(LPCWSTR name, LPWSTR value, DWORD size) {
    WITH_NARROW(DWORD, name, 0, compat_hand_over_wide(value_of(narrow), value, size));
}

BOOL SetEnvironmentVariableA(LPCSTR name, LPCSTR value) {
    if (!name || !*name || strchr(name, '='))
        return compat_fail(ERROR_INVALID_PARAMETER);
    pthread_mutex_lock(&lock);
    const char *entry = find(name);
    char *spelled = strndup(entry ? entry : name, strlen(name));
    bool done = spelled && (value ? setenv(spelled, value, 1) : unsetenv(spelled)) == 0;
    pthread_mutex_unlock(&lock);
    free(spelled);
    return done || compat_fail(ERROR_NOT_ENOUGH_MEMORY);
}

BOOL SetEnvironmentVariableW(LPCWSTR name, LPCWSTR value) {
    WITH_TWO_NARROW(BOOL, name, value, FALSE, SetEnvironmentVariableA(first, second));
}

errno_t _dupenv_s(char **value, size_t *size, const char *name) {
    if (!value || !name)
        return errno = EINVAL;
    *value = value_of(name);
    if (size)
        *size = *value ? strlen(*value) + 1 : 0;
    return GetLastError() == ERROR_NOT_ENOUGH_MEMORY ? (errno = ENOMEM) : 0;
}
