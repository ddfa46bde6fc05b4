#include "children.h"

#include <eddy/process.h>

static void on_child_exit(eddy_process *child, int status, int signo, void *arg)
{
    (void)child, (void)signo, (void)arg;
    children_done += status == 0;
}

void start_child(event_loop *loop, const char *program)
{
    if (!eddy_spawn(loop, (const char *[]){program, NULL}, NULL, on_child_exit, NULL))
        fail("%s", eddy_last_error());
}
