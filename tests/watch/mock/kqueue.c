/*
 * One kqueue, made of inotify. It says no more than a BSD kernel does: no names, nothing of the
 * files in a folder, and one event for all that has happened to a file since the last.
 */
#include <sys/event.h>
#undef close

#include "support/test.h"

#include <stdalign.h>
#include <sys/inotify.h>
#include <sys/stat.h>

enum {
    MOST_FDS = 4096
};

static struct filter {
    int number;
    unsigned wanted, pending;
    nlink_t links;
    void *udata;
} filters[MOST_FDS];

static int the_queue = -1, fd_limit;
static pid_t owner;

int kqueue(void)
{
    /* A child doesn't inherit a real queue, so the library doesn't close it there. */
    if (the_queue >= 0) {
        CHECK_NE(owner, getpid());
        close(the_queue);
    }
    memset(filters, 0, sizeof filters);
    owner = getpid();
    return the_queue = inotify_init1(IN_NONBLOCK);
}

int mock_close(int fd)
{
    if (fd == the_queue) {
        the_queue = -1;
    } else if (fd < MOST_FDS && filters[fd].number) {
        if (owner == getpid())
            inotify_rm_watch(the_queue, filters[fd].number);
        filters[fd] = (struct filter){0};
    }
    return close(fd);
}

static nlink_t links_of(int fd)
{
    struct stat status;
    while (fstat(fd, &status) < 0)
        ;
    return S_ISDIR(status.st_mode) ? status.st_nlink > 0 : status.st_nlink;
}

static int add(const struct kevent *change)
{
    int fd = (int)change->ident;
    CHECK(fd < MOST_FDS && change->filter == EVFILT_VNODE && change->flags == (EV_ADD | EV_CLEAR));
    char path[64];
    snprintf(path, sizeof path, "/proc/self/fd/%d", fd);
    uint32_t mask = IN_MOVE_SELF | IN_ATTRIB;
    if (change->fflags & NOTE_WRITE)
        mask |= IN_MODIFY | IN_CREATE | IN_DELETE | IN_MOVE;
    int number = inotify_add_watch(the_queue, path, mask);
    if (number < 0)
        return -1;
    filters[fd] =
        (struct filter){number, change->fflags, filters[fd].pending, links_of(fd), change->udata};
    fd_limit = fd < fd_limit ? fd_limit : fd + 1;
    return 0;
}

static unsigned notes_of(const struct inotify_event *event)
{
    if (event->len)
        return event->mask & (IN_CREATE | IN_DELETE | IN_MOVE) ? NOTE_WRITE : 0;
    return (event->mask & IN_MOVE_SELF ? NOTE_RENAME : 0U) |
           (event->mask & IN_MODIFY ? NOTE_WRITE : 0U) |
           (event->mask & IN_ATTRIB ? NOTE_ATTRIB : 0U);
}

static void gather(void)
{
    alignas(struct inotify_event) char batch[4096];
    for (ssize_t size; (size = read(the_queue, batch, sizeof batch)) > 0;)
        for (ssize_t at = 0; at < size;) {
            const struct inotify_event *event = (const void *)(batch + at);
            CHECK(!(event->mask & IN_Q_OVERFLOW));
            for (int fd = 0; fd < fd_limit; fd++)
                if (filters[fd].number == event->wd)
                    filters[fd].pending |= notes_of(event);
            at += (ssize_t)(sizeof *event + event->len);
        }
}

int kevent(int queue, const struct kevent *changes, int change_count, struct kevent *events,
           int room, const struct timespec *timeout)
{
    CHECK(queue == the_queue && owner == getpid());
    if (change_count)
        return add(changes);
    CHECK(timeout && !timeout->tv_sec && !timeout->tv_nsec);
    gather();
    int count = 0;
    for (int fd = 0; fd < fd_limit; fd++) {
        struct filter *filter = &filters[fd];
        if (!filter->number)
            continue;
        /* inotify keeps quiet about the removal of a file that is open. */
        nlink_t links = links_of(fd);
        unsigned notes = (filter->pending | (links < filter->links ? NOTE_DELETE : 0U));
        filter->links = links;
        filter->pending = 0;
        if (!(notes &= filter->wanted))
            continue;
        /* What didn't fit couldn't make the descriptor readable again. */
        CHECK(count < room);
        EV_SET(&events[count++], (uintptr_t)fd, EVFILT_VNODE, EV_CLEAR, notes, 0, filter->udata);
    }
    return count;
}
