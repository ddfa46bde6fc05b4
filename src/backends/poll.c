/* The poll backend: a dense array for the kernel, and each descriptor's place in it. */
#include "base/array.h"
#include "builtin.h"
#include "support/poll_call.h"

#include <errno.h>

struct poll_state {
    eddy_loop *loop;
    struct pollfd *entries;
    size_t count, entries_capacity;
    /* Indexed by descriptor; only those being watched are valid. */
    unsigned *places;
    size_t places_capacity;
};

static int poll_open(eddy_loop *loop, void **state)
{
    struct poll_state *self = eddy_alloc(sizeof *self);
    if (!self)
        return -ENOMEM;
    self->loop = loop;
    *state = self;
    return 0;
}

static void poll_close(void *state, bool forked)
{
    (void)forked;
    struct poll_state *self = state;
    eddy_free(self->entries);
    eddy_free(self->places);
    eddy_free(self);
}

static int append(struct poll_state *self, int fd)
{
    if (!ARRAY_RESERVE(self->places, self->places_capacity, (size_t)fd + 1) ||
        !ARRAY_RESERVE(self->entries, self->entries_capacity, self->count + 1))
        return -ENOMEM;
    self->places[fd] = (unsigned)self->count;
    self->entries[self->count++] = (struct pollfd){.fd = fd};
    return 0;
}

static int poll_watch(void *state, int fd, unsigned before, unsigned after, uint32_t token)
{
    (void)token;
    struct poll_state *self = state;
    if (!before) {
        int error = append(self, fd);
        if (error)
            return error;
    }
    unsigned place = self->places[fd];
    if (after) {
        self->entries[place].events = interest_as_poll_bits(after);
    } else {
        self->entries[place] = self->entries[--self->count];
        self->places[self->entries[place].fd] = place;
    }
    return 0;
}

static int poll_wait(void *state, eddy_ns timeout)
{
    struct poll_state *self = state;
    int ready = eddy_poll_for(self->entries, self->count, timeout);
    if (ready < 0)
        return ready;
    for (const struct pollfd *entry = self->entries; ready > 0; entry++) {
        if (entry->revents) {
            eddy_backend_ready(self->loop, entry->fd, 0, poll_bits_as_events(entry->revents));
            ready--;
        }
    }
    return 0;
}

const eddy_backend eddy_poll_backend = {
    .size = sizeof(eddy_backend),
    .name = "poll",
    .flags = EDDY_BACKEND_HAS_SLACK,
    .open = poll_open,
    .close = poll_close,
    .watch = poll_watch,
    .wait = poll_wait,
};
