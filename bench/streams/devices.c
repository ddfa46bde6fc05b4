/* A message that goes round and round through a pipe or a pseudo-terminal. */
#include "streams.h"

#include "workloads.h"

#include <fcntl.h>
#include <stdlib.h>
#include <termios.h>
#include <unistd.h>

uint64_t bytes_relayed;

static event_loop *loop;

static uint64_t circulate(uint64_t wanted)
{
    uint64_t before = bytes_relayed / job.size;
    while (bytes_relayed < (before + wanted) * job.size)
        loop_wait(loop);
    return bytes_relayed / job.size - before;
}

static void serve(int reader, int writer)
{
    char *message = allocate(job.size, 1);
    int mode = fcntl(writer, F_GETFL);
    if (fcntl(writer, F_SETFL, mode | O_NONBLOCK) < 0)
        fail_system("fcntl");
    if (write(writer, message, job.size) != (ssize_t)job.size)
        skip("the message doesn't fit in the kernel's buffer");
    (void)fcntl(writer, F_SETFL, mode);
    free(message);
    loop = loop_open();
    start_relay(loop, reader, writer);
    serve_cost(circulate);
}

WORKLOAD(pipe)
{
    int ends[2];
    if (pipe(ends) < 0)
        fail_system("pipe");
    serve(ends[0], ends[1]);
}

/* It writes as a program on the terminal does, and reads as the terminal's emulator. */
WORKLOAD(terminal)
{
    int master = posix_openpt(O_RDWR | O_NOCTTY);
    if (master < 0 || grantpt(master) < 0 || unlockpt(master) < 0)
        skip("there are no pseudo-terminals");
    int terminal = open(ptsname(master), O_RDWR | O_NOCTTY);
    struct termios modes;
    if (terminal < 0 || tcgetattr(terminal, &modes) < 0)
        fail_system("can't open a pseudo-terminal");
    cfmakeraw(&modes);
    if (tcsetattr(terminal, TCSANOW, &modes) < 0)
        fail_system("tcsetattr");
    serve(master, terminal);
}
