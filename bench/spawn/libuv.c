#include "children.h"

static void on_child_exit(uv_process_t *child, int64_t status, int signo)
{
    children_done += status == 0 && signo == 0;
    uv_close((uv_handle_t *)child, NULL);
}

void start_child(event_loop *loop, const char *program)
{
    static uv_process_t child;
    uv_stdio_container_t stdio[3];
    for (int fd = 0; fd < 3; fd++)
        stdio[fd] = (uv_stdio_container_t){.flags = UV_INHERIT_FD, .data.fd = fd};
    uv_process_options_t options = {
        .file = program,
        .args = (char *[]){(char *)(uintptr_t)program, NULL},
        .stdio = stdio,
        .stdio_count = 3,
        .exit_cb = on_child_exit,
    };
    checked(uv_spawn(loop, &child, &options));
}
