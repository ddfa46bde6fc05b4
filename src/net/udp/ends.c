#include "ends.h"

#include "net/option.h"
#include "transport/system.h"

#include <eddy/error.h>

#include <string.h>

enum {
    MOST_IPV6_BYTES = 65527,
    LEAST_DEFAULT_BUFFER = 128 * 1024,
    /* Far above what any kernel takes, and far below where sums of sizes wrap. */
    MOST_UNIX_BYTES = 256 * 1024 * 1024,
};

/* Linux otherwise passes on the groups that any other socket has joined. */
#ifdef IP_MULTICAST_ALL
#ifndef IPV6_MULTICAST_ALL
#define IPV6_MULTICAST_ALL 29
#endif

static void keep_to_own_groups(int fd, int family)
{
    set_option(fd, IPPROTO_IP, IP_MULTICAST_ALL, 0);
    if (family == AF_INET6)
        set_option(fd, IPPROTO_IPV6, IPV6_MULTICAST_ALL, 0);
}

/* Linux also reports twice what it gave, to cover its own bookkeeping. */
#define BUFFER_FACTOR    2
#define SHARE_MULTICASTS SO_REUSEADDR
#else
static void keep_to_own_groups(int fd, int family)
{
    (void)fd;
    (void)family;
}

#define BUFFER_FACTOR    1
/* On the BSDs, SO_REUSEADDR doesn't let two sockets have the same wildcard address. */
#define SHARE_MULTICASTS SO_REUSEPORT
#endif

static size_t buffer_size(int fd, int name)
{
    int value;
    socklen_t size = sizeof value;
    return getsockopt(fd, SOL_SOCKET, name, &value, &size) ? 0 : (size_t)value;
}

/* A datagram must fit whole, and the BSDs start with as little as 9 KiB, or 2 on a Unix socket. */
static void make_room_for_any_datagram(int fd, int name)
{
    if (buffer_size(fd, name) < LEAST_DEFAULT_BUFFER)
        set_option(fd, SOL_SOCKET, name, LEAST_DEFAULT_BUFFER);
}

static int prepare(int fd, int family, const void *options)
{
    make_room_for_any_datagram(fd, SO_SNDBUF);
    make_room_for_any_datagram(fd, SO_RCVBUF);
    if (family == AF_UNIX)
        return 0;
    keep_to_own_groups(fd, family);
    eddy_allow_joining(fd);
    bool reuse_address = ((const eddy_udp_options *)options)->reuse_address;
    return reuse_address ? set_option(fd, SOL_SOCKET, SHARE_MULTICASTS, 1) : 0;
}

size_t eddy_ends_receive_buffer(const struct ends *ends)
{
    return buffer_size(ends->socket.fd, SO_RCVBUF) / BUFFER_FACTOR;
}

int eddy_ends_undo(struct ends *ends, int error)
{
    eddy_binding_undo(&ends->socket);
    ends->local = ends->peer = (eddy_address){0};
    errno = -error;
    return error;
}

static int fail_to_set(struct ends *ends, int error)
{
    return eddy_ends_undo(
        ends, eddy_fail_system(-error, "can't set up the datagram socket %s", ends->socket.text));
}

/* Readies the open socket, and connects it to `peer` unless that is NULL. */
static int set_up(struct ends *ends, const eddy_udp_options *options, const eddy_address *peer)
{
    struct binding *socket = &ends->socket;
    int error = eddy_socket_size_buffers(socket->fd, options->send_buffer, options->receive_buffer);
    if (!error && options->broadcast)
        error = set_option(socket->fd, SOL_SOCKET, SO_BROADCAST, 1);
    if (error)
        return fail_to_set(ends, error);
    if (peer && (error = eddy_binding_connect(socket, peer)))
        return eddy_ends_undo(ends, error);
    if ((peer || socket->inherited) && (error = eddy_address_read(&ends->peer, socket->fd, true)) &&
        (peer || error != -ENOTCONN))
        return eddy_ends_undo(ends, error);
    ends->local = socket->address;
    eddy_address_unmap(&ends->local);
    eddy_address_unmap(&ends->peer);
    ends->wildcard = !ends->peer.length && eddy_address_is_wildcard(&ends->local);
    if (!ends->wildcard && !eddy_address_is_for_many(&ends->local))
        return 0;
    error = eddy_report_destinations(socket->fd, socket->address.any.sa_family);
    return error ? fail_to_set(ends, error) : 0;
}

static int open_bound(struct ends *ends, const char *address, const eddy_udp_options *options)
{
    struct binding_options binding = {.type = SOCK_DGRAM,
                                      .mode = options->mode,
                                      .reuse_port = options->reuse_port,
                                      .ipv6_only = options->ipv6_only,
                                      .prepare = prepare,
                                      .arg = options};
    return eddy_binding_open(&ends->socket, address, &binding);
}

int eddy_ends_bind(struct ends *ends, const char *address, const eddy_udp_options *options)
{
    int error = open_bound(ends, address, options);
    return error ? error : set_up(ends, options, NULL);
}

int eddy_ends_adopt(struct ends *ends, int fd, const eddy_udp_options *options)
{
    int error = eddy_binding_adopt(&ends->socket, fd, SOCK_DGRAM);
    return error ? error : set_up(ends, options, NULL);
}

int eddy_ends_connect(struct ends *ends, const eddy_address *peer, const eddy_udp_options *options)
{
    int family = peer->any.sa_family;
    int error = options->local_address ? open_bound(ends, options->local_address, options)
                                       : eddy_binding_open_any(&ends->socket, family);
    if (error)
        return error;
    if (!options->local_address && (error = prepare(ends->socket.fd, family, options)))
        return fail_to_set(ends, error);
    if (family == AF_UNIX && (!eddy_address_is_path(peer) || *peer->local.sun_path == '/'))
        ends->dialled = *peer;
    return set_up(ends, options, peer);
}

void eddy_ends_learn_port(struct ends *ends)
{
    struct binding *socket = &ends->socket;
    eddy_address bound;
    if (!socket->inherited || !eddy_address_is_ip(&ends->local) ||
        eddy_address_port(&ends->local) || eddy_address_read(&bound, socket->fd, false))
        return;
    socket->address = ends->local = bound;
    eddy_address_format(&socket->address, socket->text, sizeof socket->text);
    eddy_address_unmap(&ends->local);
}

static int refuse(const eddy_address *to, int error, const char *reason)
{
    char text[EDDY_ADDRESS_SIZE];
    eddy_address_format(to, text, sizeof text);
    return eddy_fail(error, "can't send to %s: %s", text, reason);
}

int eddy_ends_aim(const struct ends *ends, const eddy_address *to, eddy_address *address)
{
    if (!to || !to->length || to->length > sizeof to->local)
        return eddy_fail(EDESTADDRREQ, "can't send: %s isn't connected, and there is no address",
                         ends->socket.text);
    *address = *to;
    sa_family_t family = ends->socket.address.any.sa_family;
    if (address->any.sa_family != family)
        (family == AF_INET ? eddy_address_unmap : eddy_address_map)(address);
    if (address->any.sa_family != family)
        return refuse(to, EAFNOSUPPORT, "the socket is of another family");
    if (family != AF_UNIX)
        return eddy_address_port(address) ? 0 : refuse(to, EDESTADDRREQ, "it has no port");
    return address->length > offsetof(struct sockaddr_un, sun_path)
               ? 0
               : refuse(to, EDESTADDRREQ, "that socket has no name");
}

void eddy_ends_source(const struct ends *ends, const eddy_datagram *request, struct source *source)
{
    memset(source, 0, sizeof *source);
    if (!ends->wildcard || request->to_many || !eddy_address_is_ip(&request->to))
        return;
    /* Even on an IPv6 socket, macOS heeds only an IPv4 source for an IPv4 datagram. */
    source->family = request->to.any.sa_family;
    if (source->family == AF_INET) {
        source->v4 = request->to.v4.sin_addr;
        return;
    }
    source->v6 = request->to.v6.sin6_addr;
    source->interface = request->to.v6.sin6_scope_id;
}

int eddy_check_datagram_size(const eddy_address *peer, size_t size)
{
    eddy_address plain = *peer;
    eddy_address_unmap(&plain);
    size_t most = plain.any.sa_family == AF_INET ? MOST_IPV4_BYTES : MOST_IPV6_BYTES;
    if (plain.any.sa_family == AF_UNIX)
        most = MOST_UNIX_BYTES;
    return size <= most
               ? 0
               : eddy_fail(EMSGSIZE, "a datagram can have at most %zu bytes, not %zu", most, size);
}
