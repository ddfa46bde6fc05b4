/* Pseudo-terminals. */
#ifndef EDDY_PROCESS_PTY_H
#define EDDY_PROCESS_PTY_H

#include <eddy/process.h>

#include <termios.h>

/* Opens a pty as `options` asks. The master is non-blocking, and both are close-on-exec. */
int eddy_pty_open(const eddy_spawn_options *options, int *master, int *slave);

int eddy_pty_resize(int fd, eddy_terminal_size size);

/* As tcsetattr() with TCSANOW, since the other ways wait for the output to drain. */
int eddy_pty_change_settings(int fd, const struct termios *settings);

#endif
