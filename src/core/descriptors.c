#include "base/array.h"
#include "loop_state.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

enum {
    /* After this many ready phases in a row, then at each doubling, a descriptor is checked. */
    CHECKED_STREAK = 16,
    /* The going of this many isn't worth a trim. */
    KEPT_FDS = 1024,
};

static inline fd_entry *fd_find(const fd_table *table, int fd)
{
    return (size_t)(unsigned)fd < table->length ? &table->entries[fd] : NULL;
}

static inline unsigned fd_interest(const fd_entry *entry)
{
    return (entry->listeners[READER].fn ? EDDY_READABLE : 0U) |
           (entry->listeners[WRITER].fn ? EDDY_WRITABLE : 0U);
}

void eddy_fd_table_destroy(fd_table *table)
{
    eddy_free(table->entries);
    eddy_free(table->identities);
    eddy_free(table->ready);
    eddy_free(table->always_ready);
    *table = (fd_table){0};
}

/* After most of many descriptors have gone. */
static bool has_surplus(const fd_table *table)
{
    return table->most_listened > 4 * table->listened + KEPT_FDS;
}

bool eddy_fd_table_trim(fd_table *table)
{
    if (!has_surplus(table))
        return false;
    table->most_listened = table->listened;
    size_t length = table->length;
    while (length && !fd_interest(&table->entries[length - 1]) && !table->entries[length - 1].flags)
        length--;
    EDDY_SHRINK_ARRAY(table->entries, table->capacity, length);
    EDDY_SHRINK_ARRAY(table->identities, table->capacity, length);
    EDDY_SHRINK_ARRAY(table->ready, table->capacity, length);
    table->length = table->capacity = length;
    return true;
}

/* What the backend is told of each descriptor, and finding those that were closed under it. */

/* Takes an entry off the always-ready list, if it is on it. */
static void leave_always_ready(fd_table *table, fd_entry *entry)
{
    if (!(entry->flags & FD_ALWAYS_READY))
        return;
    entry->flags ^= FD_ALWAYS_READY;
    int last = table->always_ready[--table->always_ready_count];
    table->always_ready[entry->token] = last;
    table->entries[last].token = entry->token;
}

/* Takes the backend's interest down to `interest`. */
static void narrow(eddy_loop *loop, int fd, unsigned interest)
{
    fd_entry *entry = &loop->fds.entries[fd];
    backend_instance *instance = &loop->instance;
    unsigned before = entry->watched;
    unsigned after = before & interest;
    entry->watched = (uint8_t)after;
    if (after == before || !instance->is_open || loop_is_inherited(loop))
        return;

    int error = instance->backend.watch(instance->state, fd, before, after, entry->token);
    if (error && error != -ESTALE && after) {
        /* The old interest stands, and would spin. It can only be dropped whole. */
        entry->watched = 0;
        bool is_closed = error == -EBADF || error == -ENOENT || error == -EPERM;
        error = instance->backend.watch(instance->state, fd, before, 0, entry->token);
        instance->stale |= !is_closed;
    }
    instance->stale |= error == -ESTALE;
}

static int make_always_ready(eddy_loop *loop, int fd)
{
    fd_table *table = &loop->fds;
    fd_entry *entry = &table->entries[fd];
    if (entry->flags & FD_ALWAYS_READY)
        return 0;
    if (!ARRAY_RESERVE(table->always_ready, table->always_ready_capacity,
                       table->always_ready_count + 1))
        return -ENOMEM;
    narrow(loop, fd, 0);
    entry->flags = (uint8_t)((entry->flags & ~(EDDY_NOT_OPEN | FD_FOUND_CLOSED)) | FD_ALWAYS_READY);
    entry->token = (uint32_t)table->always_ready_count;
    table->always_ready[table->always_ready_count++] = fd;
    return 0;
}

/* Answers as a backend that checks descriptors itself would. */
static int inspect(int fd, uint32_t *identity)
{
    struct stat status;
    if (fstat(fd, &status) < 0)
        return -errno;
    *identity = (uint32_t)status.st_ino ^ (uint32_t)status.st_dev << 20;
    mode_t mode = status.st_mode;
    return S_ISREG(mode) || S_ISDIR(mode) || S_ISBLK(mode) ? -EPERM : 0;
}

/* Tells the backend of the interest in `fd`, under a new token, or marks it always ready. */
static int watch(eddy_loop *loop, int fd, unsigned interest)
{
    fd_table *table = &loop->fds;
    fd_entry *entry = &table->entries[fd];
    const eddy_backend *backend = &loop->instance.backend;
    if (++table->last_token == WAKER_TOKEN)
        table->last_token = 1;

    bool checks = backend->flags & EDDY_BACKEND_CHECKS_FDS;
    int error = checks ? 0 : inspect(fd, &table->identities[fd]);
    if (!error)
        error =
            backend->watch(loop->instance.state, fd, entry->watched, interest, table->last_token);
    if (error == -EPERM && checks && inspect(fd, &table->identities[fd]) == -EBADF)
        return -EBADF;
    if (error == -EPERM)
        return make_always_ready(loop, fd);
    if (error == -ESTALE)
        loop->instance.stale = true;
    if (error)
        return error;
    leave_always_ready(table, entry);
    entry->flags &= (uint8_t) ~(EDDY_NOT_OPEN | FD_FOUND_CLOSED);
    entry->watched = (uint8_t)interest;
    entry->token = table->last_token;
    return 0;
}

static void mark_closed(fd_table *table, fd_entry *entry)
{
    leave_always_ready(table, entry);
    entry->flags = (entry->flags & (FD_IN_READY_LIST | FD_UNREFERENCED)) | FD_FOUND_CLOSED;
}

/* Stops watching a descriptor that was closed under its listeners. They stay, but never run. */
static void stop_watching_closed(eddy_loop *loop, int fd)
{
    mark_closed(&loop->fds, &loop->fds.entries[fd]);
    narrow(loop, fd, 0);
}

/* Whether the file that the listeners of `fd` were added for is known to have left that number. */
static bool is_lost(eddy_loop *loop, int fd)
{
    const fd_entry *entry = &loop->fds.entries[fd];
    const backend_instance *instance = &loop->instance;
    const eddy_backend *backend = &instance->backend;
    if (entry->flags & FD_ALWAYS_READY || !(backend->flags & EDDY_BACKEND_CHECKS_FDS)) {
        uint32_t identity = loop->fds.identities[fd];
        return inspect(fd, &identity) == -EBADF || identity != loop->fds.identities[fd];
    }
    if (backend->has_lost && entry->watched && instance->is_open && !loop_is_inherited(loop))
        return backend->has_lost(instance->state, fd);
    return fcntl(fd, F_GETFD) < 0;
}

void eddy_fd_find_closed(eddy_loop *loop)
{
    /* The next instance would watch the number's new file, or even a descriptor of its own. */
    fd_table *table = &loop->fds;
    for (size_t fd = 0; fd < table->length; fd++) {
        fd_entry *entry = &table->entries[fd];
        if (fd_interest(entry) && is_lost(loop, (int)fd))
            mark_closed(table, entry);
        entry->watched = 0;
    }
}

int eddy_fd_watch_all(eddy_loop *loop)
{
    fd_table *table = &loop->fds;
    for (size_t fd = 0; fd < table->length; fd++) {
        unsigned interest = fd_interest(&table->entries[fd]);
        if (!interest || table->entries[fd].flags & FD_FOUND_CLOSED)
            continue;
        int error = watch(loop, (int)fd, interest);
        if (error && error != -EBADF)
            return eddy_fail_system(-error, "can't watch fd %zu again", fd);
    }
    return 0;
}

/* Adding and removing listeners. */

static bool is_wake_up_fd(const eddy_loop *loop, int fd)
{
    return fd == loop->waker.read_fd || fd == loop->waker.write_fd;
}

static int make_entry(fd_table *table, int fd)
{
    if (fd >= 0 && (size_t)fd < table->length)
        return 0;
    size_t length = (size_t)fd + 1;
    /* A wild number must not make the table grow. */
    if (fd < 0 || (length > table->capacity && fcntl(fd, F_GETFD) < 0))
        return -EBADF;
    if (length > table->capacity) {
        size_t capacity = 2 * length + 32;
        if (!EDDY_RESIZE_ARRAY(table->entries, capacity) ||
            !EDDY_RESIZE_ARRAY(table->identities, capacity) ||
            !EDDY_RESIZE_ARRAY(table->ready, capacity))
            return -ENOMEM;
        table->capacity = capacity;
    }
    memset(&table->entries[table->length], 0, (length - table->length) * sizeof(fd_entry));
    table->length = length;
    return 0;
}

static bool is_ready(int fd, unsigned event)
{
    struct pollfd probe = {.fd = fd, .events = event == EDDY_READABLE ? POLLIN : POLLOUT};
    return poll(&probe, 1, 0) > 0;
}

static void forget_call(fd_table *table, int fd, unsigned events)
{
    if (table->calling_fd == fd)
        table->calling_event &= ~events;
}

static int watch_for(eddy_loop *loop, int fd, unsigned event)
{
    int error = make_entry(&loop->fds, fd);
    if (!error)
        error = watch(loop, fd, fd_interest(&loop->fds.entries[fd]) | event);
    if (error == -ESTALE && !(error = instance_prepare(loop)))
        error = watch(loop, fd, fd_interest(&loop->fds.entries[fd]) | event);
    return error;
}

static int add(eddy_loop *loop, int fd, unsigned direction, eddy_io_fn fn, void *arg)
{
    if (!loop || !fn)
        return eddy_reject_null(loop, "watch a descriptor");
    int error = instance_prepare(loop);
    if (error)
        return error;
    if (is_wake_up_fd(loop, fd))
        return eddy_fail(EBADF, "can't watch fd %d: it isn't the program's to watch", fd);
    unsigned event = 1U << direction;
    error = watch_for(loop, fd, event);
    if (error)
        return eddy_fail_system(-error, "can't watch fd %d", fd);

    fd_table *table = &loop->fds;
    fd_entry *entry = &table->entries[fd];
    if (!fd_interest(entry)) {
        if (++table->listened > table->most_listened)
            table->most_listened = table->listened;
        table->referenced++;
        entry->streak = 0;
    }
    entry->listeners[direction] = (fd_listener){fn, arg};
    forget_call(table, fd, event);
    /* The event may be another file's. Dropping it unasked would starve a reader that is re-added.
     */
    if (entry->flags & event && !is_ready(fd, event))
        entry->flags ^= (uint8_t)event;
    return 0;
}

int eddy_add_reader(eddy_loop *loop, int fd, eddy_io_fn fn, void *arg)
{
    return add(loop, fd, READER, fn, arg);
}

int eddy_add_writer(eddy_loop *loop, int fd, eddy_io_fn fn, void *arg)
{
    return add(loop, fd, WRITER, fn, arg);
}

/* Removes the listeners for `events`. */
static void remove_listeners(eddy_loop *loop, int fd, unsigned events)
{
    fd_entry *entry = loop ? fd_find(&loop->fds, fd) : NULL;
    if (!entry || !(fd_interest(entry) & events))
        return;
    fd_table *table = &loop->fds;
    for (unsigned direction = 0; direction < DIRECTIONS; direction++)
        if (events & 1U << direction)
            entry->listeners[direction].fn = NULL;
    entry->flags &= (uint8_t)~events;
    forget_call(table, fd, events);

    unsigned interest = fd_interest(entry);
    if (!interest) {
        table->listened--;
        table->referenced -= !(entry->flags & FD_UNREFERENCED);
        leave_always_ready(table, entry);
        entry->flags &= FD_IN_READY_LIST;
        if (unlikely(has_surplus(table)))
            trim_request(&loop->trim);
    }

    /* Callers often remove a listener between a failed call and their look at errno. */
    int saved = errno;
    narrow(loop, fd, interest);
    /* The old instance may hold the file. If no new one starts, the next tick says so. */
    if (loop->instance.stale && !loop_is_inherited(loop))
        (void)instance_prepare(loop);
    errno = saved;
}

void eddy_remove_reader(eddy_loop *loop, int fd)
{
    remove_listeners(loop, fd, EDDY_READABLE);
}

void eddy_remove_writer(eddy_loop *loop, int fd)
{
    remove_listeners(loop, fd, EDDY_WRITABLE);
}

void eddy_remove_fd(eddy_loop *loop, int fd)
{
    remove_listeners(loop, fd, BOTH_WAYS);
}

bool eddy_reference_fd(eddy_loop *loop, int fd, bool referenced)
{
    fd_entry *entry = loop ? fd_find(&loop->fds, fd) : NULL;
    if (!entry || !fd_interest(entry))
        return false;
    loop->fds.referenced -= !(entry->flags & FD_UNREFERENCED);
    loop->fds.referenced += referenced;
    entry->flags =
        (uint8_t)((entry->flags & ~FD_UNREFERENCED) | (referenced ? 0 : FD_UNREFERENCED));
    return true;
}

/* From a backend's report to the listener's call. */

static void note_ready(fd_table *table, int fd, unsigned events)
{
    fd_entry *entry = &table->entries[fd];
    if (!(entry->flags & FD_IN_READY_LIST))
        table->ready[table->ready_count++] = fd;
    entry->flags |= (uint8_t)(events | FD_IN_READY_LIST);
}

void eddy_backend_ready(eddy_loop *loop, int fd, uint32_t token, unsigned events)
{
    if (unlikely(!loop))
        return;
    if (fd == loop->waker.read_fd && (!token || token == WAKER_TOKEN)) {
        loop->waker.needs_drain = true;
        return;
    }
    const fd_entry *entry = fd_find(&loop->fds, fd);
    if (likely(entry && entry->watched && (!token || token == entry->token)))
        note_ready(&loop->fds, fd, events & (entry->watched | (unsigned)EDDY_NOT_OPEN));
    else if (token)
        loop->instance.stale = true;
}

void eddy_fd_report_files(fd_table *table)
{
    for (size_t i = 0; i < table->always_ready_count; i++) {
        int fd = table->always_ready[i];
        note_ready(table, fd, fd_interest(&table->entries[fd]));
    }
}

/*
 * A registration can outlive a descriptor that was closed without being removed, and then reports
 * for ever, as may the number's next file. This tells both from a descriptor that is simply busy.
 */
static NOINLINE void check_still_open(eddy_loop *loop, int fd)
{
    unsigned interest = fd_interest(&loop->fds.entries[fd]);
    if (!interest || instance_prepare(loop) || loop->fds.entries[fd].flags & FD_FOUND_CLOSED)
        return;
    if (is_lost(loop, fd) || watch(loop, fd, interest) == -EBADF)
        stop_watching_closed(loop, fd);
}

static inline void call(eddy_loop *loop, int fd, unsigned direction)
{
    fd_table *table = &loop->fds;
    fd_entry *entry = &table->entries[fd];
    unsigned event = 1U << direction;
    if (!(entry->flags & event))
        return;
    entry->flags ^= (uint8_t)event;

    fd_listener target = entry->listeners[direction];
    table->calling_fd = fd;
    table->calling_event = event;
    loop->ran_callback = true;
    bool observed = observe(loop, direction == READER ? CALL_READER : CALL_WRITER, (uint64_t)fd,
                            (eddy_any_fn)target.fn);
    /* NOLINTNEXTLINE(clang-analyzer-core.CallAndMessage): a listener's events go with it. */
    bool keep = target.fn(loop, fd, target.arg);
    if (unlikely(observed))
        eddy_handler_end(loop);
    if (!keep)
        remove_listeners(loop, fd, table->calling_event);
}

static inline bool is_due_for_check(fd_entry *entry, uint8_t phase)
{
    bool follows = (uint8_t)(entry->last_phase + 1) == phase;
    entry->last_phase = phase;
    entry->streak = follows ? (uint8_t)(entry->streak + 1) : 1;
    if (likely(entry->streak % CHECKED_STREAK || entry->streak & (entry->streak - 1)))
        return false;
    /* The count wraps, and goes on from its last doubling. */
    if (entry->streak == 0)
        entry->streak = UINT8_MAX / 2 + 1;
    return true;
}

static int compare_fds(const void *a, const void *b)
{
    return *(const int *)a - *(const int *)b;
}

void eddy_fd_dispatch(eddy_loop *loop)
{
    fd_table *table = &loop->fds;
    table->phase++;
    /* Each kernel call has an order of its own, and a test must run the same way every time. */
    if (unlikely(loop->clock.is_virtual))
        qsort(table->ready, table->ready_count, sizeof *table->ready, compare_fds);
    for (size_t i = 0; i < table->ready_count; i++) {
        int fd = table->ready[i];
        fd_entry *entry = &table->entries[fd];
        entry->flags ^= FD_IN_READY_LIST;
        if (unlikely(entry->flags & EDDY_NOT_OPEN))
            stop_watching_closed(loop, fd);
        else if (unlikely(is_due_for_check(entry, table->phase)))
            check_still_open(loop, fd);
        call(loop, fd, READER);
        call(loop, fd, WRITER);
    }
    table->ready_count = 0;
}
