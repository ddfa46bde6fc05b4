/* The kernel's file events: inotify (source_inotify.c) or kqueue (source_kqueue.c). */
#ifndef EDDY_FS_WATCH_SOURCE_H
#define EDDY_FS_WATCH_SOURCE_H

#include "base/hash.h"

enum interest {
    /* A folder is itself moved or removed. */
    INTEREST_PLACE,
    /* That, and names in it come and go. */
    INTEREST_NAMES,
    /* That, and the files in it change, if the source names entries. */
    INTEREST_ENTRIES,
    /* A regular file changes in any way. */
    INTEREST_FILE,
};

/* What has happened to a file or, if a name comes with it, to that entry of a folder. */
enum {
    /* It was moved, removed or made. */
    NEWS_PLACE = 1 << 0,
    NEWS_CONTENTS = 1 << 1,
    NEWS_ATTRIBUTES = 1 << 2,
    /* With NEWS_PLACE: the name has come to exist, and whether as a folder. */
    NEWS_APPEARED = 1 << 3,
    NEWS_FOLDER = 1 << 4,
    /* The kernel has dropped events. It comes with no id. */
    NEWS_LOST = 1 << 5,
};

typedef struct event_source {
    /* Readable when there is news. */
    int fd;
    /* For kqueue: the open files, by device and inode. */
    hash_table files;
} event_source;

typedef uintptr_t source_id;

/* `name` is "" for the file itself. With no `news`, it is only worth a look. */
typedef void (*news_fn)(void *arg, source_id id, const char *name, unsigned news);

int eddy_source_open(event_source *source);

/* With `forked`, here and below, whatever is shared with the parent is left as it is. */
void eddy_source_close(event_source *source, bool forked);

/*
 * A file has one id, however often it is added, and its interests add up. A link at the end of
 * `path` isn't followed. An error for a limit names it.
 */
int eddy_source_add(event_source *source, const char *path, enum interest interest, source_id *id);

void eddy_source_remove(event_source *source, source_id id, bool forked);

/* Passes on one batch, without waiting. */
void eddy_source_read(event_source *source, news_fn fn, void *arg);

/* If not, each file must be added for itself, and a changed folder must be listed. */
bool eddy_source_names_entries(void);

/* Is `path` on a file system that can change without an event? */
bool eddy_source_is_deaf_to(const char *path);

#endif
