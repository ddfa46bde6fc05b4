/* Terminals for tests. */
#ifndef TESTS_PROCESS_PTYS_H
#define TESTS_PROCESS_PTYS_H

#include <sys/types.h>
#include <termios.h>

struct pty {
    int master, slave;
};

/** A pty that is nobody's controlling terminal. It is as the harness's descriptors are. */
struct pty open_pty(void);

struct termios settings_of(int fd);
void check_settings(int fd, struct termios expected);

/** In a forked child: starts a session, with this as its controlling terminal. */
void take_terminal(struct pty pty);

/** Starts a program as a login shell is, with the terminal as its standard descriptors. */
pid_t start_on_terminal(struct pty pty, const char *const argv[]);

/** Reads the master until `text` has come. Returns what has, which lasts until the next call. */
const char *await_on_screen(struct pty pty, const char *text);

#endif
