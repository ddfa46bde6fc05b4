/* Operations on a path. */
#include "disk.h"
#include "operation.h"

#include <eddy/error.h>

#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    /* For a file that doesn't know its length, as in /proc. */
    FIRST_GUESS = 4096,
    REASON_SIZE = 64,
};

static int run_stat(struct operation *op)
{
    struct stat status;
    if (fstatat(AT_FDCWD, op->path, &status, op->flags ? AT_SYMLINK_NOFOLLOW : 0) < 0)
        return -errno;
    eddy_disk_describe(&status, (void *)op->room);
    return 0;
}

static void give_info(struct operation *op, eddy_file_result *result)
{
    result->info = op->error ? NULL : (void *)op->room;
}

eddy_file_op eddy_path_stat(eddy_loop *loop, const char *path, unsigned flags, eddy_file_fn done,
                            void *arg)
{
    static const struct operation_kind kind = {"stat", ONLY_READS | SHARES, EDDY_FILE_NO_FOLLOW,
                                               run_stat, .conclude = give_info};
    return eddy_operation_start(loop, eddy_operation_new(&kind, sizeof(eddy_file_info), done, arg),
                                path, flags);
}

static int run_rename(struct operation *op)
{
    return DISK_RESULT(rename(op->path, op->other_path));
}

eddy_file_op eddy_path_rename(eddy_loop *loop, const char *from, const char *to, eddy_file_fn done,
                              void *arg)
{
    static const struct operation_kind kind = {"rename", .run = run_rename};
    return eddy_operation_start_between(loop, eddy_operation_new(&kind, 0, done, arg), from, to, 0);
}

static int run_link(struct operation *op)
{
    return DISK_RESULT(linkat(AT_FDCWD, op->path, AT_FDCWD, op->other_path, 0));
}

eddy_file_op eddy_path_link(eddy_loop *loop, const char *from, const char *to, eddy_file_fn done,
                            void *arg)
{
    static const struct operation_kind kind = {"link", .run = run_link};
    return eddy_operation_start_between(loop, eddy_operation_new(&kind, 0, done, arg), from, to, 0);
}

static int run_symlink(struct operation *op)
{
    return DISK_RESULT(symlink(op->data, op->path));
}

eddy_file_op eddy_path_symlink(eddy_loop *loop, const char *target, const char *path,
                               eddy_file_fn done, void *arg)
{
    static const struct operation_kind kind = {"make the link", .run = run_symlink};
    if (loop && !target) {
        eddy_fail(EINVAL, "can't make a link whose target is NULL");
        return 0;
    }
    return eddy_operation_start(
        loop, eddy_operation_with_text(&kind, loop ? target : "", done, arg), path, 0);
}

static int run_remove(struct operation *op)
{
    return DISK_RESULT(remove(op->path));
}

eddy_file_op eddy_path_remove(eddy_loop *loop, const char *path, eddy_file_fn done, void *arg)
{
    static const struct operation_kind kind = {"remove", .run = run_remove};
    return eddy_operation_start(loop, eddy_operation_new(&kind, 0, done, arg), path, 0);
}

/* Operations that give text. */

static void give_output(struct operation *op, eddy_file_result *result)
{
    result->data = op->error ? NULL : op->output;
}

static int resize_output(struct operation *op, uint64_t size)
{
    void *output = eddy_resize(op->output, 1, size < SIZE_MAX ? (size_t)size : SIZE_MAX);
    if (output)
        op->output = output;
    return output ? 0 : -ENOMEM;
}

static int output_text(struct operation *op, const char *text, size_t length)
{
    if (resize_output(op, length + 1))
        return -ENOMEM;
    ((char *)memcpy(op->output, text, length))[length] = '\0';
    op->moved = length;
    return 0;
}

static int run_read_link(struct operation *op)
{
    char target[PATH_MAX];
    ssize_t length = readlink(op->path, target, sizeof target);
    if (length < 0)
        return errno == EINVAL ? operation_fail(op, -EINVAL, "it isn't a symbolic link") : -errno;
    return length == sizeof target ? -ENAMETOOLONG : output_text(op, target, (size_t)length);
}

eddy_file_op eddy_path_read_link(eddy_loop *loop, const char *path, eddy_file_fn done, void *arg)
{
    static const struct operation_kind kind = {"read the link", ONLY_READS | SHARES,
                                               .run = run_read_link, .conclude = give_output};
    return eddy_operation_start(loop, eddy_operation_new(&kind, 0, done, arg), path, 0);
}

static int run_resolve(struct operation *op)
{
    char real[PATH_MAX];
    return realpath(op->path, real) ? output_text(op, real, strlen(real)) : -errno;
}

eddy_file_op eddy_path_resolve(eddy_loop *loop, const char *path, eddy_file_fn done, void *arg)
{
    static const struct operation_kind kind = {"resolve", ONLY_READS | SHARES, .run = run_resolve,
                                               .conclude = give_output};
    return eddy_operation_start(loop, eddy_operation_new(&kind, 0, done, arg), path, 0);
}

/* The buffer has a byte more than the file, which finds its end and then holds the NUL. */
static int read_to_end(struct operation *op, int fd, uint64_t expected)
{
    uint64_t limit = op->size, capacity = 0;
    /* A file in /sys claims to be a page long, whatever it holds. */
    if (expected > limit && eddy_disk_read(fd, &(char){0}, 1, limit) <= 0)
        expected = 0;
    while (expected <= limit && op->moved <= limit) {
        if (operation_should_stop(op))
            return -ECANCELED;
        if (op->moved == capacity) {
            uint64_t wanted = capacity ? 2 * capacity : expected ? expected : FIRST_GUESS;
            capacity = (wanted < limit ? wanted : limit) + 1;
            if (resize_output(op, capacity))
                return -ENOMEM;
        }
        char *end = (char *)op->output + op->moved;
        uint64_t room = capacity - op->moved;
        ssize_t got =
            eddy_disk_read(fd, end, room < DISK_PIECE ? (size_t)room : DISK_PIECE, EDDY_FILE_NEXT);
        if (got <= 0) {
            *end = '\0';
            return (int)got;
        }
        op->moved += (size_t)got;
    }
    snprintf((char *)op->room, REASON_SIZE, "it is longer than the limit of %" PRIu64 " bytes",
             limit);
    return operation_fail(op, -EFBIG, (char *)op->room);
}

static int run_read(struct operation *op)
{
    struct stat status;
    int fd = eddy_disk_open(op->path, O_RDONLY, 0, &status);
    if (fd < 0)
        return operation_opened(op, fd);
    int error = read_to_end(op, fd, (uint64_t)status.st_size);
    close(fd);
    return error;
}

eddy_file_op eddy_path_read(eddy_loop *loop, const char *path, size_t limit, eddy_file_fn done,
                            void *arg)
{
    static const struct operation_kind kind = {"read", ONLY_READS | SHARES, .run = run_read,
                                               .conclude = give_output};
    struct operation *op = eddy_operation_new(&kind, REASON_SIZE, done, arg);
    if (op)
        op->size = limit ? limit : EDDY_FILE_READ_LIMIT;
    return eddy_operation_start(loop, op, path, 0);
}
