#include "sockets.h"

#include "harness.h"

#include <arpa/inet.h>
#include <fcntl.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>

uint16_t shared_port;

struct socket_pair open_socket_pair(void)
{
    int fds[2];
    if (socketpair(AF_UNIX, SOCK_STREAM, 0, fds) < 0)
        fail_system("socketpair");
    if (fcntl(fds[0], F_SETFL, O_NONBLOCK) < 0 || fcntl(fds[1], F_SETFL, O_NONBLOCK) < 0)
        fail_system("fcntl");
    return (struct socket_pair){.watched = fds[0], .far = fds[1]};
}

void send_byte(struct socket_pair pair)
{
    if (send(pair.far, "x", 1, 0) != 1)
        fail_system("send");
}

static int open_tcp_socket(void)
{
    int fd = socket(AF_INET, SOCK_STREAM, 0);
    if (fd < 0 || setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int)) < 0)
        fail_system("can't make a TCP socket");
    return fd;
}

struct sockaddr_in loopback(uint16_t port)
{
    return (struct sockaddr_in){
        .sin_family = AF_INET, .sin_port = htons(port), .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
}

static struct listener open_bound(int is_shared)
{
    int fd = open_tcp_socket();
    struct sockaddr_in address = loopback(shared_port);
    socklen_t size = sizeof address;
    if (setsockopt(fd, SOL_SOCKET, SO_REUSEPORT, &is_shared, sizeof is_shared) < 0 ||
        bind(fd, (struct sockaddr *)&address, size) < 0 ||
        getsockname(fd, (struct sockaddr *)&address, &size) < 0)
        fail_system("can't bind to 127.0.0.1");
    return (struct listener){fd, ntohs(address.sin_port)};
}

struct listener open_listener(void)
{
    struct listener listener = open_bound(shared_port != 0);
    if (listen(listener.fd, SOMAXCONN) < 0 || fcntl(listener.fd, F_SETFL, O_NONBLOCK) < 0)
        fail_system("can't listen on 127.0.0.1");
    return listener;
}

/* Binding with SO_REUSEPORT could pick the port of another helper, so the option comes second. */
uint16_t share_a_port(void)
{
    struct listener holder = open_bound(false);
    if (setsockopt(holder.fd, SOL_SOCKET, SO_REUSEPORT, &(int){1}, sizeof(int)) < 0)
        fail_system("SO_REUSEPORT");
    shared_port = holder.port;
    return shared_port;
}

void reset_on_close(int fd)
{
    struct linger reset = {.l_onoff = 1};
    if (setsockopt(fd, SOL_SOCKET, SO_LINGER, &reset, sizeof reset) < 0)
        fail_system("SO_LINGER");
}

int open_client(uint16_t port)
{
    int fd = open_tcp_socket();
    struct sockaddr_in address = loopback(port);
    reset_on_close(fd);
    if (connect(fd, (struct sockaddr *)&address, sizeof address) < 0)
        fail_system("can't connect to 127.0.0.1");
    return fd;
}
