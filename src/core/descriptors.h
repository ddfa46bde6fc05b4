/* The listeners of each descriptor, and what the backend has been told about it. */
#ifndef EDDY_CORE_DESCRIPTORS_H
#define EDDY_CORE_DESCRIPTORS_H

#include <eddy/backend.h>

enum {
    READER,
    WRITER,
    DIRECTIONS
};
enum {
    BOTH_WAYS = EDDY_READABLE | EDDY_WRITABLE
};

/* These share a byte with the events that were fetched for this tick. */
enum fd_flag {
    FD_IN_READY_LIST = 8,
    FD_ALWAYS_READY = 16,
    FD_UNREFERENCED = 32,
    /* It was found closed, with listeners left on it. */
    FD_FOUND_CLOSED = 64,
};

typedef struct fd_listener {
    eddy_io_fn fn;
    void *arg;
} fd_listener;

typedef struct fd_entry {
    fd_listener listeners[DIRECTIONS];
    /* The backend's token, or the place in the always-ready list. */
    uint32_t token;
    uint8_t watched;
    uint8_t flags;
    /* For how many I/O phases in a row it has been ready, and in which one it last was. */
    uint8_t streak;
    uint8_t last_phase;
} fd_entry;

typedef struct fd_table {
    /* Indexed by descriptor. Those from `length` up are not initialised. */
    fd_entry *entries;
    /* Which file each is, if it is always ready or the backend doesn't check descriptors. */
    uint32_t *identities;
    size_t length, capacity;
    /* Descriptors that have a listener, and those of them that are work. */
    size_t listened, referenced;
    size_t most_listened;
    uint32_t last_token;

    int *ready;
    size_t ready_count;
    uint8_t phase;
    /* The registration whose callback is running, until that is removed or replaced. */
    int calling_fd;
    unsigned calling_event;

    int *always_ready;
    size_t always_ready_count, always_ready_capacity;
} fd_table;

void eddy_fd_table_destroy(fd_table *table);

/* Shrinks the table and returns true, if most of many descriptors have gone. */
bool eddy_fd_table_trim(fd_table *table);

/* Before the backend instance goes: forgets what it was told, and finds what has been closed. */
void eddy_fd_find_closed(eddy_loop *loop);

/* Tells a new backend instance of every descriptor. */
int eddy_fd_watch_all(eddy_loop *loop);

/* Puts the always-ready files on the ready list. */
void eddy_fd_report_files(fd_table *table);

/* Runs the readers and writers on the ready list. */
void eddy_fd_dispatch(eddy_loop *loop);

#endif
