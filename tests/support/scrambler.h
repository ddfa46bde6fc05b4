/*
 * A filter that does all that a real one may: it shakes hands, buffers, cuts the bytes into records
 * of its own, scrambles them, and ends late. A connection that ends without its last record fails.
 *
 * $EDDY_TEST_FILTERS says how many of them a suite is to run through: none, 1 or 2. With "tls"
 * it runs through TLS instead.
 */
#ifndef TESTS_SUPPORT_SCRAMBLER_H
#define TESTS_SUPPORT_SCRAMBLER_H

#include <eddy/server.h>

/** The `arg` of the scrambler. NULL is a single one that shakes hands. */
struct scrambling {
    /** How many more to stack below it. */
    unsigned below;
    /** For a pipe, which has no way back for a handshake. */
    bool is_one_way;
};

extern const eddy_filter_ops scrambler;

/** Does $EDDY_TEST_FILTERS ask for any? */
bool is_filtered(void);

/** Skips the test if so. `why` says what it needs the bare socket for. */
void require_no_filters(const char *why);

enum filter_role {
    AS_CLIENT,
    AS_SERVER,
};

/** What $EDDY_TEST_FILTERS asks for, as one filter and its `arg`. `ops` is NULL for none. */
struct test_filter {
    const eddy_filter_ops *ops;
    void *arg;
};

struct test_filter test_filter(enum filter_role role);

/** These two add it, if there is one, and return 0 or a negative errno. */
int push_test_filter(eddy_stream *stream, enum filter_role role);
int add_test_filter(eddy_server *server);

/**
 * Lets a test go on using plain system calls. It takes a connected socket over, and returns another
 * whose bytes, end and reset pass through the filter, as `loop` runs. The relay isn't work while it
 * is idle. With no filter, it returns `fd`.
 */
int relay_through_test_filter(eddy_loop *loop, int fd, enum filter_role role);

/** For the harness: tls_filter.c sets this in the programs that have it. */
extern const struct tls_filter {
    void (*prepare)(void);
    int (*start)(eddy_stream *stream, enum filter_role role);
    int (*serve)(eddy_server *server);
    struct test_filter (*as_filter)(enum filter_role role);
} * tls_filter;

void prepare_test_filter(void);

#endif
