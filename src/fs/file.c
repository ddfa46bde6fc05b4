/* Open files. */
#include "cache.h"
#include "disk.h"
#include "operation.h"

#include "base/descriptor.h"

#include <eddy/layer.h>

#include <fcntl.h>
#include <unistd.h>

enum {
    /* A longer read goes to a thread even if it is cached, since copying takes time too. */
    LARGEST_READ_IN_LOOP = 256 * 1024,
    /* Neighbouring writes leave in one call, up to these. */
    MOST_JOINED_WRITES = 64,
    MOST_JOINED_BYTES = 1024 * 1024,
    SMALL_WRITE = 16 * 1024,
    ACCESS_FLAGS = EDDY_FILE_READ | EDDY_FILE_WRITE | EDDY_FILE_APPEND,
};

struct eddy_file {
    struct path_holder holder;
    eddy_loop *loop;
    /* These belong to whichever operation has its turn. */
    int fd;
    enum cache_access cache;
    /* What operations fail with while there is no descriptor. */
    int open_error;
    /* Only the opening sets it, so the loop can read it while the closing runs. */
    int opened_fd;

    /* The rest is the loop's. This is `fd`, once the opening has ended. */
    int known_fd;
    bool appends;
    /* Made at the start, so that closing can't fail. NULL once it is in use. */
    struct operation *closing;
    /* The first failure to change the file. */
    const struct operation_kind *failed_kind;
    const char *failure_reason;
    int failure;
    bool failure_was_heard;
};

static eddy_file *file_of(const struct operation *op)
{
    return op->object;
}

static uint64_t next_offset(const struct operation *op)
{
    return op->offset == EDDY_FILE_NEXT ? EDDY_FILE_NEXT : op->offset + op->moved;
}

/* Returns the descriptor, or the error that the opening has left. */
static int fd_of(struct operation *op)
{
    const eddy_file *file = file_of(op);
    return file->fd >= 0 ? file->fd : operation_opened(op, file->open_error);
}

static void conclude(struct operation *op, eddy_file_result *result)
{
    eddy_file *file = file_of(op);
    result->file = file->closing ? file : NULL;
    if (op->traits & ONLY_READS || !op->error || op->error == -ECANCELED)
        return;
    if (!file->failure) {
        file->failure = op->error;
        file->failed_kind = op->kind;
        file->failure_reason = op->reason;
    }
    file->failure_was_heard |= op->done != NULL;
    /* The closing passes it on. */
    op->traits |= MAY_GO_UNHEARD;
}

/* Closing. */

static int run_close(struct operation *op)
{
    eddy_file *file = file_of(op);
    int fd = file->fd;
    file->fd = -1;
    if (fd < 0 || fd > STDERR_FILENO)
        return fd < 0 ? 0 : eddy_disk_close(fd);
    /* Putting /dev/null in its place reports no failure, so a duplicate is closed first. */
    int copy = fd_duplicate(fd), error = copy < 0 ? 0 : eddy_disk_close(copy);
    fd_close(fd);
    return error;
}

static void conclude_close(struct operation *op, eddy_file_result *result)
{
    (void)result;
    eddy_file *file = file_of(op);
    if (op->orphaned) {
        run_close(op);
    } else if (file->failure) {
        op->kind = file->failed_kind;
        op->error = operation_fail(op, file->failure, file->failure_reason);
        if (file->failure_was_heard)
            op->traits |= MAY_GO_UNHEARD;
    }
}

/* A forked child that hasn't taken the loop over must start no thread. */
static int attempt_close(struct operation *op)
{
    return file_of(op)->fd < 0 || eddy_loop_is_inherited(file_of(op)->loop) ? run_close(op)
                                                                            : -EAGAIN;
}

static const struct operation_kind close_kind = {
    "close", MUST_RUN, .run = run_close, .attempt = attempt_close, .conclude = conclude_close};

int eddy_file_close(eddy_file *file, eddy_file_fn done, void *arg)
{
    if (!file)
        return eddy_fail_null("file");
    struct operation *op = file->closing;
    if (!op)
        return eddy_fail(EBADF, "can't close a file twice");
    file->closing = NULL;
    op->done = done;
    op->arg = arg;
    list_remove(&file->holder.link);
    eddy_operation_start_on(op, file->holder.queue);
    eddy_path_queue_put(file->holder.queue);
    return 0;
}

/* Opening. */

static void dump_file(struct path_holder *holder, FILE *out)
{
    const eddy_file *file = OWNER_OF(holder, eddy_file, holder);
    fprintf(out, "file %s", eddy_path_queue_path(holder->queue));
    if (file->known_fd >= 0)
        fprintf(out, ": fd %d", file->known_fd);
    fputc('\n', out);
}

static void shut_down_file(struct path_holder *holder)
{
    eddy_file_close(OWNER_OF(holder, eddy_file, holder), NULL, NULL);
}

/*
 * Takes over the reference to `queue`, which may be NULL. The file lives in the room of its
 * closing, which is the last operation to use it.
 */
static eddy_file *new_file(struct path_queue *queue, int fd, bool appends)
{
    struct operation *closing =
        queue ? eddy_operation_new(&close_kind, sizeof(eddy_file), NULL, NULL) : NULL;
    if (!closing) {
        eddy_path_queue_put(queue);
        return eddy_fail_to_make("file");
    }
    eddy_file *file = closing->object = closing->room;
    *file = (eddy_file){
        .holder = {.dump = dump_file, .shut_down = shut_down_file},
        .loop = eddy_path_queue_loop(queue),
        .fd = fd,
        .cache = fd < 0 ? CACHE_BY_NOWAIT : eddy_cache_access_of(fd),
        .known_fd = fd,
        .open_error = -ECANCELED,
        .appends = appends,
        .closing = closing,
    };
    eddy_path_queue_hold(queue, &file->holder);
    return file;
}

static int note_opening(struct operation *op, int fd)
{
    eddy_file *file = file_of(op);
    if (fd < 0)
        return file->open_error = operation_opened(op, fd);
    file->fd = file->opened_fd = fd;
    return 0;
}

static int system_flags(unsigned flags)
{
    int access = flags & EDDY_FILE_READ ? O_RDWR : O_WRONLY;
    return (flags & (EDDY_FILE_WRITE | EDDY_FILE_APPEND) ? access : O_RDONLY) |
           (flags & EDDY_FILE_APPEND ? O_APPEND : 0) | (flags & EDDY_FILE_CREATE ? O_CREAT : 0) |
           (flags & EDDY_FILE_NEW ? O_CREAT | O_EXCL : 0) |
           (flags & EDDY_FILE_TRUNCATE ? O_TRUNC : 0) |
           (flags & EDDY_FILE_NO_FOLLOW ? O_NOFOLLOW : 0);
}

static int run_open(struct operation *op)
{
    struct stat status;
    mode_t mode = op->flags & EDDY_FILE_PRIVATE ? 0600 : 0666;
    return note_opening(op, eddy_disk_open(op->path, system_flags(op->flags), mode, &status));
}

static int run_open_temporary(struct operation *op)
{
    return note_opening(op, eddy_disk_open_unique(op->data, 0600));
}

static void conclude_open(struct operation *op, eddy_file_result *result)
{
    eddy_file *file = file_of(op);
    /* The parent may have opened it after this process got its descriptors. */
    if (op->orphaned)
        file->fd = -1;
    file->known_fd = op->error ? -1 : file->opened_fd;
    if (op->data && !op->error)
        eddy_path_queue_publish(op->turns[0].queue, op->data);
    conclude(op, result);
    /* Nothing is lost if a file that was only to be read isn't there. */
    file->failure_was_heard |= op->error && (op->flags & ACCESS_FLAGS) == EDDY_FILE_READ;
}

static const struct operation_kind open_kind = {
    "open",
    .flags = ACCESS_FLAGS | EDDY_FILE_CREATE | EDDY_FILE_NEW | EDDY_FILE_TRUNCATE |
             EDDY_FILE_NO_FOLLOW | EDDY_FILE_PRIVATE,
    .run = run_open,
    .conclude = conclude_open,
};

static const struct operation_kind temporary_kind = {"make", .run = run_open_temporary,
                                                     .conclude = conclude_open};

/* Takes over `op` and the reference to `queue`, either of which may be NULL. */
static eddy_file *start_opening(struct operation *op, struct path_queue *queue, unsigned flags)
{
    if (!op) {
        eddy_path_queue_put(queue);
        return eddy_fail_to_make("file");
    }
    eddy_file *file = op->object = new_file(queue, -1, flags & EDDY_FILE_APPEND);
    op->flags = flags;
    if (file)
        eddy_operation_start_on(op, queue);
    else
        eddy_free(op);
    return file;
}

static int check_open_flags(unsigned flags)
{
    if (!(flags & ACCESS_FLAGS))
        return eddy_fail(EINVAL, "can't open a file without saying whether to read or write it");
    if (flags & EDDY_FILE_TRUNCATE && (flags & ACCESS_FLAGS) == EDDY_FILE_READ)
        return eddy_fail(EINVAL, "can't truncate a file that is opened only to be read");
    return eddy_operation_check_flags(&open_kind, flags);
}

eddy_file *eddy_file_open(eddy_loop *loop, const char *path, unsigned flags, eddy_file_fn done,
                          void *arg)
{
    struct path_queue *queue = eddy_path_queue_get(loop, open_kind.verb, path, NULL);
    bool valid = queue && !check_open_flags(flags);
    return start_opening(valid ? eddy_operation_new(&open_kind, 0, done, arg) : NULL, queue, flags);
}

eddy_file *eddy_file_open_temporary(eddy_loop *loop, const char *prefix, eddy_file_fn done,
                                    void *arg)
{
    struct path_queue *queue = eddy_path_queue_get(loop, "make", prefix, UNIQUE_PLACEHOLDER);
    struct operation *op =
        queue ? eddy_operation_with_text(&temporary_kind, eddy_path_queue_path(queue), done, arg)
              : NULL;
    return start_opening(op, queue, EDDY_FILE_READ | EDDY_FILE_WRITE);
}

eddy_file *eddy_file_adopt(eddy_loop *loop, int fd)
{
    char name[32];
    snprintf(name, sizeof name, "descriptor %d", fd);
    struct path_queue *queue = eddy_path_queue_get(loop, "use", name, "");
    if (!queue)
        return eddy_fail_to_make("file");
    struct stat status;
    int flags = fcntl(fd, F_GETFL);
    if (flags < 0 || fstat(fd, &status) < 0)
        eddy_fail_system(errno, "can't use %s", name);
    else if (!S_ISREG(status.st_mode))
        eddy_fail(EINVAL, "can't use %s: it isn't a regular file", name);
    else
        return new_file(queue, fd, flags & O_APPEND);
    eddy_path_queue_put(queue);
    return eddy_fail_to_make("file");
}

int eddy_file_fd(const eddy_file *file)
{
    if (!file)
        return eddy_fail_null("file");
    return file->known_fd >= 0 ? file->known_fd : eddy_fail(EBADF, "the file isn't open");
}

void eddy_file_cancel_all(eddy_file *file)
{
    if (file)
        eddy_path_queue_cancel(file->holder.queue, file);
}

/* The other operations. */

static struct operation *prepare(eddy_file *file, const struct operation_kind *kind, size_t room,
                                 eddy_file_fn done, void *arg)
{
    if (!file) {
        eddy_fail_null("file");
        return NULL;
    }
    if (!file->closing) {
        eddy_fail(EBADF, "can't %s a file that has been closed", kind->verb);
        return NULL;
    }
    if (eddy_path_queue_admit(file->holder.queue, kind->verb))
        return NULL;
    struct operation *op = eddy_operation_new(kind, room, done, arg);
    if (op)
        op->object = file;
    return op;
}

static eddy_file_op start(struct operation *op)
{
    return op ? eddy_operation_start_on(op, file_of(op)->holder.queue) : 0;
}

static struct operation *refuse(struct operation *op, const char *reason)
{
    eddy_fail(EINVAL, "can't %s %s: %s", op->kind->verb,
              eddy_path_queue_path(file_of(op)->holder.queue), reason);
    eddy_free(op);
    return NULL;
}

static struct operation *set_range(struct operation *op, uint64_t size, uint64_t offset)
{
    if (!op)
        return NULL;
    if (size > INT64_MAX || (offset != EDDY_FILE_NEXT && offset > INT64_MAX - size))
        return refuse(op, "no file is that long");
    op->size = size;
    op->offset = offset;
    return op;
}

static int read_pieces(struct operation *op, bool cached_only)
{
    int fd = fd_of(op);
    while (fd >= 0 && op->moved < op->size) {
        if (operation_should_stop(op))
            return -ECANCELED;
        char *into = op->data + op->moved;
        size_t size =
            (size_t)(op->size - op->moved < DISK_PIECE ? op->size - op->moved : DISK_PIECE);
        ssize_t got = cached_only
                          ? eddy_cache_read(fd, into, size, next_offset(op), &file_of(op)->cache)
                          : eddy_disk_read(fd, into, size, next_offset(op));
        if (got <= 0)
            return (int)got;
        op->moved += (size_t)got;
    }
    return fd < 0 ? fd : 0;
}

static int run_read(struct operation *op)
{
    return read_pieces(op, false);
}

static int attempt_read(struct operation *op)
{
    int result = op->size <= LARGEST_READ_IN_LOOP ? read_pieces(op, true) : -EAGAIN;
    if (result == -EAGAIN && op->moved)
        eddy_operation_claim(op);
    return result;
}

static void conclude_read(struct operation *op, eddy_file_result *result)
{
    result->data = op->data;
    conclude(op, result);
}

static const struct operation_kind read_kind = {"read", ONLY_READS | SHARES, .run = run_read,
                                                .attempt = attempt_read, .conclude = conclude_read};

eddy_file_op eddy_file_read(eddy_file *file, void *buffer, size_t size, uint64_t offset,
                            eddy_file_fn done, void *arg)
{
    struct operation *op =
        set_range(prepare(file, &read_kind, buffer ? 0 : size, done, arg), size, offset);
    if (!op)
        return 0;
    op->data = buffer ? buffer : (void *)op->room;
    if (offset == EDDY_FILE_NEXT)
        op->traits &= ~(unsigned)SHARES;
    return start(op);
}

static bool continues(const struct operation *op, const struct operation *next)
{
    return next->kind == op->kind && next->object == op->object &&
           next->offset == (op->offset == EDDY_FILE_NEXT ? EDDY_FILE_NEXT : op->offset + op->size);
}

/* Lists what is left of this write, and the ones behind it that go on where it ends. */
static int gather(struct operation *op, struct iovec pieces[MOST_JOINED_WRITES])
{
    int count = 0;
    for (uint64_t total = 0;;) {
        pieces[count++] = (struct iovec){op->data + op->moved, (size_t)(op->size - op->moved)};
        total += op->size;
        struct operation *next = eddy_operation_successor(op);
        if (count == MOST_JOINED_WRITES || !next || !continues(op, next) ||
            total + next->size > MOST_JOINED_BYTES || !eddy_operation_claim(next))
            return count;
        op = next;
    }
}

static void share_out(struct operation *op, uint64_t written)
{
    for (; written; op = eddy_operation_successor(op)) {
        uint64_t share = op->size - op->moved < written ? op->size - op->moved : written;
        op->moved += share;
        written -= share;
    }
}

static int run_write(struct operation *op)
{
    int fd = fd_of(op);
    while (fd >= 0 && op->moved < op->size) {
        struct iovec pieces[MOST_JOINED_WRITES];
        int count = gather(op, pieces);
        ssize_t written = eddy_disk_write(fd, pieces, count, next_offset(op));
        /* The failure may be a later write's, and each answers only for its own. */
        if (written < 0 && count > 1)
            written = eddy_disk_write(fd, pieces, 1, next_offset(op));
        if (written < 0)
            return (int)written;
        share_out(op, (uint64_t)written);
    }
    const struct operation *next = eddy_operation_successor(op);
    op->task.is_in_burst = next && next->kind == op->kind && next->size <= SMALL_WRITE;
    return fd < 0 ? fd : 0;
}

static const struct operation_kind write_kind = {"write", .run = run_write, .conclude = conclude};

static struct operation *prepare_write(eddy_file *file, const void *data, size_t size, size_t room,
                                       uint64_t offset, eddy_file_fn done, void *arg)
{
    struct operation *op = set_range(prepare(file, &write_kind, room, done, arg), size, offset);
    if (!op)
        return NULL;
    if (!data && size)
        return refuse(op, "the data is NULL");
    if (file->appends && offset != EDDY_FILE_NEXT)
        return refuse(op, "it only appends, so the offset must be EDDY_FILE_NEXT");
    op->data = room ? memcpy(op->room, data, size) : (void *)(uintptr_t)data;
    if (!size)
        op->data = (void *)op->room;
    return op;
}

/* A write that never began leaves the same gap as one that failed, so the closing tells of it. */
static eddy_file_op start_write(eddy_file *file, struct operation *op)
{
    if (!op && file && !file->failure && errno != ECANCELED) {
        file->failure = -errno;
        file->failed_kind = &write_kind;
        file->failure_was_heard = true;
    }
    return start(op);
}

eddy_file_op eddy_file_write(eddy_file *file, const void *data, size_t size, uint64_t offset,
                             eddy_file_fn done, void *arg)
{
    return start_write(file, prepare_write(file, data, size, size, offset, done, arg));
}

eddy_file_op eddy_file_write_borrowed(eddy_file *file, const void *data, size_t size,
                                      uint64_t offset, eddy_file_fn done, void *arg)
{
    return start_write(file, prepare_write(file, data, size, 0, offset, done, arg));
}

static int run_sync(struct operation *op)
{
    int fd = fd_of(op);
    return fd < 0 ? fd : eddy_disk_sync(fd);
}

eddy_file_op eddy_file_sync(eddy_file *file, eddy_file_fn done, void *arg)
{
    static const struct operation_kind kind = {"sync", .run = run_sync, .conclude = conclude};
    return start(prepare(file, &kind, 0, done, arg));
}

static int run_truncate(struct operation *op)
{
    int fd = fd_of(op);
    return fd < 0 ? fd : DISK_RESULT(ftruncate(fd, (off_t)op->size));
}

eddy_file_op eddy_file_truncate(eddy_file *file, uint64_t size, eddy_file_fn done, void *arg)
{
    static const struct operation_kind kind = {"truncate", .run = run_truncate,
                                               .conclude = conclude};
    return start(set_range(prepare(file, &kind, 0, done, arg), size, 0));
}

static int run_stat(struct operation *op)
{
    struct stat status;
    int fd = fd_of(op), error = fd < 0 ? fd : DISK_RESULT(fstat(fd, &status));
    if (!error)
        eddy_disk_describe(&status, (void *)op->room);
    return error;
}

static void conclude_stat(struct operation *op, eddy_file_result *result)
{
    result->info = op->error ? NULL : (void *)op->room;
    conclude(op, result);
}

eddy_file_op eddy_file_stat(eddy_file *file, eddy_file_fn done, void *arg)
{
    static const struct operation_kind kind = {"stat", ONLY_READS | SHARES, .run = run_stat,
                                               .conclude = conclude_stat};
    return start(prepare(file, &kind, sizeof(eddy_file_info), done, arg));
}
