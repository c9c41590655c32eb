/* Files. The layer keeps the file pointer itself; overlapped transfers are Quern's. */
#ifndef COMPAT_FILE_H
#define COMPAT_FILE_H

#include "compat/io/channel.h"

#include <sys/stat.h>

/* One handle's claim on a file. Both sets are of FILE_SHARE_ bits. */
struct claim {
    struct claim *next;
    dev_t device;
    ino_t inode;
    DWORD uses, shares;
};

/* A descriptor, which Quern adopts when it is first needed, and from then on closes. */
struct route {
    int descriptor;
    quern_handle *native;
};

struct file {
    struct channel channel;
    struct route cached, direct; /* The second may have no descriptor. */
    bool readable, writable, appends_only, unbuffered, seekable, claimed;
    /* Those who use its routes without the lock. They are counted with the lock held. */
    atomic_uint borrowers;
    uint64_t position;
    char *path_to_delete;
    struct claim claim;
};

/* Takes over `descriptor`, even if it fails. The file has no handle yet. */
struct file *compat_file_create(int descriptor);

/* With the file's lock held: sees that the route has its native handle. */
NTSTATUS compat_route_adopt(struct file *file, struct route *route);

/* Ends a borrower's use of the routes, and its reference. NULL is ignored. */
void compat_file_give_back(struct file *file);

/* Returns false if share modes forbid it. */
bool compat_claim_add(struct claim *claim, const struct stat *facts);
void compat_claim_remove(struct claim *claim);

/* `path` as this system spells it, to be freed; or NULL with the last error set. */
char *compat_path(const char *path);

/* Fails for the errno of a call on `path`, telling a missing folder from a missing file. */
BOOL compat_path_fail(char *path, int error);

#endif
