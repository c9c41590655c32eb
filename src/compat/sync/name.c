/* A name lasts while its object has a handle. Objects are not shared between processes, so a name
 * that another process has is refused: its object must not seem to be there. Creating it then gives
 * ERROR_ALREADY_EXISTS, which is what a program that allows one copy of itself looks for. */
#include "compat/sync/name.h"

#include "compat/crt/wide.h"
#include "compat/sync/claim.h"

struct name {
    struct name *next;
    uint64_t key;
    struct waitable *waitable;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct name *buckets[1024];

const char *compat_name_narrow(const WCHAR *wide, char name[NAME_SIZE]) {
    if (!wide)
        return NULL;
    size_t length = quern_iocp_wcslen(wide);
    name[compat_utf16_to_utf8(wide, min(length, MAX_PATH), name, NAME_SIZE - 1).written] = '\0';
    return name;
}

static DWORD key_of(const char *name, uint64_t *key) {
    static const char local[] = "Local\\", global[] = "Global\\";
    if (compat_utf8_to_utf16(name, strlen(name), NULL, 0).needed >= MAX_PATH)
        return ERROR_FILENAME_EXCED_RANGE;
    if (strncmp(name, local, sizeof local - 1) == 0)
        name += sizeof local - 1;
    const char *last = name + (strncmp(name, global, sizeof global - 1) ? 0 : sizeof global - 1);
    *key = compat_name_key(name);
    return strchr(last, '\\') ? ERROR_PATH_NOT_FOUND : *last ? 0 : ERROR_INVALID_NAME;
}

static struct name **find(uint64_t key) {
    struct name **place = &buckets[key % ARRAYSIZE(buckets)];
    while (*place && (*place)->key != key)
        place = &(*place)->next;
    return place;
}

/* With the lock. Holds the object and counts a handle, unless its last one is being closed.
 *
 * The reference comes first. Whoever closes the last handle keeps the object until it has had this
 * lock; but once one more handle is counted, that close is not the last, and does not wait. */
static struct waitable *share(const struct name *name) {
    if (!name)
        return NULL;
    assert(name->waitable);
    compat_retain(name->waitable);
    if (compat_handle_count(name->waitable))
        return name->waitable;
    compat_release(name->waitable);
    return NULL;
}

/* Takes over what share() gave. */
static HANDLE open_shared(struct waitable *waitable, enum kind kind) {
    bool matches = waitable->object.type->kind == kind;
    HANDLE handle = compat_handle_open_counted(waitable);
    if (matches || !handle)
        return handle;
    CloseHandle(handle);
    return compat_fail_null(ERROR_INVALID_HANDLE);
}

/* With the lock. A name that is there belongs to an object that is going, and is taken from it. */
static DWORD give_name(struct name **place, uint64_t key, struct waitable *fresh) {
    struct name *name = *place;
    if (name) {
        name->waitable->name = NULL;
    } else {
        name = calloc(1, sizeof *name);
        DWORD error = name ? compat_name_claim(key) : ERROR_NOT_ENOUGH_MEMORY;
        if (error != 0) {
            free(name);
            return error;
        }
        name->key = key;
        *place = name;
    }
    name->waitable = fresh;
    fresh->name = name;
    fresh->named = true;
    return 0;
}

HANDLE compat_name_create(struct waitable *fresh, const SECURITY_ATTRIBUTES *security,
                          const char *name) {
    uint64_t key;
    struct waitable *existing = NULL;
    enum kind kind = fresh->object.type->kind;
    DWORD error = security && security->lpSecurityDescriptor ? ERROR_NOT_SUPPORTED : 0;
    atomic_init(&fresh->object.handles, 1);
    if (error == 0 && name && *name && (error = key_of(name, &key)) == 0) {
        pthread_mutex_lock(&lock);
        struct name **place = find(key);
        existing = share(*place);
        error = existing ? ERROR_ALREADY_EXISTS : give_name(place, key, fresh);
        pthread_mutex_unlock(&lock);
    }
    SetLastError(error);
    if (error == 0)
        return compat_handle_open_counted(fresh);
    fresh->object.type->close(&fresh->object);
    compat_release(fresh);
    return existing ? open_shared(existing, kind) : NULL;
}

void compat_name_drop(struct object *object) {
    struct waitable *waitable = (struct waitable *)object;
    if (!waitable->named)
        return;
    pthread_mutex_lock(&lock);
    struct name *name = waitable->name;
    if (name) {
        *find(name->key) = name->next;
        compat_name_unclaim(name->key);
    }
    pthread_mutex_unlock(&lock);
    free(name);
}

static HANDLE open_named(enum kind kind, const char *name) {
    uint64_t key;
    DWORD error = !name   ? ERROR_INVALID_PARAMETER
                  : *name ? key_of(name, &key)
                          : ERROR_INVALID_HANDLE;
    if (error != 0)
        return compat_fail_null(error);
    pthread_mutex_lock(&lock);
    struct waitable *waitable = share(*find(key));
    pthread_mutex_unlock(&lock);
    if (waitable)
        return open_shared(waitable, kind);
    return compat_fail_null(compat_name_probe(key) == ERROR_ALREADY_EXISTS ? ERROR_ACCESS_DENIED
                                                                           : ERROR_FILE_NOT_FOUND);
}

#define DEFINE_OPEN(function, kind)                                                                \
    HANDLE function##A(DWORD access, BOOL inherit, LPCSTR name) {                                  \
        (void)access, (void)inherit;                                                               \
        return open_named(kind, name);                                                             \
    }                                                                                              \
    HANDLE function##W(DWORD access, BOOL inherit, LPCWSTR wide) {                                 \
        char name[NAME_SIZE];                                                                      \
        return function##A(access, inherit, compat_name_narrow(wide, name));                       \
    }

DEFINE_OPEN(OpenEvent, KIND_EVENT)
DEFINE_OPEN(OpenMutex, KIND_MUTEX)
DEFINE_OPEN(OpenSemaphore, KIND_SEMAPHORE)
DEFINE_OPEN(OpenWaitableTimer, KIND_TIMER)
