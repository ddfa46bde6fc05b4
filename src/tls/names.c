#include "names.h"

#include <eddy/error.h>

#include <arpa/inet.h>
#include <errno.h>
#include <netinet/in.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>
#include <sys/socket.h>

static const char spaces[] = " \t\r\n\v\f";

struct span {
    const char *text;
    size_t size;
};

static struct span trimmed(const char *text, size_t size)
{
    for (; size && strchr(spaces, *text); size--)
        text++;
    while (size && strchr(spaces, text[size - 1]))
        size--;
    return (struct span){text, size};
}

static bool skip_prefix(struct span *span, const char *prefix)
{
    size_t size = strlen(prefix);
    if (span->size < size || strncasecmp(span->text, prefix, size) != 0)
        return false;
    *span = (struct span){span->text + size, span->size - size};
    return true;
}

bool eddy_tls_normalize_name(char name[NAME_SIZE], const char *text, size_t size)
{
    if (size && text[size - 1] == '.')
        size--;
    /* OpenSSL would take a first dot to mean any name below this one. */
    if (!size || size >= NAME_SIZE || *text == '.' || text[size - 1] == '.')
        return false;
    for (size_t i = 0; i < size; i++) {
        char letter = text[i];
        if (letter >= 'A' && letter <= 'Z')
            letter = (char)(letter - 'A' + 'a');
        if (!letter || !strchr("abcdefghijklmnopqrstuvwxyz0123456789-_.", letter))
            return false;
        name[i] = letter;
    }
    name[size] = '\0';
    return true;
}

/* Takes "host" or "host:port". An IPv6 address needs brackets only before a port. */
static struct span host_of(struct span address)
{
    const char *end = address.text + address.size;
    if (skip_prefix(&address, "[")) {
        const char *bracket = memchr(address.text, ']', address.size);
        return (struct span){address.text, bracket ? (size_t)(bracket - address.text) : 0};
    }
    const char *colon = memchr(address.text, ':', address.size);
    if (colon && colon + 1 + strspn(colon + 1, "0123456789") == end)
        address.size = (size_t)(colon - address.text);
    return address;
}

static bool take_ip_address(char name[NAME_SIZE], struct span host)
{
    struct in6_addr binary;
    snprintf(name, NAME_SIZE, "%.*s", (int)host.size, host.text);
    if (inet_pton(AF_INET, name, &binary) == 1)
        return true;
    name[strcspn(name, "%")] = '\0';
    return inet_pton(AF_INET6, name, &binary) == 1;
}

int eddy_tls_parse_destination(struct destination *destination, const char *address,
                               const char *server_name)
{
    if (!address)
        return eddy_fail(EINVAL, "the address is NULL");
    struct span place = trimmed(address, strlen(address));
    struct span named = server_name ? trimmed(server_name, strlen(server_name)) : place;
    if (!server_name && skip_prefix(&named, "unix:"))
        return eddy_fail(EINVAL, "TLS on a Unix socket needs a server_name to verify");
    if (place.size >= SESSION_KEY_SIZE - NAME_SIZE || named.size >= SESSION_KEY_SIZE - NAME_SIZE)
        return eddy_fail(EINVAL, "the address or the server's name is too long");

    /* An address may be a bare port, but a URL's host of digits is no name for this machine. */
    static const char loopback[] = "127.0.0.1";
    skip_prefix(&named, "tcp://");
    bool is_port = !server_name && named.size && strspn(named.text, "0123456789") == named.size;
    struct span host = is_port ? (struct span){loopback, sizeof loopback - 1} : host_of(named);
    destination->is_ip_address = take_ip_address(destination->name, host);
    if (!destination->is_ip_address &&
        !eddy_tls_normalize_name(destination->name, host.text, host.size))
        return eddy_fail(EINVAL, "\"%.*s\" has no host name in ASCII, or IP address, to verify",
                         (int)strcspn(named.text, "\r\n"), named.text);
    snprintf(destination->session_key, SESSION_KEY_SIZE, "%s %.*s", destination->name,
             (int)place.size, place.text);
    return 0;
}

int eddy_tls_parse_protocols(struct protocols *protocols, const char *list)
{
    protocols->size = 0;
    while (list && *list) {
        size_t size = strcspn(list, ",");
        struct span name = trimmed(list, size);
        list += size + (list[size] == ',');
        if (!name.size)
            continue;
        if (name.size >= NAME_SIZE || protocols->size + name.size >= PROTOCOLS_SIZE)
            return eddy_fail(EINVAL, "an ALPN protocol can have %d bytes, and all of them %d",
                             NAME_SIZE - 1, PROTOCOLS_SIZE - 1);
        protocols->bytes[protocols->size++] = (unsigned char)name.size;
        memcpy(protocols->bytes + protocols->size, name.text, name.size);
        protocols->size += (unsigned)name.size;
    }
    return 0;
}
