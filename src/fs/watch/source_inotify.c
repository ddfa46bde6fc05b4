#include "source.h"

#include "base/descriptor.h"

#include <eddy/error.h>

#include <stdalign.h>
#include <sys/inotify.h>
#include <sys/vfs.h>

enum {
    BATCH_BYTES = 16384,
    SELF_EVENTS = IN_MOVE_SELF | IN_DELETE_SELF,
    NAME_EVENTS = IN_CREATE | IN_DELETE | IN_MOVED_FROM | IN_MOVED_TO,
    /* Closing is the only sign of writes through mmap(). */
    WRITE_EVENTS = IN_MODIFY | IN_CLOSE_WRITE,
};

/* inotify_init1() gives EMFILE for either of two limits. */
static bool has_spare_descriptor(void)
{
    int fd = open("/", O_PATH | O_CLOEXEC);
    return fd >= 0 && close(fd) == 0;
}

int eddy_source_open(event_source *source)
{
    source->fd = fd_off_stdio(inotify_init1(IN_NONBLOCK | IN_CLOEXEC));
    if (source->fd >= 0)
        return 0;
    if (errno != EMFILE)
        return eddy_fail_system(errno, "inotify_init1");
    return eddy_fail(EMFILE, "the limit on %s has been reached",
                     has_spare_descriptor() ? "inotify instances (fs.inotify.max_user_instances)"
                                            : "open files (RLIMIT_NOFILE, ulimit -n)");
}

void eddy_source_close(event_source *source, bool forked)
{
    (void)forked;
    close(source->fd);
}

int eddy_source_add(event_source *source, const char *path, enum interest interest, source_id *id)
{
    static const uint32_t masks[] = {
        [INTEREST_PLACE] = IN_ONLYDIR,
        [INTEREST_NAMES] = IN_ONLYDIR | NAME_EVENTS | IN_ATTRIB,
        [INTEREST_ENTRIES] = IN_ONLYDIR | NAME_EVENTS | IN_ATTRIB | WRITE_EVENTS,
        [INTEREST_FILE] = IN_ATTRIB | WRITE_EVENTS,
    };
    uint32_t mask = masks[interest] | SELF_EVENTS | IN_DONT_FOLLOW | IN_EXCL_UNLINK | IN_MASK_ADD;
    int number = inotify_add_watch(source->fd, path, mask);
    if (number >= 0) {
        *id = (source_id)number;
        return 0;
    }
    if (errno == ENOSPC)
        return eddy_fail(ENOSPC, "the limit on inotify watches (fs.inotify.max_user_watches) has "
                                 "been reached");
    return eddy_fail_system(errno, "inotify_add_watch");
}

void eddy_source_remove(event_source *source, source_id id, bool forked)
{
    /* The kernel may have dropped it already, but doesn't reuse a number until they run out. */
    if (!forked)
        inotify_rm_watch(source->fd, (int)id);
}

static unsigned news_of(uint32_t mask)
{
    return (mask & (SELF_EVENTS | NAME_EVENTS | IN_UNMOUNT | IN_IGNORED) ? NEWS_PLACE : 0U) |
           (mask & IN_MODIFY ? NEWS_CONTENTS : 0U) | (mask & IN_ATTRIB ? NEWS_ATTRIBUTES : 0U) |
           (mask & (IN_CREATE | IN_MOVED_TO) ? NEWS_APPEARED : 0U) |
           (mask & IN_ISDIR ? NEWS_FOLDER : 0U) | (mask & IN_Q_OVERFLOW ? NEWS_LOST : 0U);
}

void eddy_source_read(event_source *source, news_fn fn, void *arg)
{
    alignas(struct inotify_event) char batch[BATCH_BYTES];
    ssize_t size = read(source->fd, batch, sizeof batch);
    if (size < 0 && errno != EAGAIN && errno != EINTR)
        fn(arg, 0, "", NEWS_LOST);
    for (ssize_t at = 0; at < size;) {
        const struct inotify_event *event = (const void *)(batch + at);
        fn(arg, (source_id)event->wd, event->len ? event->name : "", news_of(event->mask));
        at += (ssize_t)(sizeof *event + event->len);
    }
}

bool eddy_source_names_entries(void)
{
    return true;
}

bool eddy_source_is_deaf_to(const char *path)
{
    /* Several of these numbers are in no header. */
    static const uint32_t types[] = {
        0x00006969, /* NFS */
        0x0000517b, /* SMB */
        0xff534d42, /* CIFS */
        0xfe534d42, /* SMB2 */
        0x01021997, /* 9P, as in WSL and virtual machines */
        0x65735546, /* FUSE, with sshfs and virtiofs */
        0x00c36400, /* Ceph */
        0x5346414f, /* OpenAFS */
        0x6b414653, /* kAFS */
        0x73757245, /* Coda */
        0x01161970, /* GFS2 */
        0x7461636f, /* OCFS2 */
        0x0bd00bd0, /* Lustre */
        0x47504653, /* GPFS */
        0x786f4256, /* VirtualBox's shared folders */
        0x00009fa0, /* proc */
        0x62656572, /* sysfs */
    };
    struct statfs status;
    if (statfs(path, &status) < 0)
        return false;
    for (size_t i = 0; i < sizeof types / sizeof *types; i++)
        if ((uint32_t)status.f_type == types[i])
            return true;
    return false;
}
