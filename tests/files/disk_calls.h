/* Stands in for the system calls on files that the library makes, on any thread. */
#ifndef TESTS_FILES_DISK_CALLS_H
#define TESTS_FILES_DISK_CALLS_H

#include <stdbool.h>
#include <stddef.h>

/** In place of an errno: the call moves only half of its bytes. */
enum {
    SHORT_TRANSFER = -1
};

/** Lets `successes` calls that can give `fault` through, and spoils the next, or all the rest. */
void spoil_disk_call(int fault, size_t successes);
void spoil_disk_calls(int fault);

/** Ends that. Returns true if a call was spoiled. */
bool stop_spoiling(void);

/** Makes it seem that nothing is cached, or that no read can be told not to wait. */
void seem_cold(void);
void refuse_nowait(void);

/** From now on, the test fails if the calling thread makes a call that can wait for a disk. */
void forbid_waiting(bool forbidden);

/** While the disk is held, each call that can wait for it does. */
void hold_disk(bool held);
void await_held_calls(int count);

/** As on NFS when a reply is lost: a rename is done, and fails when it is sent again. */
void repeat_renames(void);

/** The syncs and renames since the last call, in order. */
const char *take_durable_calls(void);

#endif
