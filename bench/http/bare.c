/*
 * The floor for HTTP and WebSockets, which looks at none of what it reads.
 *
 *   keep FILE, close FILE  answers each read with the bytes of the file, and may then close
 *   echo, idle             sends what it reads back
 *   broadcast              sends it to every client
 */
#include "bare_loop.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

static char answer[16384];
static size_t answer_size;
static bool closes, broadcasts;
static bool is_member[MOST_FDS];
static int highest;

static void on_open(int fd)
{
    if (broadcasts) {
        is_member[fd] = true;
        highest = fd > highest ? fd : highest;
    }
}

static bool respond(int fd, const char *data, size_t size)
{
    if (!broadcasts)
        return send(fd, data, size, MSG_NOSIGNAL) == (ssize_t)size && !closes;
    for (int to = 0; to <= highest; to++)
        if (is_member[to])
            send(to, data, size, MSG_NOSIGNAL);
    return true;
}

static void on_readable(int fd)
{
    static char input[65536];
    ssize_t size = recv(fd, input, sizeof input, 0);
    if (size < 0 && errno == EAGAIN)
        return;
    if (size > 0 &&
        (answer_size ? respond(fd, answer, answer_size) : respond(fd, input, (size_t)size)))
        return;
    is_member[fd] = false;
    close(fd);
}

int main(int argc, char **argv)
{
    if (argc != 2 && argc != 3)
        fail("usage: http-bare keep FILE|close FILE|echo|idle|broadcast");
    closes = strcmp(argv[1], "close") == 0;
    broadcasts = strcmp(argv[1], "broadcast") == 0;
    if (argc == 3)
        answer_size = load_file(argv[2], answer, sizeof answer);
    /* A broadcast must reach those that are still in the backlog. */
    serve_forever(broadcasts);
}
