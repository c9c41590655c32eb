/* The status of a file, from libuv's form of it. */
#ifndef FS_FILE_INFO_H
#define FS_FILE_INFO_H

#include <quern/file.h>
#include <uv.h>

void file_info_from_uv(const uv_stat_t *stat, quern_file_info *info);

#endif
