/*
 * Random operations on a few paths are queued without waiting, in the folder "real". The same ones
 * are made with plain system calls in "model", in the order of the calls, and must end alike.
 */
#include "rig.h"

#include "support/seeds.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>

enum {
    PATHS = 3,
    HANDLES = 4,
    STEPS = 400,
    LONGEST = 3000,
};

enum action {
    OPEN,
    CLOSE,
    READ,
    WRITE,
    TRUNCATE,
    STAT_FILE,
    STAT_PATH,
    READ_WHOLE,
    COPY,
    REMOVE,
    RENAME,
    ACTIONS,
};

struct step {
    enum action action;
    unsigned handle, path, other_path, flags;
    size_t size;
    uint64_t offset;
    const char *data;
    eddy_file_op op;
    bool cancelled;
    int calls, error;
    uint64_t digest;
};

static struct step steps[STEPS];
static unsigned step_count, last_called[PATHS];
static uint64_t seed;

static struct handle {
    eddy_file *file;
    unsigned path, flags;
    /* The model's: a descriptor or the opening's error, and the first failure. */
    int fd, failure;
} handles[HANDLES];

static const char *const real_paths[] = {"real/0", "real/1", "real/2"};
static const char *const model_paths[] = {"model/0", "model/1", "model/2"};

static uint64_t digest_of(const char *data, uint64_t size)
{
    uint64_t digest = size;
    for (size_t i = 0; data && i < size; i++)
        digest = digest * 31 + (unsigned char)data[i];
    return digest;
}

static void take_step(eddy_loop *loop);

static void on_done(eddy_loop *loop, const eddy_file_result *result, void *arg)
{
    struct step *step = arg;
    step->calls++;
    step->error = result->error;
    step->digest = result->info ? result->info->size : digest_of(result->data, result->size);
    if (!step->cancelled) {
        unsigned number = (unsigned)(step - steps);
        CHECK_GE(number, last_called[step->path]);
        CHECK_GE(number, last_called[step->other_path]);
        last_called[step->path] = last_called[step->other_path] = number;
    }
    if (random_below(&seed, 4) == 0)
        take_step(loop);
}

static eddy_file_op start(eddy_loop *loop, struct step *step, struct handle *handle)
{
    const char *path = real_paths[step->path], *other = real_paths[step->other_path];
    eddy_file *file = handle->file;
    switch (step->action) {
    case OPEN:
        *handle = (struct handle){.path = step->path, .flags = step->flags};
        CHECK(handle->file = eddy_file_open(loop, path, step->flags, on_done, step));
        return UINT64_MAX;
    case CLOSE:
        handle->file = NULL;
        CHECK_OK(eddy_file_close(file, on_done, step));
        return UINT64_MAX;
    case READ:
        return eddy_file_read(file, NULL, step->size, step->offset, on_done, step);
    case WRITE:
        return eddy_file_write(file, step->data, step->size, step->offset, on_done, step);
    case TRUNCATE:
        return eddy_file_truncate(file, step->size, on_done, step);
    case STAT_FILE:
        return eddy_file_stat(file, on_done, step);
    case STAT_PATH:
        return eddy_path_stat(loop, path, 0, on_done, step);
    case READ_WHOLE:
        return eddy_path_read(loop, path, 0, on_done, step);
    case COPY:
        return eddy_path_copy(loop, path, other, 0, on_done, step);
    case REMOVE:
        return eddy_path_remove(loop, path, on_done, step);
    default:
        return eddy_path_rename(loop, path, other, on_done, step);
    }
}

/* A rename would let two paths lead to one open file, and only a path has an order. */
static bool is_open(unsigned path)
{
    for (const struct handle *handle = handles; handle < handles + HANDLES; handle++)
        if (handle->file && handle->path == path)
            return true;
    return false;
}

static void choose(struct step *step)
{
    static const unsigned opening_flags[] = {
        EDDY_FILE_READ,
        EDDY_FILE_READ | EDDY_FILE_WRITE | EDDY_FILE_CREATE,
        EDDY_FILE_READ | EDDY_FILE_WRITE | EDDY_FILE_CREATE | EDDY_FILE_TRUNCATE,
        EDDY_FILE_READ | EDDY_FILE_APPEND | EDDY_FILE_CREATE,
    };
    *step = (struct step){.action = random_below(&seed, ACTIONS + 8)};
    step->handle = random_below(&seed, HANDLES);
    step->path = step->other_path = random_below(&seed, PATHS);
    step->flags = opening_flags[random_below(&seed, 4)];
    step->size = 1 + random_below(&seed, LONGEST);
    step->offset = random_below(&seed, 2) ? EDDY_FILE_NEXT : random_below(&seed, 3 * LONGEST);
    step->data = pattern() + random_below(&seed, 100000);
    if (step->action >= ACTIONS) {
        /* Runs of neighbouring writes, which the library joins. */
        const struct step *before = step == steps ? step : step - 1;
        step->action = WRITE;
        step->handle = before->handle;
        step->offset = before->offset + (before->offset == EDDY_FILE_NEXT ? 0 : before->size);
    }
    const struct handle *handle = &handles[step->handle];
    if (step->action <= STAT_FILE && !handle->file) {
        step->action = OPEN;
    } else if (step->action <= STAT_FILE) {
        step->action = step->action == OPEN ? READ : step->action;
        step->path = step->other_path = handle->path;
        if (step->action == WRITE && handle->flags & EDDY_FILE_APPEND)
            step->offset = EDDY_FILE_NEXT;
    } else if (step->action == COPY || step->action == RENAME) {
        step->action = is_open(step->path) ? COPY : step->action;
        step->other_path = random_below(&seed, PATHS);
    }
}

static void take_step(eddy_loop *loop)
{
    if (step_count == STEPS)
        return;
    struct step *step = &steps[step_count++];
    choose(step);
    CHECK(step->op = start(loop, step, &handles[step->handle]));
    struct step *victim = step - random_below(&seed, step_count < 8 ? step_count : 8);
    if (random_below(&seed, 8) == 0 && eddy_cancel_file_op(loop, victim->op))
        victim->cancelled = true;
}

static int64_t checked(int64_t result)
{
    return result < 0 ? -errno : result;
}

static int64_t model_copy(const char *from, const char *to)
{
    size_t size;
    const char *data = contents_of(from, &size);
    if (!data || from == to)
        return data ? -EINVAL : -ENOENT;
    unlink(to);
    put_bytes(to, data, size);
    return (int64_t)size;
}

static int64_t model_file_step(struct step *step, int fd, const char **data)
{
    static char buffer[LONGEST];
    struct stat status;
    bool next = step->offset == EDDY_FILE_NEXT;
    switch (step->action) {
    case READ:
        *data = buffer;
        return checked(next ? read(fd, buffer, step->size)
                            : pread(fd, buffer, step->size, (off_t)step->offset));
    case WRITE:
        return checked(next ? write(fd, step->data, step->size)
                            : pwrite(fd, step->data, step->size, (off_t)step->offset));
    case TRUNCATE:
        return checked(ftruncate(fd, (off_t)step->size));
    default:
        return checked(fstat(fd, &status) ? -1 : status.st_size);
    }
}

/* Returns a size or a negative errno. */
static int64_t model_step(struct step *step, struct handle *handle, const char **data)
{
    const char *path = model_paths[step->path], *other = model_paths[step->other_path];
    struct stat status;
    size_t size;
    int flags = step->flags == EDDY_FILE_READ ? O_RDONLY : O_RDWR | O_CREAT;
    flags |= (step->flags & EDDY_FILE_TRUNCATE ? O_TRUNC : 0) |
             (step->flags & EDDY_FILE_APPEND ? O_APPEND : 0);
    switch (step->action) {
    case OPEN:
        *handle = (struct handle){.fd = (int)checked(open(path, flags, 0666))};
        return handle->fd < 0 ? handle->fd : 0;
    case CLOSE:
        CHECK(handle->fd < 0 || close(handle->fd) == 0);
        handle->fd = -1;
        return handle->failure;
    case STAT_PATH:
        return checked(stat(path, &status) ? -1 : status.st_size);
    case READ_WHOLE:
        return (*data = contents_of(path, &size)) ? (int64_t)size : -ENOENT;
    case COPY:
        return model_copy(path, other);
    case REMOVE:
        return checked(unlink(path));
    case RENAME:
        return checked(rename(path, other));
    default:
        return handle->fd < 0 ? handle->fd : model_file_step(step, handle->fd, data);
    }
}

static void compare_step(struct step *step)
{
    CHECK_EQ(step->calls, 1);
    CHECK(!step->cancelled || step->error == -ECANCELED);
    if (step->error == -ECANCELED) {
        /* A read that was stopped half way has still moved the position. */
        CHECK(step->cancelled || step->action == READ || step->action == READ_WHOLE ||
              step->action == COPY);
        if (step->action != READ || step->offset != EDDY_FILE_NEXT || !step->digest)
            return;
    }
    struct handle *handle = &handles[step->handle];
    const char *data = NULL;
    int64_t result = model_step(step, handle, &data);
    if (step->error != -ECANCELED)
        CHECK_EQ(step->error, result < 0 ? result : 0);
    if (result >= 0)
        CHECK_EQ(step->digest, digest_of(data, (uint64_t)result));
    bool changes = step->action == OPEN || step->action == WRITE || step->action == TRUNCATE;
    if (changes && !handle->failure)
        handle->failure = step->error;
}

static void compare_with_model(void)
{
    for (struct handle *handle = handles; handle < handles + HANDLES; handle++)
        handle->fd = -1;
    for (struct step *step = steps; step < steps + STEPS; step++)
        compare_step(step);
    for (const struct handle *handle = handles; handle < handles + HANDLES; handle++)
        CHECK(handle->fd < 0 || close(handle->fd) == 0);
    for (size_t i = 0, size = 0; i < PATHS; i++) {
        const char *data = contents_of(model_paths[i], &size);
        uint64_t digest = data ? digest_of(data, size) : UINT64_MAX;
        data = contents_of(real_paths[i], &size);
        CHECK_EQ(data ? digest_of(data, size) : UINT64_MAX, digest);
    }
    CHECK_LACKS(names_in("real"), ".");
}

THREADED_TEST(file_model, queued_operations_end_as_plain_calls_do)
{
    enter_scratch_folder();
    CHECK(mkdir("real", 0700) == 0 && mkdir("model", 0700) == 0);
    for (uint64_t run = first_seed(); run < end_seed(6); run++) {
        eddy_loop *own = eddy_loop_new(eddy_loop_backend(loop));
        seed = run;
        step_count = 0;
        memset(handles, 0, sizeof handles);
        memset(last_called, 0, sizeof last_called);
        while (step_count < STEPS) {
            take_step(own);
            uint32_t pace = random_below(&seed, 10 + 10 * (uint32_t)(run % 6));
            if (pace < 3)
                CHECK_GE(eddy_tick(own, pace ? 0 : EDDY_FOREVER), 0);
        }
        CHECK_OK(eddy_run(own));
        CHECK_OK(eddy_loop_free(own));
        compare_with_model();
    }
    leave_scratch_folder();
}
