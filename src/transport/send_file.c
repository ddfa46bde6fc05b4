/*
 * Putting part of a file into a stream's queue. It leaves a window at a time, and a window that
 * isn't in memory is first loaded by a thread, so that sending it never waits for the disk.
 */
#include "base/descriptor.h"
#include "base/spin.h"
#include "fs/cache.h"
#include "fs/disk.h"
#include "fs/operation.h"
#include "stream/stream.h"

#include <sys/stat.h>

enum {
    /* Up to here, a copy costs less than the calls that hold a file open and keep SIGPIPE off. */
    SHORT_FILE = 16 * 1024,
    WINDOW = 2 * 1024 * 1024,
    LOAD_BUFFER = 128 * 1024,
};

/* How long bytes that were found in memory are trusted to stay there. */
#define TRUST_TIME EDDY_SEC(1)

struct sent_file {
    struct file_part part;
    /* The file was in memory up to `ready_end` at the time `ready_at`. */
    uint64_t ready_end;
    eddy_ns ready_at;
    enum cache_access cache;
    int error;
    /* While a thread loads the next window: its operation, and the queue that waits for it. */
    struct operation *load;
    struct output *output;
};

_Static_assert(sizeof(struct sent_file) <= CHUNK_MIN, "it lives in the smallest chunk");

static ssize_t read_part(struct file_part *part, char *buffer, size_t size)
{
    return eddy_disk_read(part->fd, buffer, size, part->offset);
}

static int *fd_of_load(struct operation *op)
{
    return (void *)op->room;
}

/* Reading is the one way that works everywhere, and that returns only once the bytes have come. */
static int run_load(struct operation *op)
{
    char buffer[LOAD_BUFFER];
    while (op->moved < op->size && !operation_should_stop(op)) {
        uint64_t left = op->size - op->moved;
        ssize_t got = eddy_disk_read(*fd_of_load(op), buffer,
                                     left < sizeof buffer ? (size_t)left : sizeof buffer,
                                     op->offset + op->moved);
        if (got <= 0)
            return (int)got;
        op->moved += (uint64_t)got;
    }
    return 0;
}

static void on_loaded(eddy_loop *loop, const eddy_file_result *result, void *arg)
{
    (void)loop;
    struct operation *op = arg;
    struct sent_file *file = op->object;
    if (!file) {
        close(*fd_of_load(op));
        return;
    }
    file->load = NULL;
    file->part.is_loading = false;
    file->ready_end = op->offset + op->size;
    file->ready_at = real_now();
    /* If it never ran, the send does the reading. */
    file->error = op->reason || result->error == -ECANCELED ? 0 : result->error;
    eddy_stream *stream = file->output->stream;
    if (stream)
        eddy_output_resume(stream);
}

/* Returns false if there is no memory for it. */
static bool start_loading(struct sent_file *file, eddy_stream *stream, size_t size)
{
    static const struct operation_kind kind = {"load", ONLY_READS | SHARES, .run = run_load};
    struct path_queue *queue =
        eddy_path_queue_get(stream->group->loop, kind.verb, "a file to send", "");
    struct operation *op = queue ? eddy_operation_new(&kind, sizeof(int), on_loaded, NULL) : NULL;
    if (op) {
        op->arg = file->load = op;
        op->object = file;
        op->offset = file->part.offset;
        op->size = size;
        *fd_of_load(op) = file->part.fd;
        file->part.is_loading = true;
        file->output = stream->output;
        eddy_operation_start_on(op, queue);
    }
    eddy_path_queue_put(queue);
    return op;
}

static int prepare_part(struct file_part *part, eddy_stream *stream, size_t *size)
{
    struct sent_file *file = OWNER_OF(part, struct sent_file, part);
    if (file->error || eddy_loop_is_closing(stream->group->loop))
        return file->error;
    if (file->load)
        return -EINPROGRESS;
    eddy_ns now = real_now();
    if (part->offset >= file->ready_end || now - file->ready_at > TRUST_TIME) {
        size_t window = *size < WINDOW ? *size : WINDOW;
        if (!eddy_cache_holds(part->fd, part->offset, window, &file->cache) &&
            start_loading(file, stream, window))
            return -EINPROGRESS;
        file->ready_end = part->offset + window;
        file->ready_at = now;
    }
    if (*size > file->ready_end - part->offset)
        *size = (size_t)(file->ready_end - part->offset);
    return 0;
}

static void close_part(void *part)
{
    struct sent_file *file = OWNER_OF(part, struct sent_file, part);
    /* A thread may be reading the descriptor, so the operation closes it. */
    if (file->load)
        file->load->object = NULL;
    else
        close(file->part.fd);
}

static int check_file(int fd, uint64_t offset, uint64_t length)
{
    struct stat status;
    int mode = fcntl(fd, F_GETFL);
    if (mode < 0 || fstat(fd, &status) < 0)
        return eddy_fail_system(errno, "can't send fd %d", fd);
    if ((mode & O_ACCMODE) == O_WRONLY)
        return eddy_fail(EBADF, "can't send fd %d: it isn't open for reading", fd);
    if (!S_ISREG(status.st_mode))
        return eddy_fail(EINVAL, "can't send fd %d: it isn't a regular file", fd);
    if (offset > INT64_MAX || length > INT64_MAX - offset)
        return eddy_fail(EINVAL, "can't send fd %d: the range is past any file's end", fd);
    return 0;
}

int eddy_stream_send_file(eddy_stream *stream, int fd, uint64_t offset, uint64_t length)
{
    int error = eddy_output_check(stream);
    if (!error && length > INT64_MAX - eddy_stream_queued(stream))
        error = eddy_fail(EINVAL, "can't send fd %d: the queue would be longer than any file", fd);
    if (error || (error = check_file(fd, offset, length)))
        return error;
    const struct output *output = stream->output;
    enum cache_access cache = CACHE_BY_NOWAIT;
    if (length && length <= SHORT_FILE && (!output || output->queued <= output->high_water)) {
        char *room = eddy_stream_reserve(stream, (size_t)length);
        if (!room)
            return -errno;
        /* If this falls short, the file is cold, or the send below will report why. */
        if (eddy_cache_look_and_read(fd, room, (size_t)length, offset, &cache) == (ssize_t)length)
            return eddy_stream_commit(stream, (size_t)length);
    }
    int file = fd_duplicate(fd);
    if (file < 0)
        return eddy_fail_system(errno, "can't send fd %d", fd);
    struct chunk *chunk = eddy_output_refer(stream, CHUNK_FILE, length);
    if (!chunk) {
        error = -errno;
        close(file);
        return error;
    }
    struct sent_file *sent = chunk->owner = chunk->bytes;
    *sent = (struct sent_file){
        .part = {.prepare = prepare_part, .read = read_part, .offset = offset, .fd = file},
        .cache = cache,
    };
    chunk->release = close_part;
    return eddy_output_fullness(stream);
}
