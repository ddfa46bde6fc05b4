/*
 * libuv watches one folder at a time on Linux, so the tree is walked by hand. This is the least
 * that will do: it blocks the loop, and doesn't follow folders that are made or renamed later.
 */
#include "watching.h"

#include <limits.h>
#include <stdlib.h>

/* Each handle's `data` is the one before it. */
static uv_fs_event_t *newest;

static void on_change(uv_fs_event_t *handle, const char *name, int events, int status)
{
    (void)handle, (void)name, (void)events;
    checked(status);
    changes_heard++;
}

void tree_watch(event_loop *loop, const char *path)
{
    uv_fs_event_t *handle = allocate(1, sizeof *handle);
    checked(uv_fs_event_init(loop, handle));
    int error = uv_fs_event_start(handle, on_change, path, 0);
    if (error)
        skip(uv_strerror(error));
    handle->data = newest;
    newest = handle;

    uv_fs_t listing;
    checked(uv_fs_scandir(loop, &listing, path, 0, NULL));
    for (uv_dirent_t entry; uv_fs_scandir_next(&listing, &entry) == 0;) {
        if (entry.type != UV_DIRENT_DIR)
            continue;
        char inner[PATH_MAX];
        (void)snprintf(inner, sizeof inner, "%s/%s", path, entry.name);
        tree_watch(loop, inner);
    }
    uv_fs_req_cleanup(&listing);
}

static void on_close(uv_handle_t *handle)
{
    free(handle);
}

void tree_unwatch(event_loop *loop)
{
    for (; newest; newest = newest->data)
        uv_close((uv_handle_t *)newest, on_close);
    loop_run(loop);
}
