/* What can be asked of, and set on, the socket under a stream. */
#include "address.h"

#include "transport/system.h"

#include <eddy/error.h>
#include <eddy/socket.h>

#include <errno.h>
#include <unistd.h>

static int address_of(const eddy_stream *stream, bool peer, char *text, size_t size)
{
    if (stream)
        return eddy_address_of(eddy_stream_fd(stream), peer, text, size);
    if (text && size)
        *text = '\0';
    return eddy_fail_null("stream");
}

int eddy_stream_peer_address(const eddy_stream *stream, char *text, size_t size)
{
    return address_of(stream, true, text, size);
}

int eddy_stream_local_address(const eddy_stream *stream, char *text, size_t size)
{
    return address_of(stream, false, text, size);
}

static int read_address(const eddy_stream *stream, bool peer, eddy_address *address)
{
    if (address)
        *address = (eddy_address){0};
    if (!stream)
        return eddy_fail_null("stream");
    if (!address)
        return eddy_fail(EINVAL, "the place for the address is NULL");
    return eddy_address_read(address, eddy_stream_fd(stream), peer);
}

int eddy_stream_peer(const eddy_stream *stream, eddy_address *address)
{
    return read_address(stream, true, address);
}

int eddy_stream_local(const eddy_stream *stream, eddy_address *address)
{
    return read_address(stream, false, address);
}

/* Returns the socket's family, or fails. */
static int family_of(const eddy_stream *stream)
{
    eddy_address address;
    int error = read_address(stream, false, &address);
    return error ? error : address.any.sa_family;
}

int eddy_stream_set_keep_alive(eddy_stream *stream, eddy_ns silence)
{
    int family = family_of(stream), fd = eddy_stream_fd(stream);
    if (family < 0)
        return family;
    int error = family == AF_UNIX ? 0 : eddy_socket_keep_alive(fd, silence);
    return error ? eddy_fail_system(-error, "can't set keep-alive on fd %d", fd) : 0;
}

int eddy_stream_set_buffers(eddy_stream *stream, size_t send_size, size_t receive_size)
{
    int family = family_of(stream), fd = eddy_stream_fd(stream);
    if (family < 0)
        return family;
    int error = eddy_socket_size_buffers(fd, send_size, receive_size);
    return error ? eddy_fail_system(-error, "can't size the buffers of fd %d", fd) : 0;
}

#if defined __linux__
static int read_credentials(int fd, eddy_credentials *credentials)
{
    struct ucred peer;
    socklen_t size = sizeof peer;
    if (getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &size) < 0)
        return -errno;
    *credentials = (eddy_credentials){peer.uid, peer.gid, peer.pid};
    return peer.uid == (uid_t)-1 ? -ENOTCONN : 0;
}
#else
static pid_t peer_process(int fd)
{
#if defined LOCAL_PEERPID
    pid_t process;
    socklen_t size = sizeof process;
    return getsockopt(fd, SOL_LOCAL, LOCAL_PEERPID, &process, &size) == 0 ? process : 0;
#elif defined LOCAL_PEEREID
    struct unpcbid peer;
    socklen_t size = sizeof peer;
    return getsockopt(fd, 0, LOCAL_PEEREID, &peer, &size) == 0 ? peer.unp_pid : 0;
#else
    (void)fd;
    return 0;
#endif
}

static int read_credentials(int fd, eddy_credentials *credentials)
{
    if (getpeereid(fd, &credentials->user, &credentials->group) < 0)
        return -errno;
    credentials->process = peer_process(fd);
    return 0;
}
#endif

int eddy_stream_peer_credentials(const eddy_stream *stream, eddy_credentials *credentials)
{
    if (credentials)
        *credentials = (eddy_credentials){(uid_t)-1, (gid_t)-1, 0};
    int family = family_of(stream), fd = eddy_stream_fd(stream);
    if (family < 0)
        return family;
    if (!credentials)
        return eddy_fail(EINVAL, "the place for the credentials is NULL");
    if (family != AF_UNIX)
        return eddy_fail(ENOTSUP, "only the peer of a Unix socket has credentials");
    int error = read_credentials(fd, credentials);
    return error ? eddy_fail_system(-error, "can't get the peer's credentials on fd %d", fd) : 0;
}
