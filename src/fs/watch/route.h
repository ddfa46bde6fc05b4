/*
 * The way to a watched path: each folder and symbolic link that it passes through. With marks on
 * all of them, a watch hears when its path comes to mean something else.
 */
#ifndef EDDY_FS_WATCH_ROUTE_H
#define EDDY_FS_WATCH_ROUTE_H

#include "marks.h"

#include <limits.h>

/* A zeroed route is empty. */
typedef struct watch_route {
    watch_mark **marks;
    size_t count;
    /* Differs when a link has been replaced, even by one with the same target. */
    uint64_t link_stamps;
    /* Some step has no mark, so only following the route again will show a change. */
    bool needs_polling;
    /* Why, as a negative errno, if it was a failure that the program should hear of; or 0. */
    int mark_error;
} watch_route;

/*
 * Follows the absolute `path`, and marks the way unless `inbox` is NULL. Returns the length of the
 * path without links that it stores in `real`. Fails with -ENOENT if nothing is there, which the
 * marks will tell of when that changes, or with the system's error. The cause of `mark_error` is in
 * eddy_last_error().
 */
int eddy_route_follow(watch_route *route, watch_inbox *inbox, const char *path,
                      char real[static PATH_MAX]);

void eddy_route_clear(watch_route *route, watch_inbox *inbox);

/* Does this negative errno only say that a path no longer leads to what it did? */
static inline bool is_gone(int error)
{
    /* For a link under O_NOFOLLOW, NetBSD says EFTYPE and FreeBSD says EMLINK. */
#ifdef EFTYPE
    if (error == -EFTYPE)
        return true;
#endif
    return error == -ENOENT || error == -ENOTDIR || error == -ELOOP || error == -EMLINK;
}

static inline bool is_denied(int error)
{
    return error == -EACCES || error == -EPERM;
}

#endif
