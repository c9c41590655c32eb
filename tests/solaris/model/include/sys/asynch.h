/* The model's <sys/asynch.h>. */
#ifndef MODEL_SYS_ASYNCH_H
#define MODEL_SYS_ASYNCH_H

#include <sys/time.h>
#include <sys/types.h>

#define AIO_INPROGRESS (-2)

typedef struct {
    ssize_t aio_return;
    int aio_errno;
} aio_result_t;

int aioread(int descriptor, caddr_t data, int size, off_t offset, int whence, aio_result_t *result);
int aiowrite(int descriptor, caddr_t data, int size, off_t offset, int whence,
             aio_result_t *result);
int aiocancel(aio_result_t *result);
aio_result_t *aiowait(struct timeval *timeout);

#endif
