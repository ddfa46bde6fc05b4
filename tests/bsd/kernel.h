/* Stands in for the calls that answer differently on FreeBSD or NetBSD, as their sources have them.
 */
#ifndef TESTS_BSD_KERNEL_H
#define TESTS_BSD_KERNEL_H

#include <stdbool.h>

struct bsd {
    /** The room in each socket's buffer. */
    int room;
    /** Descriptors are refused, although the socket is writable. */
    bool is_too_full_for_fds;
    /** How many sends have failed for that reason. */
    int refusals;
    /** A send would have waited, had its socket been blocking and full. */
    bool has_waited;
};

/** For each thread, so that Criterion's are left alone. */
extern _Thread_local struct bsd bsd;

#endif
