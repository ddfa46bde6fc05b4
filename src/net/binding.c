#include "binding.h"

#include "option.h"
#include "system_resolver.h"

#include "base/descriptor.h"
#include "config.h"
#include "transport/system.h"

#include <eddy/error.h>

#include <limits.h>
#include <string.h>
#include <sys/stat.h>

/* Opens a folder that may be entered but not listed, where the system can. */
#if defined O_PATH
#define OPEN_TO_ENTER O_PATH
#elif defined O_SEARCH
#define OPEN_TO_ENTER O_SEARCH
#else
#define OPEN_TO_ENTER O_RDONLY
#endif

static int configure_ip(int fd, int family, const struct binding_options *options)
{
    bool tcp = options->type == SOCK_STREAM;
    /* For UDP it would let a second socket take the first one's datagrams. */
    int error = tcp ? eddy_socket_set(fd, SOL_SOCKET, SO_REUSEADDR, 1) : 0;
    if (!error && options->reuse_port)
        error = eddy_socket_share_port(fd);
    /* Accepted sockets inherit it, which saves a call for each. */
    if (!error && tcp && !options->nagle)
        error = eddy_socket_no_delay(fd);
    if (!error && family == AF_INET6)
        error = eddy_socket_set(fd, IPPROTO_IPV6, IPV6_V6ONLY, options->ipv6_only);
    return error;
}

static bool is_same_file(int folder, const char *path, dev_t device, ino_t inode)
{
    struct stat file;
    return fstatat(folder, path, &file, AT_SYMLINK_NOFOLLOW) == 0 && file.st_dev == device &&
           file.st_ino == inode;
}

/*
 * Removes a socket file that no socket is bound to any more. The probe is a datagram socket, which
 * a live server turns away as being of the wrong type: unseen, and however full its backlog is.
 */
static bool remove_if_stale(const eddy_address *address)
{
    const char *path = address->local.sun_path;
    struct stat file;
    if (lstat(path, &file) < 0 || !S_ISSOCK(file.st_mode))
        return false;
    int probe = eddy_socket_open(AF_UNIX, SOCK_DGRAM);
    if (probe < 0)
        return false;
    bool stale = connect(probe, &address->any, address->length) < 0 && errno == ECONNREFUSED;
    close(probe);
    return stale && is_same_file(AT_FDCWD, path, file.st_dev, file.st_ino) && unlink(path) == 0;
}

static int bind_to(int fd, const eddy_address *address)
{
    return bind(fd, &address->any, address->length) < 0 ? -errno : 0;
}

static int bind_to_file(struct binding *binding, mode_t mode)
{
    const char *path = binding->address.local.sun_path;
    /* The program may have changed its folder by the time that the file is to be removed. */
    if (*path != '/') {
        int folder = fd_off_stdio(open(".", OPEN_TO_ENTER | O_DIRECTORY | O_CLOEXEC));
        if (folder < 0)
            return -errno;
        binding->file.folder = folder;
    }
    /* Linux gives the file the socket's mode, so that it is never more open than was asked. */
    if (mode)
        fchmod(binding->fd, mode);
    int error = bind_to(binding->fd, &binding->address);
    if (error == -EADDRINUSE && remove_if_stale(&binding->address))
        error = bind_to(binding->fd, &binding->address);
    if (error)
        return error;
    struct stat file;
    if (stat(path, &file) == 0) {
        binding->file.device = file.st_dev;
        binding->file.inode = file.st_ino;
        binding->file.pid = getpid();
    }
    return mode && chmod(path, mode) < 0 ? -errno : 0;
}

static int set_up(struct binding *binding, const struct binding_options *options)
{
    int fd = binding->fd, family = binding->address.any.sa_family;
    int error = family == AF_UNIX ? 0 : configure_ip(fd, family, options);
    if (!error && options->prepare)
        error = options->prepare(fd, family, options->arg);
    if (!error)
        error = eddy_address_is_path(&binding->address)
                    ? bind_to_file(binding, (mode_t)options->mode)
                    : bind_to(fd, &binding->address);
    if (error)
        return error;
    /* Kernels cut the backlog down to their own limit. */
    bool given = options->backlog && options->backlog < INT_MAX;
    if (options->type == SOCK_STREAM && listen(fd, given ? (int)options->backlog : INT_MAX) < 0)
        return -errno;
    return family == AF_UNIX ? 0 : eddy_address_read(&binding->address, fd, false);
}

static const char *action(int type)
{
    return type == SOCK_STREAM ? "listen on" : "bind to";
}

static void reset(struct binding *binding)
{
    *binding = (struct binding){.fd = -1, .file.folder = AT_FDCWD};
}

int eddy_binding_open(struct binding *binding, const char *address,
                      const struct binding_options *options)
{
    reset(binding);
    struct endpoint endpoint;
    int error = eddy_endpoint_parse_as(&endpoint, address, options->type);
    if (error)
        return error;
    if (eddy_endpoint_descriptor(&endpoint) >= 0)
        return eddy_binding_adopt(binding, eddy_endpoint_descriptor(&endpoint), options->type);
    const char *verb = action(options->type);
    if (!endpoint.address.length && (error = eddy_resolve_now(&endpoint, verb)))
        return error;
    if (options->mode > 0777)
        return eddy_fail(EINVAL, "can't %s %s: the mode 0%o is more than 0777", verb, endpoint.text,
                         options->mode);
    if (options->mode && !eddy_address_is_path(&endpoint.address))
        return eddy_fail(EINVAL, "can't %s %s: only a socket with a file can have a mode", verb,
                         endpoint.text);

    binding->address = endpoint.address;
    int fd = eddy_socket_open(endpoint.address.any.sa_family, options->type);
    binding->fd = fd < 0 ? -1 : fd;
    if (!(error = fd < 0 ? fd : set_up(binding, options)))
        return eddy_address_format(&binding->address, binding->text, sizeof binding->text);
    eddy_binding_close(binding);
    bool bare_port = !strchr(endpoint.text, ':');
    return eddy_fail_system(-error, "can't %s %s%s", verb, bare_port ? "127.0.0.1:" : "",
                            endpoint.text);
}

int eddy_binding_adopt(struct binding *binding, int fd, int type)
{
    reset(binding);
    const char *verb = type == SOCK_STREAM ? "listen on" : "use";
    int value;
    socklen_t size = sizeof value;
    if (getsockopt(fd, SOL_SOCKET, SO_TYPE, &value, &size) < 0)
        return eddy_fail_system(errno, "can't %s fd %d", verb, fd);
    if (value != type)
        return eddy_fail(EPROTOTYPE, "can't %s fd %d: it isn't a %s socket", verb, fd,
                         type == SOCK_STREAM ? "stream" : "datagram");
    /* macOS can't say. */
    if (type == SOCK_STREAM && getsockopt(fd, SOL_SOCKET, SO_ACCEPTCONN, &value, &size) == 0 &&
        !value)
        return eddy_fail(EINVAL, "can't listen on fd %d: it isn't a listening socket", fd);
    int error = eddy_address_read(&binding->address, fd, false);
    if (error)
        return error;
    if (eddy_address_format(&binding->address, binding->text, sizeof binding->text))
        return eddy_fail(EAFNOSUPPORT, "can't %s fd %d: it isn't an IP or Unix socket", verb, fd);
    /* It came through an exec. A child that kept it would hold the address after we have gone. */
    if (fd > STDERR_FILENO)
        fcntl(fd, F_SETFD, FD_CLOEXEC);
    binding->fd = fd;
    binding->inherited = true;
    return 0;
}

int eddy_binding_open_any(struct binding *binding, int family)
{
    reset(binding);
    int fd = eddy_socket_open(family, SOCK_DGRAM);
    if (fd < 0)
        return eddy_fail_system(-fd, "can't open a datagram socket");
    binding->fd = fd;
    binding->address.any.sa_family = (sa_family_t)family;
    binding->address.length = sizeof(sa_family_t);
    /* A Unix socket needs a name to be answered, and Linux makes one up for an empty address. */
    if (family == AF_UNIX && EDDY_HAVE_ABSTRACT_SOCKETS)
        bind_to(fd, &binding->address);
    return 0;
}

int eddy_binding_connect(struct binding *binding, const eddy_address *peer)
{
    eddy_address address = *peer;
    if (binding->address.any.sa_family == AF_INET6)
        eddy_address_map(&address);
    else
        eddy_address_unmap(&address);
    if (connect(binding->fd, &address.any, address.length) < 0) {
        int error = errno;
        char text[EDDY_ADDRESS_SIZE];
        eddy_address_format(peer, text, sizeof text);
        return eddy_fail_system(error, "can't connect to %s", text);
    }
    int error = eddy_address_read(&binding->address, binding->fd, false);
    return error ? error
                 : eddy_address_format(&binding->address, binding->text, sizeof binding->text);
}

int eddy_binding_expose(const struct binding *binding)
{
    if (binding->file.pid)
        ((struct binding *)(uintptr_t)binding)->is_exposed = true;
    return binding->fd;
}

void eddy_binding_close(struct binding *binding)
{
    if (binding->fd < 0)
        return;
    /* The path may have been given to another file by now. */
    const char *path = binding->address.local.sun_path;
    int folder = binding->file.folder;
    dev_t device = binding->file.device;
    ino_t inode = binding->file.inode;
    bool is_ours = binding->file.pid && binding->file.pid == getpid();
    if (is_ours && !binding->is_exposed && is_same_file(folder, path, device, inode))
        unlinkat(folder, path, 0);
    if (folder != AT_FDCWD)
        close(folder);
    fd_close(binding->fd);
    binding->fd = -1;
    if (is_ours && binding->is_exposed && is_same_file(AT_FDCWD, path, device, inode))
        remove_if_stale(&binding->address);
}

void eddy_binding_undo(struct binding *binding)
{
    if (binding->inherited)
        binding->fd = -1;
    eddy_binding_close(binding);
}
