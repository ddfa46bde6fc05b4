#include "wire.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

static int open_socket(bool listens)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    snprintf(address.sun_path, sizeof address.sun_path, "%s", own_address() + strlen("unix:"));
    const struct sockaddr *any = (const struct sockaddr *)&address;
    int fd = socket(AF_UNIX, SOCK_STREAM, 0);
    REQUIRE(fd >= 0 && fcntl(fd, F_SETFL, O_NONBLOCK) == 0);
    if (listens)
        REQUIRE(bind(fd, any, sizeof address) == 0 && listen(fd, 64) == 0);
    else
        REQUIRE(connect(fd, any, sizeof address) == 0);
    return fd;
}

int connect_to_own_address(void)
{
    return open_socket(false);
}

int listen_at_own_address(void)
{
    return open_socket(true);
}

bool listen_to(struct wire *wire)
{
    static char bytes[1 << 18];
    size_t before = wire->size;
    while (!wire->has_ended) {
        ssize_t got = recv(wire->fd, bytes, sizeof bytes, MSG_DONTWAIT);
        if (got <= 0) {
            wire->has_ended = got == 0 || errno != EAGAIN;
            break;
        }
        char *longer = realloc(wire->text, wire->size + (size_t)got);
        REQUIRE(longer);
        wire->text = longer;
        memcpy(wire->text + wire->size, bytes, (size_t)got);
        wire->size += (size_t)got;
    }
    return wire->size != before;
}

void send_part(const struct wire *wire, const char **text, size_t *size)
{
    ssize_t sent = send(wire->fd, *text, choose_split(*size), MSG_NOSIGNAL | MSG_DONTWAIT);
    if (sent > 0) {
        *text += sent;
        *size -= (size_t)sent;
    }
}

void close_wire(struct wire *wire)
{
    close(wire->fd);
    free(wire->text);
    *wire = (struct wire){.fd = -1};
}
