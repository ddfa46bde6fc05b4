/* Finding a file inside a folder. This waits for the disk, so it runs on a thread of the pool. */
#ifndef EDDY_HTTP_FILES_FIND_H
#define EDDY_HTTP_FILES_FIND_H

#include "conditions.h"

/* Either `bytes` has all of a small file, or `fd` is open. */
typedef struct found_file {
    file_version version;
    char *bytes;
    int fd;
} found_file;

/* The folder that the last look-up ended in, kept open for the next. Zeroed, there is none. */
typedef struct last_folder {
    /* That look-up's own strings, and how much of its path leads here. */
    const char *top, *path;
    size_t size;
    int fd;
    /* From eddy_http_date_of_way(). */
    int64_t date;
} last_folder;

void eddy_http_forget_folder(last_folder *last);

/*
 * `path` starts with a slash. Fails with -ENOENT for what is missing, hidden or outside, -EISDIR,
 * -EACCES also for a special file, or the system's error. `file` must be cleared in any case.
 */
int eddy_http_find_file(found_file *file, const char *folder, const char *path, last_folder *last);

void eddy_http_clear_file(found_file *file);

/* Returns true if a name in the path starts with a dot. So do ".." and ".". */
bool eddy_http_is_hidden(const char *path);

#endif
