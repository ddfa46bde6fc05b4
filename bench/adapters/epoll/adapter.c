#include "adapter.h"

#include "library.h"

void library_choose(const char *variant)
{
    (void)variant;
}

const char *library_probe(void)
{
    loop_open();
    return "";
}

event_loop *loop_open(void)
{
    static _Thread_local event_loop loop;
    loop.fd = epoll_create1(EPOLL_CLOEXEC);
    if (loop.fd < 0)
        fail_system("epoll_create1");
    return &loop;
}
