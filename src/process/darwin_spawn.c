#include "darwin_spawn.h"

#include <errno.h>
#include <limits.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>

/* Given a relative program and a folder, posix_spawn() starts it and then reports ENOENT. */
static int make_absolute(const launch_plan *plan, char path[PATH_MAX])
{
    char folder[PATH_MAX] = "";
    bool joins = plan->options->folder && plan->path[0] != '/';
    if (joins && !realpath(plan->options->folder, folder))
        return errno;
    int length = snprintf(path, PATH_MAX, "%s%s%s", folder, joins ? "/" : "", plan->path);
    return length < PATH_MAX ? 0 : ENAMETOOLONG;
}

static int add_actions(posix_spawn_file_actions_t *actions, const launch_plan *plan)
{
    int error = 0;
    for (size_t i = 0; i < plan->fds.count && !error; i++) {
        const fd_move *move = &plan->fds.moves[i];
        error = move->from == move->to
                    ? posix_spawn_file_actions_addinherit_np(actions, move->to)
                    : posix_spawn_file_actions_adddup2(actions, move->from, move->to);
    }
    if (!error && plan->options->folder)
        error = posix_spawn_file_actions_addchdir_np(actions, plan->options->folder);
    return error;
}

static void set_attributes(posix_spawnattr_t *attributes, const eddy_spawn_options *options)
{
    sigset_t signals;
    sigemptyset(&signals);
    posix_spawnattr_setsigmask(attributes, &signals);
    sigfillset(&signals);
    sigdelset(&signals, SIGKILL);
    sigdelset(&signals, SIGSTOP);
    posix_spawnattr_setsigdefault(attributes, &signals);

    int flags = POSIX_SPAWN_SETSIGMASK;
    if (!options->keep_ignored_signals)
        flags |= POSIX_SPAWN_SETSIGDEF;
    if (!options->inherit_fds)
        flags |= POSIX_SPAWN_CLOEXEC_DEFAULT;
    if (options->new_session)
        flags |= POSIX_SPAWN_SETSID;
    else if (options->new_group)
        flags |= POSIX_SPAWN_SETPGROUP;
    posix_spawnattr_setflags(attributes, (short)flags);
}

static int spawn(const launch_plan *plan, const posix_spawn_file_actions_t *actions, pid_t *pid)
{
    char path[PATH_MAX];
    posix_spawnattr_t attributes;
    int error = make_absolute(plan, path);
    if (!error)
        error = posix_spawnattr_init(&attributes);
    if (error)
        return error;
    set_attributes(&attributes, plan->options);
    do
        error = posix_spawn(pid, path, actions, &attributes, plan->argv, plan->environment);
    while (error == EINTR);
    posix_spawnattr_destroy(&attributes);
    return error;
}

bool eddy_darwin_spawn(const launch_plan *plan, pid_t *pid, int *error)
{
    if (plan->options->identity || plan->terminal >= 0)
        return false;
    posix_spawn_file_actions_t actions;
    *error = posix_spawn_file_actions_init(&actions);
    if (*error)
        return true;
    *error = add_actions(&actions, plan);
    /* File actions refuse descriptors from OPEN_MAX up, whatever the process's limit is. */
    bool is_possible = *error != EBADF;
    if (!*error)
        *error = spawn(plan, &actions, pid);
    else if (!is_possible)
        *error = 0;
    posix_spawn_file_actions_destroy(&actions);
    return is_possible;
}
