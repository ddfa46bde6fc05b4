/*
 * The transport for regular files and disks.
 *
 * What is cached is read on the spot. Other reads, and writes, are operations on the threads for
 * files. They use the descriptor's own position, and keep their order across the streams on a file.
 */
#include "descriptor.h"

#include "fs/cache.h"
#include "fs/disk.h"
#include "fs/operation.h"

#include <inttypes.h>
#include <pthread.h>
#include <time.h>
#include <unistd.h>

enum {
    /* How much a thread reads at once, and how much may wait for it to be written. */
    READ_SIZE = 256 * 1024,
    LARGEST_WRITE = 256 * 1024,
    MOST_QUEUED = 1024 * 1024,
    MOST_OPERATIONS = 256,
};

struct file {
    struct descriptor descriptor;
    /* NULL once the stream has gone. This lasts until its operations have called back. */
    eddy_stream *stream;
    struct path_queue *queue;
    enum cache_access cache;
    /* Whether reading leaves the bytes in the file, which isn't so for some in /proc. */
    bool can_reread;
    bool wants_input;
    /* Bytes that have been given to the threads, and those that are known to be written. */
    uint64_t taken, written;
    /* Operations that have yet to call back, the newest of them, and the read among them. */
    size_t operations;
    struct operation *last, *read;
    /* The first failure to write. Nothing is written after it, so the file has no gap. */
    atomic_int error;
};

/* An operation's room. */
struct transfer {
    atomic_bool has_run;
    /* The loop has waited for it, and has dealt with its result. */
    bool is_settled;
    char bytes[];
};

static struct file *file_of(const eddy_stream *stream)
{
    return stream->transport.context;
}

static struct transfer *transfer_of(struct operation *op)
{
    return (void *)op->room;
}

static void nap(void)
{
    nanosleep(&(struct timespec){.tv_nsec = EDDY_US(50)}, NULL);
}

/* A program may exit without freeing its loop, and what its last tick sent must not be lost. */

static atomic_uint_least64_t writes_started, writes_ended;

static void forget_writes(void)
{
    writes_started = writes_ended = 0;
}

static void watch_forks(void)
{
    pthread_atfork(NULL, NULL, forget_writes);
}

static __attribute__((destructor)) void finish_writes(void)
{
    for (uint64_t started = writes_started; writes_ended < started;)
        nap();
}

/* Operations. */

static struct operation *new_operation(struct file *file, const struct operation_kind *kind,
                                       size_t size, eddy_file_fn done)
{
    struct operation *op = eddy_operation_new(kind, sizeof(struct transfer) + size, done, NULL);
    if (!op)
        return NULL;
    op->arg = op;
    op->object = file;
    op->size = size;
    op->data = transfer_of(op)->bytes;
    atomic_init(&transfer_of(op)->has_run, false);
    transfer_of(op)->is_settled = false;
    return op;
}

static void start(struct file *file, struct operation *op)
{
    file->operations++;
    file->last = op;
    eddy_operation_start_on(op, file->queue);
}

static void free_if_unused(struct file *file)
{
    if (file->stream || file->operations)
        return;
    eddy_path_queue_put(file->queue);
    eddy_free(file);
}

/* Returns the stream, unless it has gone, and then perhaps the file has too. */
static eddy_stream *retire(struct file *file, const struct operation *op)
{
    eddy_stream *stream = file->stream;
    file->operations--;
    if (file->last == op)
        file->last = NULL;
    if (stream && stream_is_closing(stream))
        eddy_stream_make_due(stream);
    free_if_unused(file);
    return stream;
}

/* Reading. */

static int run_read(struct operation *op)
{
    const struct file *file = op->object;
    ssize_t got = eddy_disk_read(file->descriptor.fd, op->data, (size_t)op->size, EDDY_FILE_NEXT);
    op->moved = got > 0 ? (uint64_t)got : 0;
    transfer_of(op)->has_run = true;
    return got < 0 ? (int)got : 0;
}

/* Bytes that nobody wants now are left to whoever shares the descriptor, unless a write followed.
 */
static bool give_back(struct file *file, struct operation *op)
{
    return file->can_reread && (!file->last || file->last == op) &&
           lseek(file->descriptor.fd, -(off_t)op->moved, SEEK_CUR) >= 0;
}

static int update_reader(struct file *file);

static void on_read(eddy_loop *loop, const eddy_file_result *result, void *arg)
{
    struct operation *op = arg;
    struct file *file = op->object;
    file->read = NULL;
    eddy_stream *stream = retire(file, op);
    if (!stream)
        return;
    int error = update_reader(file);
    if (error)
        eddy_stream_break(stream, error);
    bool is_wanted = file->wants_input && !eddy_loop_is_closing(loop);
    if (op->orphaned || transfer_of(op)->is_settled || (!is_wanted && give_back(file, op)) ||
        eddy_loop_is_closing(loop))
        return;
    if (result->size)
        eddy_stream_received(stream, op->data, (size_t)result->size);
    else
        descriptor_report_no_input(stream, result->error);
}

static bool stream_readable(eddy_loop *loop, int fd, void *arg)
{
    static const struct operation_kind kind = {"read", ONLY_READS | MUST_RUN, .run = run_read};
    (void)loop;
    eddy_stream *stream = arg;
    struct file *file = file_of(stream);
    if (!descriptor_may_read(stream, &file->descriptor))
        return true;
    if (!file->operations) {
        struct chunk *chunk = descriptor_read_buffer(stream);
        if (!chunk)
            return true;
        ssize_t result =
            eddy_cache_look_and_read(fd, chunk->data, chunk->room, EDDY_FILE_NEXT, &file->cache);
        descriptor_report_read(stream, chunk, result);
        if (result != -EAGAIN)
            return true;
    }
    if (!(file->read = new_operation(file, &kind, READ_SIZE, on_read))) {
        eddy_stream_break(stream, -ENOMEM);
        return true;
    }
    start(file, file->read);
    update_reader(file);
    return true;
}

/* A file is always ready, so its reader runs in every tick. */
static int update_reader(struct file *file)
{
    return eddy_descriptor_set_reading(file->stream, &file->descriptor,
                                       file->wants_input && !file->read, stream_readable);
}

static int set_reading(eddy_stream *stream, bool reading)
{
    file_of(stream)->wants_input = reading;
    return update_reader(file_of(stream));
}

/* Writing. */

static uint64_t queued(const eddy_stream *stream)
{
    return file_of(stream)->taken - file_of(stream)->written;
}

static int run_write(struct operation *op)
{
    struct file *file = op->object;
    if (!file->error)
        file->error =
            eddy_disk_write_all(file->descriptor.fd, op->data, (size_t)op->size, EDDY_FILE_NEXT);
    int error = file->error;
    transfer_of(op)->has_run = true;
    writes_ended++;
    return error;
}

static void report_failure(eddy_stream *stream, int error)
{
    eddy_stream_lose_output(stream,
                            eddy_fail_system(-error, "can't write to fd %d", stream_fd(stream)));
}

static void on_written(eddy_loop *loop, const eddy_file_result *result, void *arg)
{
    (void)loop;
    struct operation *op = arg;
    struct file *file = op->object;
    eddy_stream *stream = retire(file, op);
    if (!stream)
        return;
    if (result->error && !op->orphaned) {
        report_failure(stream, result->error);
        return;
    }
    if (op->offset + op->size > file->written)
        file->written = op->offset + op->size;
    if (stream_is_closing(stream))
        return;
    stream_touch(stream, true);
    if (queued(stream))
        eddy_output_resume(stream);
    else if (stream->output_state == OUTPUT_ENDING)
        eddy_stream_close(stream);
    else
        eddy_stream_has_room(stream);
}

/* Blocks until the threads are done with the descriptor. Returns the failure of a write, if any. */
static int wait_for_operations(struct file *file, eddy_loop *loop)
{
    struct operation *last = file->last, *read = file->read;
    if (last && (last->orphaned || eddy_loop_is_inherited(loop)))
        return 0;
    while (last && !transfer_of(last)->has_run)
        nap();
    if (read && !read->orphaned && !transfer_of(read)->is_settled)
        transfer_of(read)->is_settled = give_back(file, read);
    int error = file->error;
    if (!error)
        file->written = file->taken;
    return error;
}

static ssize_t write_now(eddy_stream *stream, const struct iovec *pieces, size_t count)
{
    struct file *file = file_of(stream);
    ssize_t result = wait_for_operations(file, stream->group->loop);
    int fd = file->descriptor.fd;
    if (!result)
        result = eddy_disk_write(fd, pieces, (int)count, EDDY_FILE_NEXT);
    /* No event would follow a short write, so it is finished here. */
    size_t end = 0;
    for (const struct iovec *piece = pieces; result >= 0 && piece < pieces + count; piece++) {
        end += piece->iov_len;
        if (end <= (size_t)result)
            continue;
        size_t rest = end - (size_t)result;
        int error = eddy_disk_write_all(fd, (char *)piece->iov_base + piece->iov_len - rest, rest,
                                        EDDY_FILE_NEXT);
        result = error ? error : (ssize_t)end;
    }
    if (result < 0)
        report_failure(stream, (int)result);
    return result;
}

static ssize_t send_pieces(eddy_stream *stream, const struct iovec *pieces, size_t count,
                           enum send_sequel sequel)
{
    static const struct operation_kind kind = {"write", MUST_RUN, .run = run_write};
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    (void)sequel;
    struct file *file = file_of(stream);
    size_t size = 0;
    for (size_t i = 0; i < count; i++)
        size += pieces[i].iov_len;
    struct operation *op = NULL;
    if (file->cache != CACHE_IS_THE_FILE && !eddy_loop_is_closing(stream->group->loop)) {
        if (queued(stream) >= MOST_QUEUED ||
            (queued(stream) && file->operations >= MOST_OPERATIONS))
            return -EAGAIN;
        op = new_operation(file, &kind, size, on_written);
    }
    if (!op)
        return write_now(stream, pieces, count);
    char *at = op->data;
    for (size_t i = 0; i < count; at += pieces[i++].iov_len)
        memcpy(at, pieces[i].iov_base, pieces[i].iov_len);
    pthread_once(&once, watch_forks);
    op->offset = file->taken;
    file->taken += size;
    start(file, op);
    writes_started++;
    return (ssize_t)size;
}

/* Every write that ends offers room, whether or not that was asked for. */
static int await_room(eddy_stream *stream, bool waiting)
{
    (void)stream, (void)waiting;
    return 0;
}

/* Closing. */

static int end_output(eddy_stream *stream)
{
    /* Below a filter the closing can't be put off, so it mustn't begin yet. */
    return stream->is_below && queued(stream) ? END_LATER : END_BY_CLOSING;
}

static bool is_busy(const eddy_stream *stream)
{
    return file_of(stream)->operations;
}

/* Only where the closing can't be put off does the loop wait. */
static bool flush(eddy_stream *stream)
{
    if (stream_can_delay_close(stream))
        return false;
    bool was_full = queued(stream);
    int error = wait_for_operations(file_of(stream), stream->group->loop);
    if (error)
        report_failure(stream, error);
    return was_full && !queued(stream);
}

static void close_file(eddy_stream *stream, bool is_cut)
{
    (void)is_cut;
    struct file *file = file_of(stream);
    wait_for_operations(file, stream->group->loop);
    eddy_descriptor_close(stream, &file->descriptor);
    file->stream = NULL;
    free_if_unused(file);
}

/* The rest. */

/* FIONREAD would do, but its answer is an int. */
static uint64_t bytes_left(int fd)
{
    struct stat status;
    off_t at = lseek(fd, 0, SEEK_CUR);
    return at >= 0 && fstat(fd, &status) == 0 && status.st_size > at
               ? (uint64_t)(status.st_size - at)
               : 0;
}

static uint64_t ask(const eddy_stream *stream, enum question question)
{
    const struct file *file = file_of(stream);
    switch (question) {
    case ASK_POLL:
        return file->read || bytes_left(file->descriptor.fd) ? EDDY_STREAM_HAS_INPUT
                                                             : EDDY_STREAM_PEER_ENDED;
    case ASK_ARRIVED:
        return bytes_left(file->descriptor.fd);
    case ASK_IN_FLIGHT:
        return queued(stream);
    default:
        return 0;
    }
}

static int fd_of(const eddy_stream *stream)
{
    return file_of(stream)->descriptor.fd;
}

static struct descriptor *descriptor_of(eddy_stream *stream)
{
    struct file *file = file_of(stream);
    bool can_give_back = file->can_reread && file->last == file->read && !stream->output;
    return !file->read || can_give_back ? &file->descriptor : NULL;
}

static void update(eddy_stream *stream)
{
    eddy_descriptor_update(stream, &file_of(stream)->descriptor);
}

static void moved(eddy_stream *stream)
{
    file_of(stream)->stream = stream;
}

eddy_stream *eddy_file_stream(struct stream_group *group, struct descriptor descriptor,
                              const struct stat *status)
{
    static const struct transport_ops file_transport = {
        .set_reading = set_reading,
        .send = send_pieces,
        .await_room = await_room,
        .end_output = end_output,
        .ask = ask,
        .close = close_file,
        .fd = fd_of,
        .descriptor = descriptor_of,
        .queued = queued,
        .flush = flush,
        .is_busy = is_busy,
        .update = update,
        .moved = moved,
        .largest_send = LARGEST_WRITE,
    };
    char name[64];
    snprintf(name, sizeof name, "inode %" PRIu64 " of device %" PRIu64, (uint64_t)status->st_ino,
             (uint64_t)status->st_dev);
    struct file *file = eddy_alloc(sizeof *file);
    if (!file)
        return NULL;
    file->descriptor = descriptor;
    file->cache = eddy_cache_access_of(descriptor.fd);
    file->can_reread = status->st_size > 0 || S_ISBLK(status->st_mode);
    file->queue = eddy_path_queue_get(group->loop, "use", name, NULL);
    if (file->queue)
        file->stream = eddy_stream_new(group, &file_transport, (union transport){.context = file});
    eddy_stream *stream = file->stream;
    free_if_unused(file);
    return stream;
}
