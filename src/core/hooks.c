#include "loop_state.h"

#include <errno.h>

static bool is_hook(eddy_hook when)
{
    return (unsigned)when < HOOK_KINDS;
}

int eddy_add_hook(eddy_loop *loop, eddy_hook when, eddy_fn fn, void *arg)
{
    if (!loop || !fn)
        return eddy_reject_null(loop, "add a hook");
    if (!is_hook(when))
        return eddy_fail(EINVAL, "can't add a hook: %d is not an eddy_hook", (int)when);
    listener hook = {.fn = (eddy_any_fn)fn, .arg = arg};
    listener_array *list = &loop->hooks[when];
    return eddy_listeners_find(list, hook.fn, arg, 0) ? 0 : eddy_listeners_add(list, hook);
}

void eddy_remove_hook(eddy_loop *loop, eddy_hook when, eddy_fn fn, void *arg)
{
    if (!loop || !is_hook(when))
        return;
    listener_array *list = &loop->hooks[when];
    listener *hook = eddy_listeners_find(list, (eddy_any_fn)fn, arg, 0);
    if (hook)
        listeners_remove(list, hook);
}

void eddy_hooks_run(eddy_loop *loop, eddy_hook when)
{
    listener_array *list = &loop->hooks[when];
    for (size_t i = 0, length = listeners_begin_run(list); i < length; i++) {
        listener hook = list->items[i];
        if (!hook.fn)
            continue;
        bool observed = observe(loop, when == EDDY_IDLE ? CALL_IDLE : CALL_HOOK, 0, hook.fn);
        ((eddy_fn)hook.fn)(loop, hook.arg);
        if (observed)
            eddy_handler_end(loop);
    }
    listeners_end_run(list);
}
