#include "start.h"

#include "launch.h"
#include "platform.h"
#include "search.h"

#include <eddy/layer.h>

#include <errno.h>
#include <string.h>
#include <unistd.h>

/* Weak, because on FreeBSD the program defines it, and a library is linked without the program. */
extern char **environ __attribute__((weak)); /* NOLINT(readability-redundant-declaration) */

static int check(const eddy_spawn_options *options)
{
    const eddy_identity *identity = options->identity;
    if (options->reserved[0] || options->reserved[1] || options->reserved_int)
        return eddy_fail(EINVAL, "eddy_spawn_options sets a field that eddy %s lacks",
                         eddy_version());
    if (options->parent_death_signal && !eddy_has_death_signal())
        return eddy_fail(ENOTSUP, "this system has no `parent_death_signal`");
    /* The system would take -1 for "stay as you are". */
    if (identity && (identity->user == (uid_t)-1 || identity->group == (gid_t)-1))
        return eddy_fail(EINVAL, "a child's `identity` needs both a user and a group, not -1");
    if (identity && identity->group_count && !identity->groups)
        return eddy_fail(EINVAL, "`group_count` is %zu, but `groups` is NULL",
                         identity->group_count);
    return eddy_child_fds_check(options);
}

static const char **rename_first(const char *const argv[], const char *first)
{
    size_t count = 1;
    while (argv[count++])
        continue;
    const char **renamed = eddy_resize(NULL, count, sizeof *renamed);
    if (renamed) {
        memcpy((void *)renamed, (const void *)argv, count * sizeof *renamed);
        renamed[0] = first;
    }
    return renamed;
}

static pid_t launch(const char *path, const char *const argv[], const eddy_spawn_options *options,
                    const stdio_ends *ends)
{
    const char **renamed = options->argv0 ? rename_first(argv, options->argv0) : NULL;
    if (options->argv0 && !renamed)
        return -ENOMEM;
    launch_plan plan = {
        .path = path,
        .argv = (char *const *)(uintptr_t)(renamed ? renamed : argv),
        .environment =
            options->environment ? (char *const *)(uintptr_t)options->environment : environ,
        .options = options,
        .terminal = ends->pty.opened,
    };
    int error = eddy_child_fds_plan(&plan.fds, ends->child, options);
    pid_t pid = error ? error : eddy_launch(&plan);
    eddy_child_fds_free(&plan.fds);
    eddy_free((void *)renamed);
    return pid;
}

pid_t eddy_start_program(eddy_loop *loop, const char *const argv[],
                         const eddy_spawn_options *options, stdio_ends *ends, void *arg)
{
    char path[PATH_MAX];
    int error = check(options);
    if (!error)
        error = eddy_find_program(argv[0], options, path);
    if (error)
        return error;
    error = eddy_stdio_ends_open(ends, loop, options, arg);
    pid_t pid = error ? error : launch(path, argv, options, ends);
    if (pid < 0)
        eddy_stdio_ends_settle(ends, false);
    return pid;
}
