#include "pty.h"

#include "base/descriptor.h"
#include "transport/system.h"

#include <eddy/error.h>

#include <limits.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <termios.h>

enum {
    DEFAULT_COLUMNS = 80,
    DEFAULT_ROWS = 24,
    NAME_SIZE = 128,
};

int eddy_pty_resize(int fd, eddy_terminal_size size)
{
    if (size.columns > USHRT_MAX || size.rows > USHRT_MAX)
        return eddy_fail(EINVAL, "a terminal can't be %u by %u: the most is %u", size.columns,
                         size.rows, USHRT_MAX);
    struct winsize window = {
        .ws_col = (unsigned short)(size.columns ? size.columns : DEFAULT_COLUMNS),
        .ws_row = (unsigned short)(size.rows ? size.rows : DEFAULT_ROWS),
    };
    if (ioctl(fd, TIOCSWINSZ, &window) < 0)
        return eddy_fail_system(errno, "can't set the size of the terminal at fd %d", fd);
    return 0;
}

#if defined __APPLE__ || defined __NetBSD__
/* There a change through a master discards the output that hasn't been read. */
int eddy_pty_change_settings(int fd, const struct termios *settings)
{
    char name[NAME_SIZE];
    bool is_master = eddy_is_pty_master(fd) && ptsname_r(fd, name, sizeof name) == 0;
    int slave = is_master ? open(name, O_RDWR | O_NOCTTY | O_NONBLOCK | O_CLOEXEC) : -1;
    int result = tcsetattr(slave < 0 ? fd : slave, TCSANOW, settings), error = errno;
    if (slave >= 0)
        close(slave);
    errno = error;
    return result;
}
#else
int eddy_pty_change_settings(int fd, const struct termios *settings)
{
    return tcsetattr(fd, TCSANOW, settings);
}
#endif

static int open_slave(int master)
{
    char name[NAME_SIZE];
    if (grantpt(master) < 0 || unlockpt(master) < 0 || ptsname_r(master, name, sizeof name) != 0)
        return -1;
    return fd_off_stdio(open(name, O_RDWR | O_NOCTTY | O_CLOEXEC));
}

/* Without it, a backspace erases only the last byte of a character. */
static void edit_as_utf8(int slave)
{
#ifdef IUTF8
    struct termios settings;
    if (tcgetattr(slave, &settings) == 0) {
        settings.c_iflag |= IUTF8;
        tcsetattr(slave, TCSANOW, &settings);
    }
#else
    (void)slave;
#endif
}

/* It goes through the slave, since macOS takes no settings on a master until that is open. */
static int set_up(int slave, const eddy_spawn_options *options)
{
    if (!options->pty.settings)
        edit_as_utf8(slave);
    else if (tcsetattr(slave, TCSANOW, options->pty.settings) < 0)
        return eddy_fail_system(errno, "can't give a pty its settings");
    if (options->identity && fchown(slave, options->identity->user, (gid_t)-1) < 0)
        return eddy_fail_system(errno, "can't give a pty to user %lu",
                                (unsigned long)options->identity->user);
    return eddy_pty_resize(slave, options->pty.window);
}

int eddy_pty_open(const eddy_spawn_options *options, int *master, int *slave)
{
    *master = fd_off_stdio(posix_openpt(O_RDWR | O_NOCTTY | O_CLOEXEC));
    *slave = *master < 0 ? -1 : open_slave(*master);
    int error = *slave < 0 ? eddy_fail_system(errno, "can't open a pty") : set_up(*slave, options);
    if (!error) {
        /* NetBSD's posix_openpt() ignores O_CLOEXEC. */
        fcntl(*master, F_SETFD, FD_CLOEXEC);
        fcntl(*master, F_SETFL, O_NONBLOCK);
        return 0;
    }
    if (*slave >= 0)
        close(*slave);
    if (*master >= 0)
        close(*master);
    *master = *slave = -1;
    return error;
}
