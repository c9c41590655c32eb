#include "census.h"

#include "harness.h"

#include <dirent.h>
#include <stdio.h>

static size_t count_entries(const char *path) {
    DIR *folder = opendir(path);
    if (!folder)
        abort();
    size_t count = 0;
    for (const struct dirent *entry; (entry = readdir(folder));)
        count += entry->d_name[0] != '.';
    closedir(folder);
    return count;
}

size_t census_descriptors(void) {
    return count_entries("/proc/self/fd") - 1; /* Less the one that reads the folder. */
}

size_t census_threads(void) {
    return count_entries("/proc/self/task");
}

bool census_falls_to(size_t (*count)(void), size_t limit) {
    for (uint64_t end_ns = quern_now() + PATIENCE_NS; count() > limit; uv_sleep(1))
        if (quern_now() >= end_ns)
            return false;
    return true;
}

size_t census_running_threads(void) {
    DIR *folder = opendir("/proc/self/task");
    if (!folder)
        abort();
    size_t count = 0;
    for (const struct dirent *entry; (entry = readdir(folder));) {
        char path[300], line[512];
        snprintf(path, sizeof path, "/proc/self/task/%s/stat", entry->d_name);
        FILE *file = entry->d_name[0] == '.' ? NULL : fopen(path, "re");
        const char *name_end = file && fgets(line, sizeof line, file) ? strrchr(line, ')') : NULL;
        count += name_end && (name_end[2] == 'R' || name_end[2] == 'D');
        if (file)
            fclose(file);
    }
    closedir(folder);
    return count;
}
