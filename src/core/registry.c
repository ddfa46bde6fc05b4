/* The table of backends: the one place that names them. */
#include "factory.h"

#include "backends/builtin.h"
#include "config.h"

#include <eddy/layer.h>

#include <errno.h>
#include <stdatomic.h>
#include <string.h>

static __attribute__((unused)) int open_unbuilt(eddy_loop *loop, void **state)
{
    (void)loop;
    (void)state;
    return eddy_fail(ENOSYS, "not built into this library");
}

/* The second step lets the EDDY_BUILT_ macro expand to 0 or 1 before it is pasted. */
#define BACKEND(built, id)    BACKEND_IF(built, id)
#define BACKEND_IF(built, id) BACKEND_##built(id)
#define BACKEND_1(id)         &eddy_##id##_backend
#define BACKEND_0(id)                                                                              \
    &(const eddy_backend)                                                                          \
    {                                                                                              \
        .name = #id, .open = open_unbuilt                                                          \
    }

static const eddy_backend *const built_in[] = {
    BACKEND(EDDY_BUILT_EPOLL, epoll),       BACKEND(EDDY_BUILT_IO_URING, io_uring),
    BACKEND(EDDY_BUILT_KQUEUE, kqueue),     BACKEND(EDDY_BUILT_POLL, poll),
    BACKEND(EDDY_BUILT_SELECT, select),     BACKEND(EDDY_BUILT_LIBEV, libev),
    BACKEND(EDDY_BUILT_LIBEVENT, libevent),
};

enum {
    BUILT_IN = sizeof built_in / sizeof built_in[0]
};

/* The list only grows, so it needs no lock, and no care at a fork. */
typedef struct registered_backend {
    _Atomic(struct registered_backend *) next;
    eddy_backend backend;
    char name[LONGEST_BACKEND_NAME + 1];
} registered_backend;

static _Atomic(registered_backend *) registered;

const eddy_backend *eddy_backend_at(size_t index)
{
    if (index < BUILT_IN)
        return built_in[index];
    registered_backend *each = atomic_load(&registered);
    for (index -= BUILT_IN; each && index > 0; index--)
        each = atomic_load(&each->next);
    return each ? &each->backend : NULL;
}

const char *eddy_backend_name(size_t index)
{
    const eddy_backend *backend = eddy_backend_at(index);
    return backend ? backend->name : NULL;
}

static bool is_valid_name(const char *name)
{
    size_t length = name ? strspn(name, "abcdefghijklmnopqrstuvwxyz0123456789_") : 0;
    return length > 0 && length <= LONGEST_BACKEND_NAME && !name[length];
}

/* Returns false if the name is taken. */
static bool append(registered_backend *added)
{
    if (strcmp(added->name, "auto") == 0)
        return false;
    for (size_t i = 0; i < BUILT_IN; i++)
        if (strcmp(added->name, built_in[i]->name) == 0)
            return false;
    for (_Atomic(registered_backend *) *link = &registered;;) {
        registered_backend *present = NULL;
        if (atomic_compare_exchange_strong(link, &present, added))
            return true;
        if (strcmp(added->name, present->name) == 0)
            return false;
        link = &present->next;
    }
}

int eddy_register_backend(const eddy_backend *backend)
{
    eddy_backend copy;
    int error = eddy_copy_sized(&copy, sizeof copy, backend, "eddy_backend");
    if (error)
        return error;
    if (!is_valid_name(copy.name))
        return eddy_fail(EINVAL,
                         "a backend's name must be 1 to %d of a-z, 0-9 and _, not \"%.40s\"",
                         LONGEST_BACKEND_NAME, copy.name ? copy.name : "");
    if (!copy.open || !copy.close || !copy.watch || !copy.wait)
        return eddy_fail(EINVAL, "backend \"%s\" needs open, close, watch and wait", copy.name);

    registered_backend *added = eddy_alloc(sizeof *added);
    if (!added)
        return -ENOMEM;
    memcpy(added->name, copy.name, strlen(copy.name) + 1);
    added->backend = copy;
    added->backend.name = added->name;
    if (append(added))
        return 0;
    eddy_free(added);
    return eddy_fail(EEXIST, "the backend name \"%s\" is taken", copy.name);
}
