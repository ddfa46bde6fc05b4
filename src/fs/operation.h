/*
 * The machinery behind every file operation: order, threads, cancelling, callbacks, forks and
 * freeing. A kind of operation is a table with one blocking function.
 */
#ifndef EDDY_FS_OPERATION_H
#define EDDY_FS_OPERATION_H

#include "base/hash.h"
#include "work/pool.h"

#include <eddy/file.h>

#include <stdio.h>

/* The operations on one path, in order. */
struct path_queue;

struct operation;

enum operation_traits {
    /* It changes nothing on the disk. */
    ONLY_READS = 1,
    /* It can run beside others of this sort on its path. */
    SHARES = 2,
    /* It runs even if that has to be on the loop's thread. */
    MUST_RUN = 4,
    /* Its failure is no matter for eddy_loop_free(), even if it has no callback. */
    MAY_GO_UNHEARD = 8,
};

struct operation_kind {
    /* As in "can't rename". */
    const char *verb;
    unsigned traits;
    /* The flags that it takes. */
    unsigned flags;
    /* Does the work, on a thread. Returns 0 or a negative errno. */
    int (*run)(struct operation *op);
    /* Optional: tries it in the loop without waiting. Returns -EAGAIN to have `run` go on. */
    int (*attempt)(struct operation *op);
    /* Optional: runs in the loop when the operation has ended in any way, before its callback. */
    void (*conclude)(struct operation *op, eddy_file_result *result);
};

/* An operation's place on one path. */
struct turn {
    list_link link;
    struct path_queue *queue;
    struct operation *op;
};

struct operation {
    /* The machinery's. */
    struct task task;
    hash_link by_id;
    list_link in_loop;
    struct turn turns[2];
    atomic_uchar claim;
    atomic_bool stop_requested;
    unsigned char stage;
    bool is_chained;

    /* The request. `other_path` is NULL unless there are two. */
    const struct operation_kind *kind;
    unsigned traits, flags;
    eddy_file_fn done;
    void *arg;
    const char *path, *other_path;
    void *object;
    char *data;
    uint64_t size, offset;

    /* The outcome. A fork has cut the operation off if `orphaned`. */
    int error;
    bool orphaned;
    /* Said in place of the system's text for `error`. */
    const char *reason;
    uint64_t moved;
    /* Freed with the operation. */
    void *output;

    max_align_t room[];
};

/* Something that holds a path's queue for a long time, as an open file does. */
struct path_holder {
    list_link link;
    struct path_queue *queue;
    /* Writes its line for eddy_dump(). */
    void (*dump)(struct path_holder *holder, FILE *out);
    /* The loop is being freed: let go of the queue. */
    void (*shut_down)(struct path_holder *holder);
};

/*
 * Returns a reference to the queue of `path`, or NULL. With a `suffix` it is a new queue, for the
 * two joined, that no other call finds. `verb` is for error messages.
 */
struct path_queue *eddy_path_queue_get(eddy_loop *loop, const char *verb, const char *path,
                                       const char *suffix);
void eddy_path_queue_put(struct path_queue *queue);
const char *eddy_path_queue_path(const struct path_queue *queue);
eddy_loop *eddy_path_queue_loop(const struct path_queue *queue);

/* Gives a queue that was made with a suffix its true path, of the same length. */
void eddy_path_queue_publish(struct path_queue *queue, const char *path);

/* Cancels the queue's operations on `object`. */
void eddy_path_queue_cancel(struct path_queue *queue, const void *object);

/* Lists a holder for dumps and for eddy_loop_free(), until list_remove() on its link. */
void eddy_path_queue_hold(struct path_queue *queue, struct path_holder *holder);

/* Makes sure that a new operation is allowed, and takes a forked child's loop over. */
int eddy_path_queue_admit(struct path_queue *queue, const char *verb);

/* Makes an operation with `room` bytes that aren't zeroed. Until it is started, eddy_free() it. */
struct operation *eddy_operation_new(const struct operation_kind *kind, size_t room,
                                     eddy_file_fn done, void *arg);

/* The same, with a copy of `text` as its `data`. */
struct operation *eddy_operation_with_text(const struct operation_kind *kind, const char *text,
                                           eddy_file_fn done, void *arg);

/* Starts it on a queue, of which it takes its own reference. This can't fail. */
eddy_file_op eddy_operation_start_on(struct operation *op, struct path_queue *queue);

/* Starts it on one path. If that fails, or `op` is NULL, it is freed and the result is 0. */
eddy_file_op eddy_operation_start(eddy_loop *loop, struct operation *op, const char *path,
                                  unsigned flags);

/* The same, on two paths. */
eddy_file_op eddy_operation_start_between(eddy_loop *loop, struct operation *op, const char *from,
                                          const char *to, unsigned flags);

/* Fails with -EINVAL if `flags` has one that the kind doesn't take. */
int eddy_operation_check_flags(const struct operation_kind *kind, unsigned flags);

/* For `run`: the operation that runs next on this path, if it is known yet. */
struct operation *eddy_operation_successor(struct operation *op);

/* For `run`: keeps an operation from being cancelled. Returns false if it has been. */
bool eddy_operation_claim(struct operation *op);

static inline bool operation_should_stop(struct operation *op)
{
    return atomic_load_explicit(&op->stop_requested, memory_order_relaxed);
}

/* For `run`: fails with a reason of its own. `error` is negative. */
static inline int operation_fail(struct operation *op, int error, const char *reason)
{
    op->reason = reason;
    return error;
}

/* For `run`: passes on the result of eddy_disk_open(), with a reason that says more than errno. */
static inline int operation_opened(struct operation *op, int fd)
{
    return fd == -ESPIPE ? operation_fail(op, fd, "it is a pipe, which needs a stream") : fd;
}

#endif
