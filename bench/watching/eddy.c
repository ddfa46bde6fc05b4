#include "watching.h"

#include <eddy/watch.h>

static eddy_watch *tree;
static bool is_ready;

static void on_ready(eddy_watch *watch, void *arg)
{
    (void)arg;
    if (eddy_watch_is_polling(watch))
        skip("the temporary folder has no events");
    is_ready = true;
}

static void on_change(eddy_watch *watch, const eddy_change *change, void *arg)
{
    (void)watch, (void)change, (void)arg;
    changes_heard++;
}

static void on_error(eddy_watch *watch, int error, const char *message, void *arg)
{
    (void)watch, (void)error, (void)arg;
    skip(message);
}

void tree_watch(event_loop *loop, const char *path)
{
    eddy_watch_options options = {.size = sizeof options, .recursive = true};
    eddy_watch_handlers handlers = {
        .size = sizeof handlers, .ready = on_ready, .change = on_change, .error = on_error};
    tree = eddy_watch_path(loop, path, &options, &handlers, NULL);
    if (!tree)
        fail("%s", eddy_last_error());
    for (is_ready = false; !is_ready;)
        loop_wait(loop);
}

void tree_unwatch(event_loop *loop)
{
    eddy_watch_close(tree);
    loop_run(loop);
}
