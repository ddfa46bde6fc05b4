/* Replacing and copying: a draft is written beside the target, and then takes its name. */
#include "base/access.h"
#include "base/descriptor.h"
#include "disk.h"
#include "operation.h"

#include <eddy/error.h>

#include <limits.h>

enum {
    MOST_LINKS = 40,
    COPY_BUFFER = 256 * 1024,
};

struct draft {
    /* `folder` is -1 unless the result is to be durable. */
    int fd, folder;
    bool target_exists;
    struct stat target_status;
    char target[PATH_MAX], path[PATH_MAX];
};

/* Puts `name` in place of the last part of `path`. */
static int set_name(char path[PATH_MAX], const char *name)
{
    char *slash = *name == '/' ? NULL : strrchr(path, '/'), *at = slash ? slash + 1 : path;
    return memccpy(at, name, '\0', (size_t)(path + PATH_MAX - at)) ? 0 : -ENAMETOOLONG;
}

/* A link in /proc or /dev/fd can lead to a pipe or a deleted file, and holds no path then. */
static bool is_nameless(const struct draft *draft, const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && lstat(draft->target, &status) < 0;
}

/* Such a link, as from /dev/stdout, stands for an open file, which a new one wouldn't be. */
static bool is_in_proc(const struct stat *link)
{
    struct stat proc;
    return lstat("/proc/self", &proc) == 0 && proc.st_dev == link->st_dev;
}

/* Follows links by hand, since the last may lead to a file that isn't there yet. */
static int find_target(struct operation *op, struct draft *draft, const char *path)
{
    bool must_be_new = op->flags & EDDY_FILE_NEW;
    draft->target[0] = '\0';
    int error = *path ? set_name(draft->target, path) : -ENOENT;
    /* The kernel refuses to follow some links, such as a stranger's in /tmp. */
    if (!error && stat(path, &draft->target_status) < 0 && errno != ENOENT)
        return -errno;
    bool is_descriptor = false;
    for (int links = 0; !error && links < MOST_LINKS; links++) {
        draft->target_exists = lstat(draft->target, &draft->target_status) == 0;
        if (!draft->target_exists && errno != ENOENT)
            return -errno;
        if (!draft->target_exists)
            return links && is_nameless(draft, path)
                       ? operation_fail(op, -EINVAL, "it leads to a file that has no name")
                       : 0;
        if (must_be_new)
            return -EEXIST;
        if (!S_ISLNK(draft->target_status.st_mode))
            return is_descriptor
                       ? operation_fail(op, -EINVAL, "an open descriptor can't be replaced")
                       : 0;
        is_descriptor |= is_in_proc(&draft->target_status);
        ssize_t length = readlink(draft->target, draft->path, PATH_MAX - 1);
        if (length < 0)
            return -errno;
        draft->path[length] = '\0';
        error = set_name(draft->target, draft->path);
    }
    return error ? error : -ELOOP;
}

static bool is_same_file(const struct stat *a, const struct stat *b)
{
    return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

static int check_target(struct operation *op, const struct draft *draft, const struct stat *source)
{
    const struct stat *target = &draft->target_status;
    if (S_ISDIR(target->st_mode))
        return -EISDIR;
    if (!S_ISREG(target->st_mode))
        return operation_fail(op, -EINVAL, "only a regular file can be replaced");
    if (source && is_same_file(source, target))
        return operation_fail(op, -EINVAL, "they are the same file");
    /* A rename wouldn't ask. */
    return DISK_RESULT(effective_access(draft->target, W_OK));
}

static int open_folder(struct operation *op, struct draft *draft)
{
    int error = set_name(memcpy(draft->path, draft->target, PATH_MAX), ".");
    if (!error)
        draft->folder = fd_off_stdio(open(draft->path, O_RDONLY | O_DIRECTORY | O_CLOEXEC));
    if (!error && draft->folder < 0 && errno == EACCES)
        return operation_fail(op, -EACCES, "Permission denied to read its folder, to sync it");
    return error ? error : DISK_RESULT(draft->folder);
}

/* `source` describes the file that is being copied, if any. Call end_draft() even on failure. */
static int begin_draft(struct operation *op, struct draft *draft, const char *path,
                       const struct stat *source, bool durable)
{
    draft->fd = draft->folder = -1;
    int error = find_target(op, draft, path);
    if (!error && draft->target_exists)
        error = check_target(op, draft, source);
    if (!error && durable)
        error = open_folder(op, draft);
    if (!error)
        error = set_name(memcpy(draft->path, draft->target, PATH_MAX), ".new-" UNIQUE_PLACEHOLDER);
    if (error)
        return error;

    mode_t mode = source ? source->st_mode & 0777 : 0666;
    bool is_private = op->flags & EDDY_FILE_PRIVATE;
    if (draft->target_exists || is_private)
        mode &= S_IRWXU;
    draft->fd = eddy_disk_open_unique(draft->path, mode);
    if (draft->fd == -EACCES)
        return operation_fail(op, -EACCES, "Permission denied to make a file in its folder");
    if (draft->fd < 0 || !draft->target_exists)
        return draft->fd < 0 ? draft->fd : 0;
    if (is_private)
        draft->target_status.st_mode &= S_IRWXU;
    return eddy_disk_keep_access(draft->fd, draft->target, &draft->target_status);
}

static int take_name(struct operation *op, const struct draft *draft, const struct stat *own)
{
    if (operation_should_stop(op))
        return -ECANCELED;
    int error = op->flags & EDDY_FILE_NEW ? eddy_disk_rename_to_new(draft->path, draft->target)
                                          : DISK_RESULT(rename(draft->path, draft->target));
    /* On NFS, a request that has worked fails if it is sent again for want of a reply. */
    struct stat target;
    if ((error == -ENOENT || error == -EEXIST) && lstat(draft->target, &target) == 0 &&
        is_same_file(&target, own)) {
        unlink(draft->path);
        return 0;
    }
    return error == -EBUSY ? operation_fail(op, error, "it is a mount point, or is in use") : error;
}

static int sync_folder(struct operation *op, int folder)
{
    int error = eddy_disk_sync(folder);
    /* Some file systems can't sync a folder. */
    if (!error || error == -EINVAL || error == -ENOTSUP)
        return 0;
    return operation_fail(op, error, "the new file is in place, but its folder can't be synced");
}

/* Puts the draft in place, or removes it if there has been an `error`. */
static int end_draft(struct operation *op, struct draft *draft, int error)
{
    if (draft->fd >= 0) {
        if (!error && draft->folder >= 0)
            error = eddy_disk_sync(draft->fd);
        struct stat own;
        if (!error)
            error = DISK_RESULT(fstat(draft->fd, &own));
        int closing = eddy_disk_close(draft->fd);
        if (!error)
            error = closing ? closing : take_name(op, draft, &own);
        if (error)
            unlink(draft->path);
    }
    if (draft->folder >= 0) {
        if (!error)
            error = sync_folder(op, draft->folder);
        close(draft->folder);
    }
    return error;
}

static size_t piece_of(uint64_t left, size_t most)
{
    return left < most ? (size_t)left : most;
}

static int run_replace(struct operation *op)
{
    struct draft draft;
    int error = begin_draft(op, &draft, op->path, NULL, true);
    while (!error && op->moved < op->size) {
        size_t size = piece_of(op->size - op->moved, DISK_PIECE);
        error = operation_should_stop(op)
                    ? -ECANCELED
                    : eddy_disk_write_all(draft.fd, (char *)op->room + op->moved, size, op->moved);
        op->moved += error ? 0 : size;
    }
    return end_draft(op, &draft, error);
}

eddy_file_op eddy_path_replace(eddy_loop *loop, const char *path, const void *data, size_t size,
                               unsigned flags, eddy_file_fn done, void *arg)
{
    static const struct operation_kind kind = {
        "replace", .flags = EDDY_FILE_NEW | EDDY_FILE_PRIVATE | EDDY_FILE_DURABLE,
        .run = run_replace};
    if (!data && size) {
        eddy_fail(EINVAL, "can't replace a file with data that is NULL");
        return 0;
    }
    struct operation *op = eddy_operation_new(&kind, size, done, arg);
    if (op && size) {
        op->size = size;
        memcpy(op->room, data, size);
    }
    return eddy_operation_start(loop, op, path, flags);
}

/* Returns how many bytes it has copied, which is 0 at the end of the file. */
static ssize_t copy_by_hand(struct operation *op, int from, int to, uint64_t end)
{
    char buffer[COPY_BUFFER];
    ssize_t got = eddy_disk_read(from, buffer, piece_of(end - op->moved, sizeof buffer), op->moved);
    int error = got > 0 ? eddy_disk_write_all(to, buffer, (size_t)got, op->moved) : 0;
    return error ? error : got;
}

/* Copies up to `end` or the end of the file. Only a read is trusted to find that, or an error. */
static int copy_until(struct operation *op, int from, int to, uint64_t end)
{
    for (bool in_kernel = true; op->moved < end;) {
        if (operation_should_stop(op))
            return -ECANCELED;
        ssize_t copied = 0;
        if (in_kernel)
            copied =
                (ssize_t)eddy_disk_copy(from, to, piece_of(end - op->moved, DISK_PIECE), op->moved);
        in_kernel = copied > 0;
        if (!in_kernel)
            copied = copy_by_hand(op, from, to, end);
        if (copied <= 0)
            return (int)copied;
        op->moved += (uint64_t)copied;
    }
    return 0;
}

static int copy_sparse(struct operation *op, int from, int to)
{
    uint64_t start, end;
    do {
        eddy_disk_find_data(from, &op->moved, &end);
        start = op->moved;
        int error = copy_until(op, from, to, end);
        if (error)
            return error;
    } while (op->moved == end && start < end);
    return DISK_RESULT(ftruncate(to, (off_t)op->moved));
}

static int copy_from(struct operation *op, int from, const struct stat *source)
{
    if (!S_ISREG(source->st_mode))
        return operation_fail(op, -EINVAL, "only a regular file can be copied");
    struct draft draft;
    int error = begin_draft(op, &draft, op->other_path, source, op->flags & EDDY_FILE_DURABLE);
    if (!error)
        error = (off_t)source->st_blocks * 512 < source->st_size
                    ? copy_sparse(op, from, draft.fd)
                    : copy_until(op, from, draft.fd, INT64_MAX);
    return end_draft(op, &draft, error);
}

static int run_copy(struct operation *op)
{
    struct stat source;
    int from = eddy_disk_open(op->path, O_RDONLY, 0, &source);
    if (from < 0)
        return operation_opened(op, from);
    int error = copy_from(op, from, &source);
    close(from);
    return error;
}

eddy_file_op eddy_path_copy(eddy_loop *loop, const char *from, const char *to, unsigned flags,
                            eddy_file_fn done, void *arg)
{
    static const struct operation_kind kind = {
        "copy", .flags = EDDY_FILE_NEW | EDDY_FILE_PRIVATE | EDDY_FILE_DURABLE, .run = run_copy};
    return eddy_operation_start_between(loop, eddy_operation_new(&kind, 0, done, arg), from, to,
                                        flags);
}
