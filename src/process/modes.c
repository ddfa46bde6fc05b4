#include "modes.h"

#include "pty.h"
#include "transport/system.h"

#include <eddy/error.h>

#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

static list_link changes = {&changes, &changes};

/* Its holder blocks signals, so a handler can only ever wait for another thread. */
static atomic_flag is_locked = ATOMIC_FLAG_INIT;
static sigset_t holders_mask;

/* The lock isn't taken until it is safe across fork(). */
static pthread_once_t once = PTHREAD_ONCE_INIT;
static int registration_error;
static atomic_bool is_in_use;

static void lock(void)
{
    sigset_t all, mask;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &mask);
    while (atomic_flag_test_and_set(&is_locked))
        poll(NULL, 0, 1);
    holders_mask = mask;
}

static void unlock(void)
{
    sigset_t mask = holders_mask;
    atomic_flag_clear(&is_locked);
    pthread_sigmask(SIG_SETMASK, &mask, NULL);
}

static tcflag_t revert_bits(tcflag_t now, tcflag_t before, tcflag_t after)
{
    tcflag_t changed = before ^ after;
    return (now & ~changed) | (before & changed);
}

/* Others, such as a pager, may have changed the terminal since, so only our own part is reverted.
 */
static void revert(struct termios *now, const mode_change *change)
{
    const struct termios *before = &change->before, *after = &change->after;
    now->c_iflag = revert_bits(now->c_iflag, before->c_iflag, after->c_iflag);
    now->c_oflag = revert_bits(now->c_oflag, before->c_oflag, after->c_oflag);
    now->c_cflag = revert_bits(now->c_cflag, before->c_cflag, after->c_cflag);
    now->c_lflag = revert_bits(now->c_lflag, before->c_lflag, after->c_lflag);
    for (size_t i = 0; i < NCCS; i++)
        if (before->c_cc[i] != after->c_cc[i])
            now->c_cc[i] = before->c_cc[i];
}

static void make_raw(struct termios *settings, eddy_terminal_mode mode)
{
    settings->c_iflag &= ~(tcflag_t)(BRKINT | ICRNL | IGNCR | INLCR | ISTRIP | IXON | PARMRK);
    settings->c_lflag &= ~(tcflag_t)(ECHO | ECHONL | ICANON | IEXTEN | ISIG);
    settings->c_cc[VMIN] = 1;
    settings->c_cc[VTIME] = 0;
    if (mode == EDDY_TERMINAL_BINARY) {
        settings->c_oflag &= ~(tcflag_t)OPOST;
        settings->c_cflag = (settings->c_cflag & ~(tcflag_t)(CSIZE | PARENB)) | CS8;
    }
}

static bool are_alike(const struct termios *a, const struct termios *b)
{
    /* The BSDs set PENDIN themselves, on a return to line editing. */
    return a->c_iflag == b->c_iflag && a->c_oflag == b->c_oflag && a->c_cflag == b->c_cflag &&
           (a->c_lflag | PENDIN) == (b->c_lflag | PENDIN) && a->c_cc[VMIN] == b->c_cc[VMIN] &&
           a->c_cc[VTIME] == b->c_cc[VTIME];
}

static bool is_in_force(const mode_change *change)
{
    return change->owner == getpid();
}

/* The shell of a job that was stopped has set a mode of its own, which may look much like ours. */
static bool is_taken_over(const mode_change *change, const struct termios *now)
{
    return !are_alike(now, &change->after) && tcgetpgrp(change->fd) != getpgrp() &&
           tcgetsid(change->fd) == getsid(0);
}

static void undo(mode_change *change)
{
    struct termios now, wanted;
    if (is_in_force(change) && tcgetattr(change->fd, &now) == 0 && !is_taken_over(change, &now)) {
        wanted = now;
        revert(&wanted, change);
        if (!are_alike(&wanted, &now))
            eddy_pty_change_settings(change->fd, &wanted);
    }
    change->owner = 0;
}

void eddy_terminal_reset(void)
{
    if (!atomic_load(&is_in_use))
        return;
    int saved = errno;
    lock();
    LIST_FOR_EACH (link, &changes)
        undo(OWNER_OF(link, mode_change, link));
    unlock();
    errno = saved;
}

static void register_handlers(void)
{
    registration_error = pthread_atfork(lock, unlock, unlock);
    if (!registration_error && atexit(eddy_terminal_reset) != 0)
        registration_error = ENOMEM;
    atomic_store(&is_in_use, !registration_error);
}

/* Returns 0 or an errno. */
static int apply(mode_change *change, int fd, eddy_terminal_mode mode)
{
    struct termios now, taken;
    if (tcgetattr(fd, &now) < 0)
        return errno;
    struct termios before = now;
    if (is_in_force(change))
        revert(&before, change);
    struct termios after = before;
    if (mode != EDDY_TERMINAL_NORMAL)
        make_raw(&after, mode);

    if (!are_alike(&after, &now)) {
        if (eddy_pty_change_settings(fd, &after) < 0)
            return errno;
        /* tcsetattr() succeeds if any part has. */
        if (tcgetattr(fd, &taken) < 0 || !are_alike(&taken, &after)) {
            eddy_pty_change_settings(fd, &now);
            return ENOTSUP;
        }
    }
    if (!change->link.next)
        list_append(&changes, &change->link);
    *change = (mode_change){change->link, fd, getpid(), mode, before, after};
    return 0;
}

/*
 * The lock blocks SIGTTOU, which would let us change the terminal under another job. And what we
 * read before being stopped would be the shell's settings. tcdrain() gets us stopped beforehand.
 */
static int await_foreground(int fd)
{
    pid_t foreground = tcgetpgrp(fd);
    if (foreground <= 0 || foreground == getpgrp() || eddy_is_pty_master(fd))
        return 0;
    return tcdrain(fd) < 0 && tcgetpgrp(fd) != getpgrp() ? errno : 0;
}

int eddy_mode_set(mode_change *change, int fd, eddy_terminal_mode mode)
{
    pthread_once(&once, register_handlers);
    int error = registration_error;
    if (!error && mode != EDDY_TERMINAL_NORMAL)
        error = await_foreground(fd);
    if (!error) {
        lock();
        error = apply(change, fd, mode);
        unlock();
    }
    return error ? eddy_fail_system(error, "can't set the mode of the terminal at fd %d", fd) : 0;
}

eddy_terminal_mode eddy_mode_in_force(const mode_change *change)
{
    if (!atomic_load(&is_in_use))
        return EDDY_TERMINAL_NORMAL;
    lock();
    eddy_terminal_mode mode = is_in_force(change) ? change->mode : EDDY_TERMINAL_NORMAL;
    unlock();
    return mode;
}

void eddy_mode_end(mode_change *change)
{
    if (!atomic_load(&is_in_use))
        return;
    lock();
    if (change->link.next) {
        undo(change);
        list_remove(&change->link);
    }
    unlock();
}
