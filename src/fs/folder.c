/* Making and listing folders. */
#include "base/descriptor.h"
#include "disk.h"
#include "operation.h"

#include <dirent.h>
#include <limits.h>
#include <stdlib.h>

enum {
    FIRST_LISTING_SIZE = 1024
};

static int ensure_folder(const char *path, mode_t mode)
{
    struct stat status;
    int error = DISK_RESULT(mkdir(path, mode));
    return error && stat(path, &status) == 0 && S_ISDIR(status.st_mode) ? 0 : error;
}

static int run_make(struct operation *op)
{
    mode_t mode = op->flags & EDDY_FILE_PRIVATE ? 0700 : 0777;
    if (!(op->flags & EDDY_FILE_PARENTS))
        return DISK_RESULT(mkdir(op->path, mode));
    int error = ensure_folder(op->path, mode);
    char path[PATH_MAX];
    if (error != -ENOENT || !*op->path || !memccpy(path, op->path, '\0', sizeof path))
        return error;
    for (char *slash = path; (slash = strchr(slash + 1, '/'));) {
        *slash = '\0';
        error = ensure_folder(path, mode);
        *slash = '/';
        if (error)
            return error;
    }
    return ensure_folder(path, mode);
}

eddy_file_op eddy_folder_make(eddy_loop *loop, const char *path, unsigned flags, eddy_file_fn done,
                              void *arg)
{
    static const struct operation_kind kind = {
        "make the folder", .flags = EDDY_FILE_PARENTS | EDDY_FILE_PRIVATE, .run = run_make};
    return eddy_operation_start(loop, eddy_operation_new(&kind, 0, done, arg), path, flags);
}

static int run_make_temporary(struct operation *op)
{
    return eddy_disk_make_unique_folder(op->data);
}

static void give_path(struct operation *op, eddy_file_result *result)
{
    if (!op->error)
        result->path = op->data;
}

eddy_file_op eddy_folder_make_temporary(eddy_loop *loop, const char *prefix, eddy_file_fn done,
                                        void *arg)
{
    static const struct operation_kind kind = {"make the folder", .run = run_make_temporary,
                                               .conclude = give_path};
    struct path_queue *queue = eddy_path_queue_get(loop, kind.verb, prefix, UNIQUE_PLACEHOLDER);
    struct operation *op =
        queue ? eddy_operation_with_text(&kind, eddy_path_queue_path(queue), done, arg) : NULL;
    eddy_file_op id = op ? eddy_operation_start_on(op, queue) : 0;
    eddy_path_queue_put(queue);
    return id;
}

/*
 * A listing is built in `output`: for each entry a byte for its kind, and its name. The sorted
 * array then goes behind them. `size` counts the entries, and `data` is the array.
 */
struct listing {
    size_t used, capacity;
};

static int reserve(struct operation *op, struct listing *listing, size_t size)
{
    if (listing->capacity - listing->used >= size)
        return 0;
    size_t capacity = 2 * listing->used + size + FIRST_LISTING_SIZE;
    void *output = eddy_resize(op->output, 1, capacity);
    if (!output)
        return -ENOMEM;
    op->output = output;
    listing->capacity = capacity;
    return 0;
}

static eddy_file_kind kind_of(DIR *folder, const struct dirent *entry)
{
    struct stat status;
    if (entry->d_type == DT_UNKNOWN &&
        fstatat(dirfd(folder), entry->d_name, &status, AT_SYMLINK_NOFOLLOW) == 0)
        return eddy_disk_kind(status.st_mode);
    return eddy_disk_kind((mode_t)DTTOIF(entry->d_type));
}

static int read_entries(struct operation *op, DIR *folder, struct listing *listing)
{
    while (!operation_should_stop(op)) {
        errno = 0;
        const struct dirent *entry = readdir(folder);
        if (!entry)
            return -errno;
        if (strcmp(entry->d_name, ".") == 0 || strcmp(entry->d_name, "..") == 0)
            continue;
        size_t size = strlen(entry->d_name) + 1;
        if (reserve(op, listing, 1 + size))
            return -ENOMEM;
        char *record = (char *)op->output + listing->used;
        record[0] = (char)kind_of(folder, entry);
        memcpy(record + 1, entry->d_name, size);
        listing->used += 1 + size;
        op->size++;
    }
    return -ECANCELED;
}

static int compare_names(const void *left, const void *right)
{
    return strcmp(((const eddy_folder_entry *)left)->name,
                  ((const eddy_folder_entry *)right)->name);
}

static int sort_entries(struct operation *op, struct listing *listing)
{
    size_t count = (size_t)op->size, padding = -listing->used % sizeof(eddy_folder_entry);
    if (reserve(op, listing, padding + (count + 1) * sizeof(eddy_folder_entry)))
        return -ENOMEM;
    const char *record = op->output;
    op->data = (char *)op->output + listing->used + padding;
    eddy_folder_entry *entries = (void *)op->data;
    for (size_t i = 0; i < count; i++, record += 2 + strlen(record + 1))
        entries[i] = (eddy_folder_entry){record + 1, (eddy_file_kind)record[0]};
    qsort(entries, count, sizeof *entries, compare_names);
    return 0;
}

static int run_list(struct operation *op)
{
    int fd = fd_off_stdio(open(op->path, O_RDONLY | O_DIRECTORY | O_NONBLOCK | O_CLOEXEC));
    if (fd < 0)
        return -errno;
    DIR *folder = fdopendir(fd);
    if (!folder) {
        int error = -errno;
        close(fd);
        return error;
    }
    struct listing listing = {0};
    int error = read_entries(op, folder, &listing);
    closedir(folder);
    return error ? error : sort_entries(op, &listing);
}

static void give_entries(struct operation *op, eddy_file_result *result)
{
    if (op->error)
        return;
    result->entries = (void *)op->data;
    result->count = (size_t)op->size;
}

eddy_file_op eddy_folder_list(eddy_loop *loop, const char *path, eddy_file_fn done, void *arg)
{
    static const struct operation_kind kind = {"list", ONLY_READS | SHARES, .run = run_list,
                                               .conclude = give_entries};
    return eddy_operation_start(loop, eddy_operation_new(&kind, 0, done, arg), path, 0);
}
