/* The Win32 layer's side of the packet and file cases, on one completion port. */
#ifndef BENCH_WIN32_CHAINS_H
#define BENCH_WIN32_CHAINS_H

#include <quern/types.h>

QUERN_BEGIN_DECLS

/* Room for an OVERLAPPED. */
typedef struct win32_transfer {
    uint64_t room[4];
} win32_transfer;

/* Creates the port, and associates the file at `path` with it unless that is NULL. */
void win32_open_port(const char *path);

void win32_post(void *pointer, size_t bytes);
void win32_start_transfer(win32_transfer *transfer, bool reads, void *data, size_t size,
                          size_t offset);

/* Waits for packets, and gives `take` the posted pointer or the transfer of each. */
void win32_pump(void (*take)(void *pointer, size_t bytes));

QUERN_END_DECLS

#endif
