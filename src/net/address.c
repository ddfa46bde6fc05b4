#include "address.h"

#include "config.h"

#include <eddy/error.h>

#include <arpa/inet.h>
#include <errno.h>
#include <net/if.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

static const char spaces[] = " \t\r\n\v\f";
static const char digits[] = "0123456789";

enum {
    PATH_OFFSET = offsetof(struct sockaddr_un, sun_path),
    /* Where in an IPv6 address a mapped IPv4 one lies. */
    MAPPED_OFFSET = 12,
};

static int refuse(const struct endpoint *endpoint, const char *reason)
{
    return eddy_fail(EINVAL, "bad address \"%s\": %s", endpoint->text, reason);
}

static const char *skip_prefix(const char *text, const char *prefix)
{
    return strncasecmp(text, prefix, strlen(prefix)) == 0 ? text + strlen(prefix) : NULL;
}

/* Reads a text that is all digits. */
static bool parse_number(const char *text, uint32_t most, uint32_t *number)
{
    uint64_t value = 0;
    if (!*text || text[strspn(text, digits)])
        return false;
    for (; *text && value <= most; text++)
        value = 10 * value + (uint64_t)(*text - '0');
    *number = (uint32_t)value;
    return value <= most;
}

/* A path ends in a zero byte, and an abstract name starts with one in place of its "@". */
static int parse_path(struct endpoint *endpoint, const char *path)
{
    struct sockaddr_un *local = &endpoint->address.local;
    bool abstract = *path == '@';
    size_t length = strlen(path += abstract);
    if (!length)
        return refuse(endpoint, abstract ? "it has no name" : "it has no path");
    if (abstract && !EDDY_HAVE_ABSTRACT_SOCKETS)
        return refuse(endpoint, "this system has no abstract names; a file would be unix:./@name");
    if (length >= sizeof local->sun_path)
        return eddy_fail(EINVAL, "bad address \"%s\": a socket's path can have at most %zu bytes",
                         endpoint->text, sizeof local->sun_path - 1);
    local->sun_family = AF_UNIX;
    memcpy(local->sun_path + abstract, path, length);
    endpoint->address.length = (socklen_t)(PATH_OFFSET + length + 1);
    return 0;
}

bool eddy_is_host_name(const char *text)
{
    size_t length = 0;
    for (; text[length]; length++)
        if ((unsigned char)text[length] <= ' ' || strchr(":/[]@*\x7f", text[length]))
            return false;
    return length && length < HOST_SIZE;
}

static int parse_ipv6(struct endpoint *endpoint)
{
    struct sockaddr_in6 *v6 = &endpoint->address.v6;
    char *zone = strchr(endpoint->host, '%');
    if (zone)
        *zone++ = '\0';
    if (inet_pton(AF_INET6, endpoint->host, &v6->sin6_addr) != 1)
        return refuse(endpoint, "the host isn't an IPv6 address");
    if (zone && !parse_number(zone, UINT32_MAX, &v6->sin6_scope_id) &&
        !(v6->sin6_scope_id = if_nametoindex(zone)))
        return refuse(endpoint, "there is no such interface");
    v6->sin6_family = AF_INET6;
    endpoint->address.length = sizeof *v6;
    return 0;
}

static int parse_ipv4_or_name(struct endpoint *endpoint)
{
    const char *host = endpoint->host;
    if (!*host)
        return refuse(endpoint, "it has no host; every interface is 0.0.0.0 or [::]");
    if (strchr(host, ':'))
        return refuse(endpoint, "write host:port, with an IPv6 address in brackets");
    /* Kept from getaddrinfo(), which would read 010.1 or 0x8.1 as 8.0.0.1. */
    if (!host[strspn(host, "0123456789.")] || inet_aton(host, &(struct in_addr){0})) {
        if (inet_pton(AF_INET, host, &endpoint->address.v4.sin_addr) != 1)
            return refuse(endpoint, "the host isn't an IPv4 address");
        endpoint->address.v4.sin_family = AF_INET;
        endpoint->address.length = sizeof endpoint->address.v4;
    }
    return eddy_is_host_name(host) ? 0
                                   : refuse(endpoint, "the host has a character that no name has");
}

static int parse_host(struct endpoint *endpoint, const char *host, size_t length, bool ipv6)
{
    if (length >= 2 && host[0] == '[' && host[length - 1] == ']') {
        host++;
        length -= 2;
        ipv6 = true;
    }
    if (length >= sizeof endpoint->host)
        return refuse(endpoint, "the host is longer than any name");
    memcpy(endpoint->host, host, length);
    return ipv6 ? parse_ipv6(endpoint) : parse_ipv4_or_name(endpoint);
}

static void put_port(eddy_address *address, in_port_t port)
{
    if (address->any.sa_family == AF_INET)
        address->v4.sin_port = htons(port);
    else if (address->any.sa_family == AF_INET6)
        address->v6.sin6_port = htons(port);
}

static int parse_ip(struct endpoint *endpoint, const char *text, bool needs_port)
{
    static const char loopback[] = "127.0.0.1";
    const char *colon = strrchr(text, ':');
    if (!needs_port) {
        bool bare_ipv6 = *text != '[' && colon != strchr(text, ':');
        if (bare_ipv6 || (colon ? strchr(colon, ']') != NULL : text[strspn(text, digits)] != '\0'))
            return parse_host(endpoint, text, strlen(text), bare_ipv6);
    }
    uint32_t port;
    if (!parse_number(colon ? colon + 1 : text, UINT16_MAX, &port))
        return refuse(endpoint, "it must end in a port from 0 to 65535, or start with unix:");
    int error = colon ? parse_host(endpoint, text, (size_t)(colon - text), false)
                      : parse_host(endpoint, loopback, sizeof loopback - 1, false);
    endpoint->port = (in_port_t)port;
    put_port(&endpoint->address, endpoint->port);
    return error;
}

int eddy_endpoint_parse_as(struct endpoint *endpoint, const char *text, int type)
{
    memset(endpoint, 0, sizeof *endpoint);
    if (!text)
        return eddy_fail(EINVAL, "the address is NULL");
    text += strspn(text, spaces);
    size_t length = strlen(text);
    while (length && strchr(spaces, text[length - 1]))
        length--;
    if (length >= sizeof endpoint->text)
        return eddy_fail(EINVAL, "bad address \"%.40s...\": it is too long", text);
    memcpy(endpoint->text, text, length);

    const char *rest;
    if ((rest = skip_prefix(endpoint->text, "unix://")) ||
        (rest = skip_prefix(endpoint->text, "unix:")))
        return parse_path(endpoint, rest);
    const char *tcp = skip_prefix(endpoint->text, "tcp://");
    const char *udp = skip_prefix(endpoint->text, "udp://");
    if ((tcp && type == SOCK_DGRAM) || (udp && type == SOCK_STREAM))
        return refuse(endpoint, tcp ? "it is for TCP, not UDP" : "it is for UDP, not TCP");
    rest = tcp ? tcp : udp;
    return parse_ip(endpoint, rest ? rest : endpoint->text, type != 0);
}

int eddy_endpoint_descriptor(const struct endpoint *endpoint)
{
    return skip_prefix(endpoint->text, "fd:") ? endpoint->port : -1;
}

int eddy_address_parse(eddy_address *address, const char *text)
{
    if (!address)
        return eddy_fail(EINVAL, "there is nowhere to put the address");
    struct endpoint endpoint;
    int error = eddy_endpoint_parse_as(&endpoint, text, 0);
    if (!error && !endpoint.address.length)
        error = refuse(&endpoint, "the host is a name, which has to be looked up");
    if (error)
        memset(address, 0, sizeof *address);
    else
        *address = endpoint.address;
    return error;
}

int eddy_address_from_sockaddr(eddy_address *address, const struct sockaddr *from, size_t length)
{
    if (!address || !from)
        return eddy_fail(EINVAL, "the address is NULL");
    eddy_address copy;
    memset(&copy, 0, sizeof copy);
    if (length > sizeof copy.local)
        length = sizeof copy.local;
    memcpy(&copy.local, from, length);
    if (copy.any.sa_family == AF_INET && length >= sizeof copy.v4)
        copy.length = sizeof copy.v4;
    else if (copy.any.sa_family == AF_INET6 && length >= sizeof copy.v6)
        copy.length = sizeof copy.v6;
    else if (copy.any.sa_family == AF_UNIX && length >= PATH_OFFSET)
        copy.length = (socklen_t)length;
    else
        return eddy_fail(EINVAL, "%zu bytes of family %d aren't an IP or Unix address", length,
                         copy.any.sa_family);
    *address = copy;
    return 0;
}

int eddy_address_set_port(eddy_address *address, int port)
{
    if (!eddy_address_is_ip(address))
        return eddy_fail(EINVAL, "only an IP address has a port");
    if (port < 0 || port > UINT16_MAX)
        return eddy_fail(EINVAL, "a port is from 0 to 65535, not %d", port);
    put_port(address, (in_port_t)port);
    return 0;
}

int eddy_address_port(const eddy_address *address)
{
    if (!eddy_address_is_ip(address))
        return 0;
    return ntohs(address->any.sa_family == AF_INET ? address->v4.sin_port : address->v6.sin6_port);
}

bool eddy_address_is_wildcard(const eddy_address *address)
{
    static const struct in6_addr zero;
    if (address->any.sa_family == AF_INET)
        return address->v4.sin_addr.s_addr == htonl(INADDR_ANY);
    return address->any.sa_family == AF_INET6 &&
           memcmp(&address->v6.sin6_addr, &zero, sizeof zero) == 0;
}

bool eddy_address_is_for_many(const eddy_address *address)
{
    if (address->any.sa_family != AF_INET)
        return address->any.sa_family == AF_INET6 && address->v6.sin6_addr.s6_addr[0] == 0xff;
    in_addr_t host = ntohl(address->v4.sin_addr.s_addr);
    return IN_MULTICAST(host) || host == INADDR_BROADCAST;
}

void eddy_address_unmap(eddy_address *address)
{
    if (address->any.sa_family != AF_INET6 || !IN6_IS_ADDR_V4MAPPED(&address->v6.sin6_addr))
        return;
    struct sockaddr_in v4 = {.sin_family = AF_INET, .sin_port = address->v6.sin6_port};
    memcpy(&v4.sin_addr, &address->v6.sin6_addr.s6_addr[MAPPED_OFFSET], sizeof v4.sin_addr);
    address->v4 = v4;
    address->length = sizeof v4;
}

void eddy_address_map(eddy_address *address)
{
    if (address->any.sa_family != AF_INET)
        return;
    struct sockaddr_in6 v6 = {.sin6_family = AF_INET6, .sin6_port = address->v4.sin_port};
    memset(&v6.sin6_addr.s6_addr[MAPPED_OFFSET - 2], 0xff, 2);
    memcpy(&v6.sin6_addr.s6_addr[MAPPED_OFFSET], &address->v4.sin_addr, sizeof(struct in_addr));
    address->v6 = v6;
    address->length = sizeof v6;
}

/* How many bytes of `sun_path` count, with an abstract name's leading zero. */
static size_t path_length(const eddy_address *address)
{
    size_t length = address->length > PATH_OFFSET ? address->length - PATH_OFFSET : 0;
    if (length > sizeof address->local.sun_path)
        length = sizeof address->local.sun_path;
    bool abstract = EDDY_HAVE_ABSTRACT_SOCKETS && length && !*address->local.sun_path;
    return abstract ? length : strnlen(address->local.sun_path, length);
}

bool eddy_address_is_path(const eddy_address *address)
{
    return address->any.sa_family == AF_UNIX && path_length(address) && *address->local.sun_path;
}

static int order(uint64_t a, uint64_t b)
{
    return (a > b) - (a < b);
}

static eddy_address plain_copy(const eddy_address *address)
{
    eddy_address copy = address && address->length ? *address : (eddy_address){0};
    eddy_address_unmap(&copy);
    return copy;
}

static int compare_hosts(const eddy_address *a, const eddy_address *b)
{
    if (a->any.sa_family == AF_INET)
        return order(ntohl(a->v4.sin_addr.s_addr), ntohl(b->v4.sin_addr.s_addr));
    if (a->any.sa_family == AF_INET6) {
        int result = memcmp(&a->v6.sin6_addr, &b->v6.sin6_addr, sizeof a->v6.sin6_addr);
        return result ? result : order(a->v6.sin6_scope_id, b->v6.sin6_scope_id);
    }
    int result = order(path_length(a), path_length(b));
    return result ? result : memcmp(a->local.sun_path, b->local.sun_path, path_length(a));
}

int eddy_address_compare(const eddy_address *a, const eddy_address *b)
{
    eddy_address first = plain_copy(a), second = plain_copy(b);
    int result = order(first.any.sa_family, second.any.sa_family);
    if (!result)
        result = compare_hosts(&first, &second);
    return result ? result : eddy_address_port(&first) - eddy_address_port(&second);
}

int eddy_address_read(eddy_address *address, int fd, bool peer)
{
    memset(address, 0, sizeof *address);
    if (fd < 0)
        return eddy_fail(ENOTCONN, "the stream isn't connected");
    socklen_t length = sizeof address->local;
    if ((peer ? getpeername(fd, &address->any, &length) : getsockname(fd, &address->any, &length)))
        return eddy_fail_system(errno, "can't get the address of fd %d", fd);
    /* The BSDs give nothing at all for a Unix socket without a name. */
    if (!length) {
        address->any.sa_family = AF_UNIX;
        length = PATH_OFFSET;
    }
    address->length = length < sizeof address->local ? length : sizeof address->local;
    return 0;
}

static int format_ip(const eddy_address *address, bool with_port, char *text, size_t size)
{
    char host[INET6_ADDRSTRLEN], zone[16] = "";
    bool ipv6 = address->any.sa_family == AF_INET6;
    inet_ntop(address->any.sa_family,
              ipv6 ? (const void *)&address->v6.sin6_addr : (const void *)&address->v4.sin_addr,
              host, sizeof host);
    if (ipv6 && address->v6.sin6_scope_id)
        snprintf(zone, sizeof zone, "%%%u", (unsigned)address->v6.sin6_scope_id);
    if (!with_port)
        return snprintf(text, size, "%s%s", host, zone);
    return snprintf(text, size, ipv6 ? "[%s%s]:%d" : "%s%s:%d", host, zone,
                    eddy_address_port(address));
}

static int format_path(const eddy_address *address, char *text, size_t size)
{
    char path[sizeof address->local.sun_path + 1] = "";
    for (size_t i = path_length(address); i--;)
        path[i] = (char)(address->local.sun_path[i] ? address->local.sun_path[i] : '@');
    /* Two kinds of path would otherwise be read back as something else. */
    const char *guard = path[0] == '/' && path[1] == '/' ? "//" : "";
    if (*path == '@' && eddy_address_is_path(address))
        guard = "./";
    return snprintf(text, size, "unix:%s%s", guard, path);
}

static int clear(char *text, size_t size)
{
    if (!text)
        return eddy_fail(EINVAL, "there is nowhere to write the address");
    if (size)
        *text = '\0';
    return 0;
}

static int format(const eddy_address *address, bool whole, char *text, size_t size)
{
    eddy_address plain = plain_copy(address);
    int length = clear(text, size);
    if (length)
        return length;
    if (eddy_address_is_ip(&plain))
        length = format_ip(&plain, whole, text, size);
    else if (whole && plain.any.sa_family == AF_UNIX)
        length = format_path(&plain, text, size);
    else
        return eddy_fail(EINVAL, "there is no %s address to write", whole ? "IP or Unix" : "IP");
    if ((size_t)length < size)
        return 0;
    clear(text, size);
    return eddy_fail(ENOSPC, "the address needs %d bytes, and has %zu", length + 1, size);
}

int eddy_address_format(const eddy_address *address, char *text, size_t size)
{
    return format(address, true, text, size);
}

int eddy_address_format_host(const eddy_address *address, char *text, size_t size)
{
    return format(address, false, text, size);
}

int eddy_address_of(int fd, bool peer, char *text, size_t size)
{
    eddy_address address;
    int error = clear(text, size);
    if (!error)
        error = eddy_address_read(&address, fd, peer);
    return error ? error : eddy_address_format(&address, text, size);
}
