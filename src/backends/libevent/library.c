#include "library.h"

#include "config.h"

#include <eddy/error.h>

#include <event2/event_struct.h>

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

enum {
    /* A queue, a pair for signals, and perhaps a timer. */
    FDS_PER_BASE = 4
};

/*
 * Any libevent function that the program already has captures the calls that a copy loaded here
 * makes to itself. So a real libevent is shared, and libev's imitation rules this backend out.
 */
static int open_library(void **handle)
{
    void *address = dlsym(RTLD_DEFAULT, "event_get_version");
    if (!address)
        return eddy_open_library(EDDY_LIBEVENT_FILE, handle);

    const char *(*get_version)(void);
    memcpy(&get_version, &address, sizeof get_version);
    if (strncmp(get_version(), "2.", 2) != 0)
        return eddy_fail(ENOTSUP,
                         "library clash: this program's libevent functions are those of version "
                         "%s, probably libev's imitation; link libevent before libev",
                         get_version());
    *handle = RTLD_DEFAULT;
    return 0;
}

int eddy_load_libevent(struct libevent_functions *call)
{
    static struct libevent_functions cache;
    static const char *const names[] = {LIBEVENT_FUNCTIONS(LOADER_NAME)};
    static struct loader loader = {
        .open = open_library,
        .cache = &cache,
        .names = names,
        .count = sizeof names / sizeof *names,
    };
    int error = eddy_load_functions(&loader, call);
    if (!error && call->event_get_struct_event_size() > sizeof(struct event))
        return eddy_fail(ENOTSUP, "library clash: libevent is newer than the one built against");
    return error;
}

/* libevent ends the process if it runs out of descriptors while making a base. */
static int check_spare_fds(void)
{
    int fds[FDS_PER_BASE];
    int count = 0;
    for (int fd = open("/", O_RDONLY | O_CLOEXEC); fd >= 0; fd = fcntl(fd, F_DUPFD_CLOEXEC, 0)) {
        fds[count++] = fd;
        if (count == FDS_PER_BASE)
            break;
    }
    int error = count < FDS_PER_BASE && (errno == EMFILE || errno == ENFILE) ? errno : 0;
    while (count)
        close(fds[--count]);
    return error ? eddy_fail_system(error, "refused by the kernel: descriptors for libevent") : 0;
}

int eddy_make_event_base(const struct libevent_functions *call, bool precise_timer,
                         struct event_base **base)
{
    int error = check_spare_fds();
    if (error)
        return error;
    struct event_config *config = call->event_config_new();
    /* libevent's select fails as a whole on one closed descriptor. */
    bool configured = config && call->event_config_avoid_method(config, "select") == 0;
    if (configured) {
        call->event_config_set_flag(config,
                                    EVENT_BASE_FLAG_NOLOCK | EVENT_BASE_FLAG_IGNORE_ENV |
                                        (precise_timer ? EVENT_BASE_FLAG_PRECISE_TIMER : 0));
        *base = call->event_base_new_with_config(config);
    }
    if (config)
        call->event_config_free(config);
    return configured && *base ? 0 : eddy_fail(ENOMEM, "out of memory: libevent can't make a base");
}
