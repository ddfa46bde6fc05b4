/* kqueue tells only of files that are held open, and never says which entry of a folder changed. */
#include "source.h"

#include "base/descriptor.h"
#include "config.h"

#include <eddy/error.h>

#include <sys/param.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/types.h>
#include <time.h>

#include <sys/event.h>
#include <sys/mount.h>

/* On macOS, this doesn't keep the volume from being unmounted. */
#ifdef O_EVTONLY
#define OPEN_FOR_EVENTS O_EVTONLY
#else
#define OPEN_FOR_EVENTS O_RDONLY
#endif

/* NetBSD 10 raises only the notes that a filter asked for when it was first added. */
#ifdef __NetBSD__
#define WIDENS_FILTERS false
#else
#define WIDENS_FILTERS true
#endif

enum {
    BATCH = 256,
    PLACE_NOTES = NOTE_DELETE | NOTE_RENAME | NOTE_REVOKE,
    CONTENT_NOTES = NOTE_WRITE | NOTE_EXTEND,
};

struct open_file {
    hash_link link;
    dev_t device;
    ino_t inode;
    int fd;
    unsigned notes;
    /* Its file system has gone, and another may come to use the same numbers. */
    bool is_revoked;
};

static int fail_to_open(int error, const char *call)
{
    if (error == EMFILE)
        return eddy_fail(EMFILE, "the limit on open files (RLIMIT_NOFILE, ulimit -n) is too low");
    if (error == ENFILE)
        return eddy_fail(ENFILE, "the system's limit on open files (kern.maxfiles) is too low");
    return eddy_fail_system(error, "%s", call);
}

int eddy_source_open(event_source *source)
{
    source->fd = fd_off_stdio(kqueue());
    if (source->fd < 0)
        return fail_to_open(errno, "kqueue");
    fcntl(source->fd, F_SETFD, FD_CLOEXEC);
    return 0;
}

void eddy_source_close(event_source *source, bool forked)
{
    /* A child doesn't inherit the queue, and may have given its number to another file. */
    if (!forked)
        close(source->fd);
}

/* A big tree would take every descriptor, so the last quarter is left to the program. */
static bool is_needed_elsewhere(int fd)
{
    /* On macOS, getrlimit() leaves out the cap that kern.maxfilesperproc sets. */
    int limit = getdtablesize();
    return fd >= limit - limit / 4;
}

static int ask_for(event_source *source, struct open_file *file, unsigned notes)
{
    if (!(notes & ~file->notes))
        return 0;
    struct kevent change;
    EV_SET(&change, (uintptr_t)file->fd, EVFILT_VNODE, EV_ADD | EV_CLEAR, file->notes | notes, 0,
           (__typeof__(change.udata))file);
    if (kevent(source->fd, &change, 1, NULL, 0, NULL) < 0)
        return eddy_fail_system(errno, "kevent");
    file->notes |= notes;
    return 0;
}

/* Takes `fd`. */
static int add_file(event_source *source, int fd, unsigned notes, source_id *id)
{
    struct stat status;
    if (fstat(fd, &status) < 0) {
        int error = errno;
        close(fd);
        return eddy_fail_system(error, "fstat");
    }
    uint64_t hash = hash_number((uint64_t)status.st_ino ^ hash_number((uint64_t)status.st_dev));
    HASH_FOR_EACH (link, &source->files, hash) {
        struct open_file *file = OWNER_OF(link, struct open_file, link);
        if (file->device == status.st_dev && file->inode == status.st_ino && !file->is_revoked) {
            close(fd);
            *id = (source_id)file;
            return ask_for(source, file, notes);
        }
    }
    if (is_needed_elsewhere(fd)) {
        close(fd);
        return fail_to_open(EMFILE, "open");
    }
    struct open_file *file = eddy_alloc(sizeof *file);
    if (!file || hash_add(&source->files, &file->link, hash)) {
        close(fd);
        eddy_free(file);
        return -ENOMEM;
    }
    file->device = status.st_dev;
    file->inode = status.st_ino;
    file->fd = fd;
    *id = (source_id)file;
    int error = ask_for(source, file, notes);
    if (error)
        eddy_source_remove(source, *id, false);
    return error;
}

int eddy_source_add(event_source *source, const char *path, enum interest interest, source_id *id)
{
    /* A FIFO may just have taken the file's name, and opening that must not wait. */
    int flags = OPEN_FOR_EVENTS | O_NONBLOCK | O_NOCTTY | O_NOFOLLOW | O_CLOEXEC;
    int fd = fd_off_stdio(open(path, interest == INTEREST_FILE ? flags : flags | O_DIRECTORY));
    if (fd < 0)
        return fail_to_open(errno, "open");
    unsigned notes = interest == INTEREST_PLACE && WIDENS_FILTERS ? 0 : CONTENT_NOTES | NOTE_ATTRIB;
    return add_file(source, fd, notes | PLACE_NOTES, id);
}

void eddy_source_remove(event_source *source, source_id id, bool forked)
{
    (void)forked;
    struct open_file *file = (struct open_file *)id;
    hash_remove(&source->files, &file->link);
    /* This drops its filter, with any event that is waiting. */
    close(file->fd);
    eddy_free(file);
}

void eddy_source_read(event_source *source, news_fn fn, void *arg)
{
    static const struct timespec no_wait;
    struct kevent events[BATCH];
    int count = kevent(source->fd, NULL, 0, events, BATCH, &no_wait);
    if (count < 0 && errno != EINTR)
        fn(arg, 0, "", NEWS_LOST);
    for (int i = 0; i < count; i++) {
        struct open_file *file = (struct open_file *)events[i].udata;
        unsigned notes = events[i].fflags;
        file->is_revoked |= (notes & NOTE_REVOKE) != 0;
        fn(arg, (source_id)file, "",
           (notes & PLACE_NOTES ? NEWS_PLACE : 0U) | (notes & CONTENT_NOTES ? NEWS_CONTENTS : 0U) |
               (notes & NOTE_ATTRIB ? NEWS_ATTRIBUTES : 0U));
    }
}

bool eddy_source_names_entries(void)
{
    return false;
}

#if EDDY_HAVE_ST_LOCAL
bool eddy_source_is_deaf_to(const char *path)
{
    struct statvfs status;
    return statvfs(path, &status) == 0 && !(status.f_flag & ST_LOCAL);
}
#elif EDDY_HAVE_MNT_LOCAL
bool eddy_source_is_deaf_to(const char *path)
{
    struct statfs status;
    return statfs(path, &status) == 0 && !(status.f_flags & MNT_LOCAL);
}
#else
bool eddy_source_is_deaf_to(const char *path)
{
    (void)path;
    return false;
}
#endif
