/*
 * Random programs for streams. A program sets up links, each with a stream at both ends, and acts
 * on them from outside the loop and from every handler. Each end writes a pattern of its own.
 */
#ifndef TESTS_NET_STREAM_MODEL_H
#define TESTS_NET_STREAM_MODEL_H

#include "peer.h"

#include "support/scrambler.h"

#include <inttypes.h>

enum link_kind {
    LINK_UNIX,
    LINK_TCP,
    LINK_PIPE,
    LINK_IN_MEMORY,
    /** Two connections, whose inner ends are piped into each other. */
    LINK_RELAYED,
    /** The same with much to carry, and no `data` handlers in the middle, so that it splices. */
    LINK_SPLICED,
    LINK_TO_PORT,
    LINK_TO_PATH,
    LINK_TO_NAME,
    LINK_KINDS,
};

enum {
    MOST_LINKS = 3,
    /** The outer two, and a relay's. */
    ENDS = 4,
    FILE_SIZE = 256 * 1024,
};

struct end {
    /** NULL before it exists, and once it has closed. */
    eddy_stream *stream;
    struct link *link;
    /** Whose pattern it reads, and for a relay, where it passes that on. */
    struct end *origin, *partner;
    size_t salt, written, received;
    int unreleased;
    bool reads, writes, ends_itself, ignores_data;
    /** What the program has done to it. */
    bool paused, unpiped, ended, stopped_reading, shut;
    /** What it has been told. */
    bool full, connected, got_end, failed, closed;
};

struct link {
    struct end ends[ENDS];
    eddy_server *server;
    /** The program has done something that may cause errors. */
    bool upset;
    /** An error has been reported, or output dropped on request. */
    bool loss_is_known;
    /** Some part of it, such as a Unix socket, has no way to tell a cut from an end. */
    bool may_hide_cut;
};

struct stream_program {
    uint64_t seed;
    /** One link of this kind, which the program doesn't upset; or LINK_KINDS for anything. */
    enum link_kind kind;
    /** Is a failure being injected that may end streams? */
    bool may_fail;
    /** Called when the random part is over. */
    void (*before_ending)(void);
    /** For messages. */
    char note[64];
};

extern struct stream_model {
    struct stream_program program;
    uint64_t random;
    struct link links[MOST_LINKS];
    unsigned link_count, actions_left;
    /** Holds the start of the pattern. */
    int file;
    bool in_call;
    /** Another loop, which listens on a server's socket too but never runs again. */
    eddy_loop *idle_loop;
} model;

#define EXPECT(condition)                                                                          \
    ((condition) ? (void)0                                                                         \
                 : FAIL("seed %" PRIu64 "%s: %s is false", model.program.seed, model.program.note, \
                        #condition))

static inline uint32_t roll(uint32_t limit)
{
    return random_below(&model.random, limit);
}

/** Runs a program until every stream has closed, and checks all that they were told. */
void run_stream_program(eddy_loop *loop, const struct stream_program *program);

/** Makes one random call on `end`, or if that is NULL on any end, while actions are left. */
void act(struct end *end);

/** Checks a failure that only an injected fault excuses. */
void note_fault(struct link *link, int error);

/** Lets the end read, and ends its output. */
void wind_down(struct end *end);

void repipe(struct end *end);

#endif
