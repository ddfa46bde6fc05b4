/*
 * An operation waits on the queue of each of its paths until it may start. What has started on a
 * queue is one of three things:
 *
 * - operations that share, running side by side;
 * - a chain, which the pool runs in order without coming back to the loop;
 * - one operation with two paths.
 *
 * Operations leave a queue from its front only, so callbacks keep their order too.
 */
#include "operation.h"

#include <eddy/layer.h>

#include <inttypes.h>

enum stage {
    STAGE_WAITING,
    STAGE_IN_POOL,
    STAGE_ENDED,
};

/* The loop and a worker race to change an operation's claim from the first of these. */
enum claim {
    UNCLAIMED,
    CLAIMED_TO_RUN,
    CLAIMED_TO_CANCEL,
};

enum {
    MESSAGE_SIZE = 1024,
    /* Longer paths are cut in messages, so that the reason still fits. */
    SHOWN_PATH = 400,
};

struct files {
    eddy_loop *loop;
    struct pool pool;
    hash_table queues, by_id;
    /* Every operation, oldest first, and every holder. */
    list_link operations, holders;
    /* Queues on which something may be able to start or to leave. */
    list_link unsettled;
    /* Operations whose callback is due, by the links of their tasks. */
    list_link due;
    eddy_file_op last_id;
    /* The first failure to change something that had no callback. */
    int unheard_error;
    char unheard_message[MESSAGE_SIZE];
    /* Permanent entries, so that the tables needn't be made again, which could fail. */
    hash_link no_id, no_queue;
};

struct path_queue {
    hash_link by_path;
    struct files *files;
    list_link waiting, started, unsettled;
    size_t references;
    bool is_published;
    char path[];
};

static struct operation *operation_of_task(list_link *link)
{
    return OWNER_OF(link, struct operation, task.link);
}

static struct operation *operation_of_turn(list_link *link)
{
    return OWNER_OF(link, struct turn, link)->op;
}

/* The hash table holds each id as it is: serial numbers spread evenly. */
static eddy_file_op id_of(const struct operation *op)
{
    return op->by_id.hash;
}

/* On a thread. */

bool eddy_operation_claim(struct operation *op)
{
    unsigned char claim = UNCLAIMED;
    return atomic_compare_exchange_strong(&op->claim, &claim, CLAIMED_TO_RUN) ||
           claim == CLAIMED_TO_RUN;
}

struct operation *eddy_operation_successor(struct operation *op)
{
    struct task *next = atomic_load(&op->task.successor);
    return next ? operation_of_task(&next->link) : NULL;
}

static void run_operation(struct task *task)
{
    struct operation *op = operation_of_task(&task->link);
    op->error = eddy_operation_claim(op) ? op->kind->run(op) : -ECANCELED;
}

/* Order. */

static void unsettle(struct path_queue *queue)
{
    if (queue && list_is_empty(&queue->unsettled))
        list_append(&queue->files->unsettled, &queue->unsettled);
}

static void mark_ended(struct operation *op)
{
    op->stage = STAGE_ENDED;
    unsettle(op->turns[0].queue);
}

static void make_due(struct files *files, struct operation *op)
{
    op->stage = STAGE_ENDED;
    for (struct turn *turn = op->turns; turn < op->turns + 2 && turn->queue; turn++) {
        list_remove(&turn->link);
        unsettle(turn->queue);
    }
    if (list_is_empty(&files->due))
        eddy_notify(files->loop);
    list_append(&files->due, &op->task.link);
}

static bool has_two_paths(const struct operation *op)
{
    return op->turns[1].queue;
}

static bool may_start(const struct operation *op, const struct turn *turn)
{
    const struct path_queue *queue = turn->queue;
    if (queue->waiting.next != &turn->link)
        return false;
    if (list_is_empty(&queue->started))
        return true;
    const struct operation *last = operation_of_turn(queue->started.previous);
    return !has_two_paths(op) && !has_two_paths(last) &&
           (op->traits & SHARES) == (last->traits & SHARES);
}

static void submit(struct files *files, struct operation *op)
{
    int error = eddy_pool_submit(files->loop, &files->pool, &op->task);
    if (!error)
        return;
    op->stage = STAGE_ENDED;
    if (op->traits & MUST_RUN)
        run_operation(&op->task);
    else
        op->error = operation_fail(op, error, "no thread can be started");
}

static void start(struct files *files, struct operation *op)
{
    struct path_queue *queue = op->turns[0].queue;
    struct operation *previous = list_is_empty(&queue->started) || op->traits & SHARES
                                     ? NULL
                                     : operation_of_turn(queue->started.previous);
    for (struct turn *turn = op->turns; turn < op->turns + 2 && turn->queue; turn++) {
        list_remove(&turn->link);
        list_append(&turn->queue->started, &turn->link);
    }
    op->stage = STAGE_IN_POOL;
    if (previous) {
        op->is_chained = previous->is_chained = true;
        eddy_pool_submit_after(&files->pool, &op->task, &previous->task);
    } else if (op->kind->attempt && (op->error = op->kind->attempt(op)) != -EAGAIN) {
        op->stage = STAGE_ENDED;
    } else {
        submit(files, op);
    }
}

static void settle_queue(struct files *files, struct path_queue *queue)
{
    for (;;) {
        while (!list_is_empty(&queue->started) &&
               operation_of_turn(queue->started.next)->stage == STAGE_ENDED)
            make_due(files, operation_of_turn(queue->started.next));
        if (list_is_empty(&queue->waiting))
            return;
        struct operation *op = operation_of_turn(queue->waiting.next);
        if (!may_start(op, &op->turns[0]) || (has_two_paths(op) && !may_start(op, &op->turns[1])))
            return;
        start(files, op);
    }
}

static void settle(struct files *files)
{
    while (!list_is_empty(&files->unsettled))
        settle_queue(files, OWNER_OF(list_shift(&files->unsettled), struct path_queue, unsettled));
}

static void collect(struct files *files)
{
    list_link finished;
    list_init(&finished);
    eddy_pool_collect(&files->pool, &finished);
    while (!list_is_empty(&finished))
        mark_ended(operation_of_task(list_shift(&finished)));
    settle(files);
}

/* Cancelling. Its callers settle the queues. */

static bool cancel(struct files *files, struct operation *op)
{
    if (op->stage == STAGE_ENDED || op->traits & MUST_RUN)
        return false;
    atomic_store(&op->stop_requested, true);
    unsigned char claim = UNCLAIMED;
    if (!atomic_compare_exchange_strong(&op->claim, &claim, CLAIMED_TO_CANCEL))
        return false;
    if (op->stage == STAGE_WAITING ||
        (!op->is_chained && eddy_pool_withdraw(&files->pool, &op->task))) {
        op->error = -ECANCELED;
        make_due(files, op);
    }
    return true;
}

static void cancel_if_forked(struct files *files)
{
    if (!eddy_pool_reset_if_forked(&files->pool))
        return;
    LIST_FOR_EACH (link, &files->operations) {
        struct operation *op = OWNER_OF(link, struct operation, in_loop);
        if (op->stage != STAGE_ENDED) {
            /* A thread may have been half way through resizing it. */
            op->output = NULL;
            op->error = operation_fail(op, -ECANCELED, "the process has forked");
            op->orphaned = true;
        }
        if (!list_is_empty(&op->turns[0].link))
            make_due(files, op);
    }
    settle(files);
}

static void notice_fork(struct files *files)
{
    if (eddy_loop_is_inherited(files->loop))
        cancel_if_forked(files);
}

/* Callbacks. */

static void describe_failure(const struct operation *op, char message[MESSAGE_SIZE])
{
    snprintf(message, MESSAGE_SIZE, "can't %s %.*s%s%.*s: %s", op->kind->verb, SHOWN_PATH,
             *op->path ? op->path : "an empty path", op->other_path ? " to " : "", SHOWN_PATH,
             op->other_path ? op->other_path : "", op->reason ? op->reason : strerror(-op->error));
}

static void note_unheard(struct files *files, const struct operation *op, const char *message)
{
    if (files->unheard_error || op->traits & (ONLY_READS | MAY_GO_UNHEARD) ||
        op->error == -ECANCELED)
        return;
    files->unheard_error = op->error;
    snprintf(files->unheard_message, MESSAGE_SIZE, "%s", message);
}

static void complete(struct files *files, struct operation *op)
{
    hash_remove(&files->by_id, &op->by_id);
    list_remove(&op->in_loop);
    eddy_count_pending(files->loop, EDDY_PENDING_JOB, -1);

    char message[MESSAGE_SIZE];
    eddy_file_result result = {.message = "", .path = op->path, .size = op->moved};
    if (op->kind->conclude)
        op->kind->conclude(op, &result);
    result.error = op->error;
    if (op->error) {
        describe_failure(op, message);
        result.message = message;
    }
    if (op->done) {
        bool timed = eddy_handler_begin(files->loop, "file callback", "operation", id_of(op),
                                        (eddy_any_fn)op->done);
        op->done(files->loop, &result, op->arg);
        if (timed)
            eddy_handler_end(files->loop);
    } else if (op->error) {
        note_unheard(files, op, message);
    }
    eddy_path_queue_put(op->turns[0].queue);
    eddy_path_queue_put(op->turns[1].queue);
    eddy_free(op->output);
    eddy_free(op);
}

static void complete_due(struct files *files)
{
    list_link due;
    list_move(&due, &files->due);
    while (!list_is_empty(&due))
        complete(files, operation_of_task(list_shift(&due)));
}

/* The layer. */

static void notified(eddy_loop *loop, void *state)
{
    (void)loop;
    struct files *files = state;
    if (!files->loop)
        return;
    notice_fork(files);
    /* Whatever this makes due is about to be called, so it needs no tick of its own. */
    list_link placeholder;
    list_append(&files->due, &placeholder);
    collect(files);
    list_remove(&placeholder);
    complete_due(files);
}

static void restarted(eddy_loop *loop, void *state, bool forked)
{
    struct files *files = state;
    if (!forked || !files->loop)
        return;
    cancel_if_forked(files);
    if (!list_is_empty(&files->due))
        eddy_notify(loop);
}

static void dump(eddy_loop *loop, void *state, FILE *out)
{
    (void)loop;
    struct files *files = state;
    if (!files->loop)
        return;
    LIST_FOR_EACH (link, &files->holders) {
        struct path_holder *holder = OWNER_OF(link, struct path_holder, link);
        holder->dump(holder, out);
    }
    LIST_FOR_EACH (link, &files->operations) {
        const struct operation *op = OWNER_OF(link, struct operation, in_loop);
        char done[256];
        fprintf(out, "file operation %" PRIu64 ": %s %s%s%s, then %s\n", id_of(op), op->kind->verb,
                op->path, op->other_path ? " to " : "", op->other_path ? op->other_path : "",
                op->done ? eddy_function_name((eddy_any_fn)op->done, done, sizeof done)
                         : "nothing");
    }
}

static void finish_all(struct files *files)
{
    while (!list_is_empty(&files->operations)) {
        if (list_is_empty(&files->due))
            eddy_pool_wait(&files->pool);
        collect(files);
        complete_due(files);
    }
}

static void shut_down(eddy_loop *loop, void *state)
{
    (void)loop;
    struct files *files = state;
    if (!files->loop)
        return;
    notice_fork(files);
    LIST_FOR_EACH (link, &files->operations) {
        struct operation *op = OWNER_OF(link, struct operation, in_loop);
        /* One that moves a file's position decides where later writes go. */
        if (op->traits & ONLY_READS && op->traits & SHARES)
            cancel(files, op);
    }
    settle(files);
    finish_all(files);
}

static void close_phase(eddy_loop *loop, void *state)
{
    struct files *files = state;
    if (files->loop && eddy_loop_is_closing(loop))
        finish_all(files);
}

/* Files are closed this late because other layers' last handlers may close their own. */
static void release(eddy_loop *loop, void *state)
{
    struct files *files = state;
    if (!files->loop)
        return;
    while (!list_is_empty(&files->holders)) {
        struct path_holder *holder =
            OWNER_OF(list_shift(&files->holders), struct path_holder, link);
        holder->shut_down(holder);
    }
    finish_all(files);
    eddy_pool_stop(&files->pool, &files->due);
    hash_remove(&files->by_id, &files->no_id);
    hash_remove(&files->queues, &files->no_queue);
    if (files->unheard_error)
        eddy_report_loss(loop, eddy_fail(-files->unheard_error, "%s", files->unheard_message));
    files->loop = NULL;
}

static const eddy_layer file_layer = {
    .size = sizeof file_layer,
    .state_size = sizeof(struct files),
    .notified = notified,
    .close = close_phase,
    .restarted = restarted,
    .dump = dump,
    .shutdown = shut_down,
    .release = release,
};

static int set_up(eddy_loop *loop, struct files *files)
{
    if (hash_add(&files->by_id, &files->no_id, 0))
        return -ENOMEM;
    if (hash_add(&files->queues, &files->no_queue, 0)) {
        hash_remove(&files->by_id, &files->no_id);
        return -ENOMEM;
    }
    files->loop = loop;
    files->pool.limit = eddy_pool_default_limit();
    list_init(&files->operations);
    list_init(&files->holders);
    list_init(&files->unsettled);
    list_init(&files->due);
    return 0;
}

static int admit(eddy_loop *loop, const char *verb, const char *path)
{
    if (eddy_loop_is_closing(loop))
        return eddy_fail(ECANCELED, "can't %s %s: the loop is being freed", verb, path);
    /* A new thread would ring the parent's loop, and race with the child's taking it over. */
    return eddy_loop_is_inherited(loop) ? eddy_loop_after_fork(loop) : 0;
}

/* Queues. */

/* It is never 0, which is the permanent entry's. */
static uint64_t hash_of(const struct files *files, const char *path, size_t length)
{
    return hash_bytes((uintptr_t)files, path, length) | UINT64_C(1) << 63;
}

static void publish(struct path_queue *queue, uint64_t hash)
{
    hash_add(&queue->files->queues, &queue->by_path, hash);
    queue->is_published = true;
}

static struct path_queue *new_queue(struct files *files, const char *path, const char *suffix)
{
    size_t length = strlen(path), suffix_size = strlen(suffix) + 1;
    struct path_queue *queue = eddy_resize(NULL, 1, sizeof *queue + length + suffix_size);
    if (!queue)
        return NULL;
    *queue = (struct path_queue){.files = files, .references = 1};
    list_init(&queue->waiting);
    list_init(&queue->started);
    list_init(&queue->unsettled);
    memcpy(stpcpy(queue->path, path), suffix, suffix_size);
    return queue;
}

struct path_queue *eddy_path_queue_get(eddy_loop *loop, const char *verb, const char *path,
                                       const char *suffix)
{
    if (!loop || !path) {
        if (loop)
            eddy_fail(EINVAL, "can't %s a path that is NULL", verb);
        else
            eddy_fail_null("loop");
        return NULL;
    }
    struct files *files = admit(loop, verb, path) ? NULL : eddy_layer_state(loop, &file_layer);
    if (!files || (!files->loop && set_up(loop, files)))
        return NULL;
    if (suffix)
        return new_queue(files, path, suffix);
    uint64_t hash = hash_of(files, path, strlen(path));
    HASH_FOR_EACH (link, &files->queues, hash) {
        struct path_queue *queue = OWNER_OF(link, struct path_queue, by_path);
        if (strcmp(queue->path, path) == 0) {
            queue->references++;
            return queue;
        }
    }
    struct path_queue *queue = new_queue(files, path, "");
    if (queue)
        publish(queue, hash);
    return queue;
}

void eddy_path_queue_put(struct path_queue *queue)
{
    if (!queue || --queue->references)
        return;
    if (queue->is_published)
        hash_remove(&queue->files->queues, &queue->by_path);
    eddy_free(queue);
}

const char *eddy_path_queue_path(const struct path_queue *queue)
{
    return queue->path;
}

eddy_loop *eddy_path_queue_loop(const struct path_queue *queue)
{
    return queue->files->loop;
}

void eddy_path_queue_publish(struct path_queue *queue, const char *path)
{
    size_t length = strlen(path);
    memcpy(queue->path, path, length + 1);
    publish(queue, hash_of(queue->files, path, length));
}

void eddy_path_queue_hold(struct path_queue *queue, struct path_holder *holder)
{
    holder->queue = queue;
    list_append(&queue->files->holders, &holder->link);
}

int eddy_path_queue_admit(struct path_queue *queue, const char *verb)
{
    return admit(queue->files->loop, verb, queue->path);
}

static void cancel_on(struct files *files, list_link *turns, const void *object)
{
    for (list_link *link = turns->next, *next; link != turns; link = next) {
        next = link->next;
        if (operation_of_turn(link)->object == object)
            cancel(files, operation_of_turn(link));
    }
}

void eddy_path_queue_cancel(struct path_queue *queue, const void *object)
{
    notice_fork(queue->files);
    cancel_on(queue->files, &queue->started, object);
    cancel_on(queue->files, &queue->waiting, object);
    settle(queue->files);
}

/* Operations. */

struct operation *eddy_operation_new(const struct operation_kind *kind, size_t room,
                                     eddy_file_fn done, void *arg)
{
    struct operation *op;
    op = eddy_resize(NULL, 1, room < SIZE_MAX - sizeof *op ? sizeof *op + room : SIZE_MAX / 2);
    if (op)
        *op = (struct operation){
            .task.run = run_operation,
            .kind = kind,
            .traits = kind->traits,
            .done = done,
            .arg = arg,
        };
    return op;
}

struct operation *eddy_operation_with_text(const struct operation_kind *kind, const char *text,
                                           eddy_file_fn done, void *arg)
{
    size_t size = strlen(text) + 1;
    struct operation *op = eddy_operation_new(kind, size, done, arg);
    if (op)
        op->data = memcpy(op->room, text, size);
    return op;
}

int eddy_operation_check_flags(const struct operation_kind *kind, unsigned flags)
{
    if (flags & ~kind->flags)
        return eddy_fail(EINVAL, "can't %s a path with the flags %#x", kind->verb,
                         flags & ~kind->flags);
    return 0;
}

static void take_turn(struct operation *op, struct turn *turn, struct path_queue *queue)
{
    *turn = (struct turn){.queue = queue, .op = op};
    list_init(&turn->link);
    if (!queue)
        return;
    queue->references++;
    list_append(&queue->waiting, &turn->link);
}

static eddy_file_op enqueue(struct operation *op, struct path_queue *queue,
                            struct path_queue *other)
{
    struct files *files = queue->files;
    notice_fork(files);
    eddy_file_op id = ++files->last_id;
    hash_add(&files->by_id, &op->by_id, id);
    list_append(&files->operations, &op->in_loop);
    eddy_count_pending(files->loop, EDDY_PENDING_JOB, 1);
    op->path = queue->path;
    op->other_path = other ? other->path : NULL;
    take_turn(op, &op->turns[0], queue);
    take_turn(op, &op->turns[1], other == queue ? NULL : other);
    if (eddy_loop_is_closing(files->loop))
        eddy_request_phases(files->loop, EDDY_PHASE_CLOSE);
    unsettle(queue);
    settle(files);
    return id;
}

eddy_file_op eddy_operation_start_on(struct operation *op, struct path_queue *queue)
{
    return enqueue(op, queue, NULL);
}

static eddy_file_op start_on_paths(eddy_loop *loop, struct operation *op,
                                   const char *const paths[2], size_t count, unsigned flags)
{
    struct path_queue *queues[2] = {NULL, NULL};
    bool ready = op && !eddy_operation_check_flags(op->kind, flags);
    for (size_t i = 0; ready && i < count; i++)
        ready = (queues[i] = eddy_path_queue_get(loop, op->kind->verb, paths[i], NULL)) != NULL;
    eddy_file_op id = 0;
    if (ready) {
        op->flags = flags;
        id = enqueue(op, queues[0], queues[1]);
    } else {
        eddy_free(op);
    }
    eddy_path_queue_put(queues[0]);
    eddy_path_queue_put(queues[1]);
    return id;
}

eddy_file_op eddy_operation_start(eddy_loop *loop, struct operation *op, const char *path,
                                  unsigned flags)
{
    return start_on_paths(loop, op, (const char *[2]){path}, 1, flags);
}

eddy_file_op eddy_operation_start_between(eddy_loop *loop, struct operation *op, const char *from,
                                          const char *to, unsigned flags)
{
    return start_on_paths(loop, op, (const char *[2]){from, to}, 2, flags);
}

bool eddy_cancel_file_op(eddy_loop *loop, eddy_file_op op)
{
    struct files *files = loop && op ? eddy_layer_state(loop, &file_layer) : NULL;
    hash_link *link = files ? hash_first(&files->by_id, op) : NULL;
    if (!link)
        return false;
    notice_fork(files);
    bool cancelled = cancel(files, OWNER_OF(link, struct operation, by_id));
    settle(files);
    return cancelled;
}
