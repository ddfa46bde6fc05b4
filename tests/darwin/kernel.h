/* Stands in for the calls that answer differently on macOS, as its kernel's source has them. */
#ifndef TESTS_DARWIN_KERNEL_H
#define TESTS_DARWIN_KERNEL_H

#include <stdbool.h>

struct darwin {
    /** The next send, of bytes or of a file, meets a peer that is closing. */
    bool is_peer_closing;
    /** The peer's buffer has no room for descriptors. */
    bool is_too_full_for_fds;
    /** How many sends have failed for that reason. */
    int refusals;
    /** The next read that meets descriptors has no numbers for them. */
    bool is_out_of_fds;
    /** dlopen() finds libev and libevent here, and nowhere else. */
    const char *library_folder;
};

/** For each thread, so that Criterion's are left alone. */
extern _Thread_local struct darwin darwin;

/** How many descriptors the test has opened, or has had opened for it. */
int count_fds(void);

#endif
