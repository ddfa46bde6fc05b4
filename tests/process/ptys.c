#include "ptys.h"

#include "support/test.h"

#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>

struct pty open_pty(void)
{
    int flags = O_RDWR | O_NOCTTY | O_CLOEXEC;
    int master = close_after_test(posix_openpt(flags));
    CHECK_OK(grantpt(master) || unlockpt(master));
    int slave = close_after_test(open(ptsname(master), flags | O_NONBLOCK));
    CHECK_OK(fcntl(master, F_SETFL, O_NONBLOCK));
    return (struct pty){master, slave};
}

struct termios settings_of(int fd)
{
    struct termios settings = {0};
    CHECK_OK(tcgetattr(fd, &settings));
    return settings;
}

void check_settings(int fd, struct termios expected)
{
    struct termios actual = settings_of(fd);
    CHECK_EQ(actual.c_iflag, expected.c_iflag);
    CHECK_EQ(actual.c_oflag, expected.c_oflag);
    CHECK_EQ(actual.c_cflag, expected.c_cflag);
    CHECK_EQ(actual.c_lflag | PENDIN, expected.c_lflag | PENDIN);
    CHECK_OK(memcmp(actual.c_cc, expected.c_cc, sizeof actual.c_cc));
}

void take_terminal(struct pty pty)
{
    CHECK_GE(setsid(), 0);
    CHECK_OK(ioctl(pty.slave, TIOCSCTTY, 0));
}

pid_t start_on_terminal(struct pty pty, const char *const argv[])
{
    CHECK_OK(fcntl(pty.slave, F_SETFL, 0));
    pid_t pid = fork_child();
    if (pid != 0)
        return pid;
    take_terminal(pty);
    for (int fd = 0; fd < 3; fd++)
        CHECK_EQ(dup2(pty.slave, fd), fd);
    execvp(argv[0], (char *const *)(uintptr_t)argv);
    _exit(127);
}

const char *await_on_screen(struct pty pty, const char *text)
{
    static char screen[4096];
    screen[0] = '\0';
    while (!strstr(screen, text)) {
        await_fd(pty.master, POLLIN);
        size_t length = strlen(screen);
        snprintf(screen + length, sizeof screen - length, "%s", read_text(pty.master));
    }
    return screen;
}
