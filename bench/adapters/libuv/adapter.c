#include "adapter.h"

#include "library.h"

#include <string.h>

uv_async_t post_waker;
bool writes_one_by_one;

void library_choose(const char *variant)
{
    writes_one_by_one = strcmp(variant, "each") == 0;
}

const char *library_probe(void)
{
    loop_close(loop_open());
    return uv_version_string();
}

/* No workload has two loops at once on a thread. */
event_loop *loop_open(void)
{
    static _Thread_local event_loop loop;
    checked(uv_loop_init(&loop));
    return &loop;
}

static void on_wake(uv_async_t *waker)
{
    (void)waker;
    mailbox_deliver();
}

event_loop *loop_open_for_posts(void)
{
    event_loop *loop = loop_open();
    checked(uv_async_init(loop, &post_waker, on_wake));
    return loop;
}
