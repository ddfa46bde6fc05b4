/* The least that a relay can do with only readiness: one read() and one write(). */
#include "streams.h"

#include "gather.h"

#include <fcntl.h>

static int output;

static inline void relay(struct watch *watch, int fd)
{
    static char input[READ_SIZE];
    (void)watch;
    ssize_t size = read(fd, input, sizeof input);
    if (size <= 0 || write(output, input, (size_t)size) != size)
        fail_system("can't relay");
    bytes_relayed += (uint64_t)size;
}

IO_CALLBACK(on_readable, relay)

void start_relay(event_loop *loop, int from, int to)
{
    static struct watch watch;
    output = to;
    if (fcntl(from, F_SETFL, O_NONBLOCK) < 0 || fcntl(to, F_SETFL, O_NONBLOCK) < 0)
        fail_system("fcntl");
    watch_init(loop, &watch, from, on_readable);
    watch_start_reading(loop, &watch, on_readable);
}
