/* The select backend. It builds its own bitmaps, because the FD_SET macros stop at FD_SETSIZE. */
#define _DARWIN_UNLIMITED_SELECT

#include "base/array.h"
#include "builtin.h"
#include "config.h"
#include "support/poll_call.h"
#include "support/timeout.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <sys/select.h>

typedef EDDY_FD_SET_WORD word;

enum {
    WORD_BITS = sizeof(word) * CHAR_BIT
};

enum set {
    READERS,
    WRITERS,
    /*
     * select shows a hang-up only in the read set, so writers are put there too. One leaves when
     * unread input turns up, which would otherwise end every wait. It is then "muted".
     */
    READERS_AND_WRITERS,
    READABLE,
    WRITABLE,
    SET_COUNT,
};

struct select_state {
    eddy_loop *loop;
    /* SET_COUNT bitmaps of `words` words each. */
    word *bits;
    size_t words;
    /* One more than the highest descriptor watched. */
    int limit;
    size_t watched, writers;
    /* Room for every watched descriptor, for sleeping with muted writers. */
    struct pollfd *entries;
    size_t capacity;
};

static word *bitmap(const struct select_state *self, enum set set)
{
    return self->bits + set * self->words;
}

static bool has(const struct select_state *self, enum set set, int fd)
{
    return bitmap(self, set)[fd / WORD_BITS] >> ((unsigned)fd % WORD_BITS) & 1;
}

static void put(struct select_state *self, enum set set, int fd, bool member)
{
    word *target = &bitmap(self, set)[fd / WORD_BITS];
    word bit = (word)1 << (fd % WORD_BITS);
    *target = member ? *target | bit : *target & ~bit;
}

static bool is_watched(const struct select_state *self, int fd)
{
    return has(self, READERS, fd) || has(self, WRITERS, fd);
}

static size_t words_for(int limit)
{
    return ((size_t)limit + WORD_BITS - 1) / WORD_BITS;
}

static int grow(struct select_state *self, size_t words)
{
    word *bits = eddy_alloc(SET_COUNT * words * sizeof *bits);
    if (!bits)
        return -ENOMEM;
    for (enum set set = READERS; self->bits && set < SET_COUNT; set++)
        memcpy(bits + set * words, bitmap(self, set), self->words * sizeof *bits);
    eddy_free(self->bits);
    self->bits = bits;
    self->words = words;
    return 0;
}

static int select_open(eddy_loop *loop, void **state)
{
    struct select_state *self = eddy_alloc(sizeof *self);
    if (!self || grow(self, sizeof(fd_set) / sizeof(word))) {
        eddy_free(self);
        return -ENOMEM;
    }
    self->loop = loop;
    *state = self;
    return 0;
}

static void select_close(void *state, bool forked)
{
    (void)forked;
    struct select_state *self = state;
    eddy_free(self->bits);
    eddy_free(self->entries);
    eddy_free(self);
}

static int select_watch(void *state, int fd, unsigned before, unsigned after, uint32_t token)
{
    (void)token;
    struct select_state *self = state;
    size_t words = words_for(fd + 1);
    if (words > self->words && grow(self, words * 2))
        return -ENOMEM;
    if (!ARRAY_RESERVE(self->entries, self->capacity, self->watched + !before))
        return -ENOMEM;

    self->watched += !before;
    self->watched -= !after;
    put(self, READERS, fd, after & EDDY_READABLE);
    put(self, WRITERS, fd, after & EDDY_WRITABLE);
    put(self, READERS_AND_WRITERS, fd, after);
    self->writers += (after & EDDY_WRITABLE) != 0;
    self->writers -= (before & EDDY_WRITABLE) != 0;
    if (fd >= self->limit)
        self->limit = fd + 1;
    return 0;
}

/* Done before a wait, which costs as much anyway, so that a removal takes constant time. */
static size_t trim_limit(struct select_state *self)
{
    size_t words = words_for(self->limit);
    while (words && !(bitmap(self, READERS)[words - 1] | bitmap(self, WRITERS)[words - 1]))
        self->limit = (int)(--words * WORD_BITS);
    while (self->limit && !is_watched(self, self->limit - 1))
        self->limit--;
    return words;
}

/* One closed descriptor fails the whole call, which doesn't say which it is. */
static void report_closed(const struct select_state *self)
{
    for (int fd = 0; fd < self->limit; fd++)
        if (is_watched(self, fd) && fcntl(fd, F_GETFD) < 0)
            eddy_backend_ready(self->loop, fd, 0, EDDY_NOT_OPEN);
}

static unsigned events_with_writers(struct select_state *self, int fd)
{
    unsigned events = has(self, READABLE, fd) ? EDDY_READABLE : 0;
    if (has(self, WRITABLE, fd))
        return events | EDDY_WRITABLE;
    if (!has(self, WRITERS, fd))
        return events;
    /* A blocked writer's descriptor is readable: either it has hung up, or it has input. */
    if (eddy_poll_now(fd, EDDY_WRITABLE) & EDDY_WRITABLE)
        return events | EDDY_WRITABLE;
    if (has(self, READERS, fd))
        return events;
    put(self, READERS_AND_WRITERS, fd, false);
    return 0;
}

static void report_ready(struct select_state *self, size_t words)
{
    const word *readable = bitmap(self, READABLE);
    const word *writable = self->writers ? bitmap(self, WRITABLE) : readable;
    for (size_t i = 0; i < words; i++) {
        for (word ready = readable[i] | writable[i]; ready; ready &= ready - 1) {
            int fd = (int)(i * WORD_BITS) + __builtin_ctzll(ready);
            unsigned events = self->writers ? events_with_writers(self, fd) : EDDY_READABLE;
            if (events)
                eddy_backend_ready(self->loop, fd, 0, events);
        }
    }
}

static bool has_muted_writer(const struct select_state *self, size_t words)
{
    for (size_t i = 0; self->writers && i < words; i++)
        if (bitmap(self, WRITERS)[i] & ~bitmap(self, READERS_AND_WRITERS)[i])
            return true;
    return false;
}

/* No set shows a muted writer's hang-up, so poll does the sleeping. Updates `*timeout`. */
static int sleep_with_muted_writers(const struct select_state *self, eddy_ns *timeout)
{
    size_t count = 0;
    for (int fd = 0; fd < self->limit; fd++) {
        unsigned interest = (has(self, READERS, fd) ? EDDY_READABLE : 0U) |
                            (has(self, WRITERS, fd) ? EDDY_WRITABLE : 0U);
        if (interest)
            self->entries[count++] = (struct pollfd){fd, interest_as_poll_bits(interest), 0};
    }
    int ready = eddy_poll_for(self->entries, count, *timeout);
    bool is_over = ready == 0;
    for (size_t i = 0; ready > 0 && i < count; i++) {
        /* What poll can't watch, such as a device on macOS, is left for select to sleep on. */
        unsigned events = poll_bits_as_events(self->entries[i].revents) & ~(unsigned)EDDY_NOT_OPEN;
        is_over |= events != 0;
        if (events && !has(self, READERS_AND_WRITERS, self->entries[i].fd))
            eddy_backend_ready(self->loop, self->entries[i].fd, 0, events);
    }
    if (is_over)
        *timeout = 0;
    return ready < 0 ? ready : 0;
}

static fd_set *copy_set(const struct select_state *self, enum set to, enum set from, size_t words)
{
    return memcpy(bitmap(self, to), bitmap(self, from), words * sizeof(word));
}

static int select_wait(void *state, eddy_ns timeout)
{
    struct select_state *self = state;
    size_t words = trim_limit(self);
    int error = has_muted_writer(self, words) ? sleep_with_muted_writers(self, &timeout) : 0;
    if (error)
        return error;
    fd_set *readable = copy_set(self, READABLE, READERS_AND_WRITERS, words);
    fd_set *writable = self->writers ? copy_set(self, WRITABLE, WRITERS, words) : NULL;
    struct timespec storage;
    int ready = pselect(self->limit, readable, writable, NULL,
                        timeout_as_timespec(timeout, &storage), NULL);
    if (ready < 0 && errno != EBADF)
        return -errno;
    if (ready < 0)
        report_closed(self);
    else if (ready > 0)
        report_ready(self, words);
    return 0;
}

const eddy_backend eddy_select_backend = {
    .size = sizeof(eddy_backend),
    .name = "select",
    .flags = EDDY_BACKEND_HAS_SLACK,
    .open = select_open,
    .close = select_close,
    .watch = select_watch,
    .wait = select_wait,
};
