#include "child_fds.h"

#include "platform.h"

#include <eddy/layer.h>

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <unistd.h>

static int number_in_child(const eddy_child_fd *wanted)
{
    return wanted->as ? wanted->as : wanted->fd;
}

int eddy_child_fds_check(const eddy_spawn_options *options)
{
    if (options->fd_count && !options->fds)
        return eddy_fail(EINVAL, "`fd_count` is %zu, but `fds` is NULL", options->fd_count);
    for (size_t i = 0; i < options->fd_count; i++) {
        int fd = options->fds[i].fd, number = number_in_child(&options->fds[i]);
        if (fcntl(fd, F_GETFD) < 0)
            return eddy_fail_system(errno, "can't give fd %d to a child", fd);
        if (number < STDIO_COUNT || number >= getdtablesize())
            return eddy_fail(EINVAL, "can't give fd %d to a child as %d: `fds` is for 3 to %d", fd,
                             number, getdtablesize() - 1);
    }
    return 0;
}

static int compare_targets(const void *left, const void *right)
{
    return ((const fd_move *)left)->to - ((const fd_move *)right)->to;
}

static const fd_move *move_onto(const child_fds *fds, int fd)
{
    return bsearch(&(fd_move){.to = fd}, fds->moves, fds->count, sizeof(fd_move), compare_targets);
}

static bool is_overwritten(const child_fds *fds, int fd)
{
    const fd_move *move = move_onto(fds, fd);
    return move && move->from != fd;
}

/* `lowest` only rises, so that many copies don't each try the same numbers. */
static int copy_aside(const child_fds *fds, int fd, int *lowest)
{
    for (;;) {
        int copy = fcntl(fd, F_DUPFD_CLOEXEC, *lowest);
        if (copy < 0 && errno == EINVAL)
            errno = EMFILE;
        if (copy < 0 || !move_onto(fds, copy))
            return copy;
        close(copy);
        *lowest = copy + 1;
    }
}

int eddy_child_fds_plan(child_fds *fds, const int standard[STDIO_COUNT],
                        const eddy_spawn_options *options)
{
    *fds = (child_fds){eddy_resize(NULL, STDIO_COUNT + options->fd_count, sizeof(fd_move)), 0};
    if (!fds->moves)
        return -ENOMEM;
    for (int number = 0; number < STDIO_COUNT; number++)
        fds->moves[fds->count++] = (fd_move){.from = standard[number], .to = number};
    for (size_t i = 0; i < options->fd_count; i++)
        fds->moves[fds->count++] =
            (fd_move){.from = options->fds[i].fd, .to = number_in_child(&options->fds[i])};
    qsort(fds->moves, fds->count, sizeof(fd_move), compare_targets);

    int lowest = STDIO_COUNT;
    for (fd_move *move = fds->moves; move < fds->moves + fds->count; move++) {
        if (move > fds->moves && move[-1].to == move->to)
            return eddy_fail(EINVAL, "`fds` gives the child two descriptors as %d", move->to);
        if (!is_overwritten(fds, move->from))
            continue;
        int copy = copy_aside(fds, move->from, &lowest);
        if (copy < 0)
            return eddy_fail_system(errno, "can't give fd %d to a child", move->from);
        move->from = copy;
        move->is_copy = true;
    }
    return 0;
}

int eddy_child_fds_avoid(const child_fds *fds, int fd)
{
    if (!move_onto(fds, fd))
        return fd;
    int copy = copy_aside(fds, fd, &(int){STDIO_COUNT}), error = errno;
    close(fd);
    errno = error;
    return copy;
}

int eddy_child_fds_move(const child_fds *fds)
{
    for (const fd_move *move = fds->moves; move < fds->moves + fds->count; move++)
        if ((move->from == move->to ? fcntl(move->to, F_SETFD, 0) : dup2(move->from, move->to)) < 0)
            return -1;
    return 0;
}

void eddy_child_fds_close_others(const child_fds *fds, int spared)
{
    for (size_t i = 0; i < fds->count; i++) {
        int first = fds->moves[i].to + 1;
        int last = i + 1 < fds->count ? fds->moves[i + 1].to - 1 : INT_MAX;
        if (first <= spared && spared <= last) {
            eddy_close_range(first, spared - 1);
            first = spared + 1;
        }
        eddy_close_range(first, last);
    }
}

void eddy_child_fds_free(const child_fds *fds)
{
    for (size_t i = 0; i < fds->count; i++)
        if (fds->moves[i].is_copy)
            close(fds->moves[i].from);
    eddy_free(fds->moves);
}
