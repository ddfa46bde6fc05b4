/* What the stream tests share: handlers that take note, and a patterned flow of bytes. */
#ifndef TESTS_NET_PEER_H
#define TESTS_NET_PEER_H

#include "support/test.h"

#define MB ((size_t)1024 * 1024)

/** What a stream's handlers have seen. */
struct record {
    size_t received;
    int connects, ends, drains, errors, closes;
    int error;
    char message[256];
    /** The start of the input. */
    char text[256];
};

/** Both fill in a struct record, and fail the test if anything follows `close`. */
extern const eddy_stream_handlers recording;
/** This one also checks that the input is the pattern. */
extern const eddy_stream_handlers checking;

/** A duplex stream that owns `fd`. */
eddy_stream *open_stream(eddy_loop *loop, int fd, const eddy_stream_handlers *handlers, void *arg);

/** The pattern from `offset` on, for at least 8 MB. */
const char *pattern(size_t offset);

/** Reads what `fd` has now, which must be the pattern from `*offset`. Returns false at the end. */
bool read_pattern(int fd, size_t *offset);

/** Runs the loop and reads `fd` to its end. Returns how much of the pattern came. */
size_t read_pattern_to_end(eddy_loop *loop, int fd);

/** Closes a TCP socket so that its peer sees a reset. */
void reset_connection(int fd);

/** A free path in a new folder, and the removal of that folder, which must be empty. */
const char *scratch_path(void);
void remove_scratch_folder(void);

#endif
