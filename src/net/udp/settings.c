/* TTL and multicast. */
#include "settings.h"

#include "config.h"
#include "net/option.h"

#include <eddy/error.h>

#include <errno.h>
#include <ifaddrs.h>
#include <net/if.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    MOST_TTL = 255
};

/* An index of 0 is the system's choice. Some systems know an interface only by its IPv4 address. */
struct interface {
    unsigned index;
    struct in_addr ipv4;
};

/* An IPv6 socket may carry IPv4 too, which has options of its own on the systems that take them. */
static int finish_both(const struct binding *socket, int ipv4_error, int ipv6_name, int value,
                       const char *what)
{
    int error = socket->address.any.sa_family == AF_INET6
                    ? set_option(socket->fd, IPPROTO_IPV6, ipv6_name, value)
                    : ipv4_error;
    return error ? eddy_fail_system(-error, "can't set the %s of %s", what, socket->text) : 0;
}

int eddy_udp_set_ttl(eddy_udp *udp, int ttl)
{
    const struct binding *socket = eddy_udp_prepare_to_set(udp);
    if (!socket)
        return -errno;
    if (ttl < 1 || ttl > MOST_TTL)
        return eddy_fail(EINVAL, "a TTL is from 1 to %d, not %d", MOST_TTL, ttl);
    int error = set_option(socket->fd, IPPROTO_IP, IP_TTL, ttl);
    return finish_both(socket, error, IPV6_UNICAST_HOPS, ttl, "TTL");
}

/* For IPv4 multicast, one byte is the size that every system takes. */
static int set_ipv4_byte(int fd, int name, int value)
{
    unsigned char byte = (unsigned char)value;
    return set_option_bytes(fd, IPPROTO_IP, name, &byte, sizeof byte);
}

int eddy_udp_set_multicast_ttl(eddy_udp *udp, int ttl)
{
    const struct binding *socket = eddy_udp_prepare_to_set(udp);
    if (!socket)
        return -errno;
    if (ttl < 0 || ttl > MOST_TTL)
        return eddy_fail(EINVAL, "a multicast TTL is from 0 to %d, not %d", MOST_TTL, ttl);
    int error = set_ipv4_byte(socket->fd, IP_MULTICAST_TTL, ttl);
    return finish_both(socket, error, IPV6_MULTICAST_HOPS, ttl, "multicast TTL");
}

int eddy_udp_set_multicast_loop(eddy_udp *udp, bool loop)
{
    const struct binding *socket = eddy_udp_prepare_to_set(udp);
    if (!socket)
        return -errno;
    int error = set_ipv4_byte(socket->fd, IP_MULTICAST_LOOP, loop);
    return finish_both(socket, error, IPV6_MULTICAST_LOOP, loop, "multicast loop");
}

/* Reads an entry of getifaddrs(). Returns false unless it has an IP address. */
static bool address_of(const struct ifaddrs *entry, eddy_address *address)
{
    int family = entry->ifa_addr ? entry->ifa_addr->sa_family : 0;
    if (family != AF_INET && family != AF_INET6)
        return false;
    eddy_address_from_sockaddr(address, entry->ifa_addr,
                               family == AF_INET ? sizeof address->v4 : sizeof address->v6);
    return true;
}

static unsigned index_of_owner(const struct ifaddrs *entry, const eddy_address *wanted)
{
    for (eddy_address address; entry; entry = entry->ifa_next) {
        if (!address_of(entry, &address))
            continue;
        if (address.any.sa_family == AF_INET6 && !wanted->v6.sin6_scope_id)
            address.v6.sin6_scope_id = 0;
        if (eddy_address_compare(&address, wanted) == 0)
            return if_nametoindex(entry->ifa_name);
    }
    return 0;
}

static struct in_addr ipv4_of(const struct ifaddrs *entry, const char *name)
{
    for (eddy_address address; entry; entry = entry->ifa_next)
        if (strcmp(entry->ifa_name, name) == 0 && address_of(entry, &address) &&
            address.any.sa_family == AF_INET)
            return address.v4.sin_addr;
    return (struct in_addr){0};
}

static int find_interface(const char *text, struct interface *interface)
{
    *interface = (struct interface){0};
    char word[EDDY_ADDRESS_SIZE], more, name[IF_NAMESIZE];
    int words = text ? sscanf(text, "%127s %c", word, &more) : 0;
    if (words <= 0)
        return 0;
    eddy_address address;
    bool is_index = !word[strspn(word, "0123456789")] && strlen(word) < 10;
    bool is_address = !is_index && eddy_address_parse(&address, word) == 0;
    if (is_address && eddy_address_is_wildcard(&address))
        return 0;
    struct ifaddrs *entries;
    if (getifaddrs(&entries) < 0)
        return eddy_fail_system(errno, "can't list the network interfaces");
    if (is_address)
        interface->index = index_of_owner(entries, &address);
    else
        interface->index = is_index ? (unsigned)strtoul(word, NULL, 10) : if_nametoindex(word);
    bool found = words == 1 && interface->index && if_indextoname(interface->index, name);
    if (found)
        interface->ipv4 = is_address && address.any.sa_family == AF_INET ? address.v4.sin_addr
                                                                         : ipv4_of(entries, name);
    freeifaddrs(entries);
    return found ? 0 : eddy_fail(ENODEV, "there is no network interface \"%.100s\"", text);
}

#if EDDY_HAVE_IP_MREQN
static int set_ipv4_request(int fd, int name, struct in_addr group, struct interface interface)
{
    struct ip_mreqn request = {
        .imr_multiaddr = group, .imr_address = interface.ipv4, .imr_ifindex = (int)interface.index};
    return set_option_bytes(fd, IPPROTO_IP, name, &request, sizeof request);
}
#else
static int set_ipv4_request(int fd, int name, struct in_addr group, struct interface interface)
{
    struct ip_mreq request = {.imr_multiaddr = group, .imr_interface = interface.ipv4};
    return name == IP_MULTICAST_IF
               ? set_option_bytes(fd, IPPROTO_IP, name, &interface.ipv4, sizeof interface.ipv4)
               : set_option_bytes(fd, IPPROTO_IP, name, &request, sizeof request);
}
#endif

int eddy_udp_set_multicast_interface(eddy_udp *udp, const char *interface)
{
    const struct binding *socket = eddy_udp_prepare_to_set(udp);
    if (!socket)
        return -errno;
    struct interface found;
    int error = find_interface(interface, &found);
    if (error)
        return error;
    error = set_ipv4_request(socket->fd, IP_MULTICAST_IF, (struct in_addr){0}, found);
    return finish_both(socket, error, IPV6_MULTICAST_IF, (int)found.index, "multicast interface");
}

static int set_membership(const struct binding *socket, bool join, eddy_address group,
                          struct interface interface)
{
    int fd = socket->fd;
    if (group.any.sa_family == AF_INET) {
        int error = set_ipv4_request(fd, join ? IP_ADD_MEMBERSHIP : IP_DROP_MEMBERSHIP,
                                     group.v4.sin_addr, interface);
        if (error != -EINVAL || socket->address.any.sa_family == AF_INET)
            return error;
        /* On macOS an IPv6 socket takes no IPv4 options, but does take a mapped group. */
        eddy_address_map(&group);
    }
    struct ipv6_mreq request = {.ipv6mr_multiaddr = group.v6.sin6_addr,
                                .ipv6mr_interface = interface.index};
    return set_option_bytes(fd, IPPROTO_IPV6, join ? IPV6_JOIN_GROUP : IPV6_LEAVE_GROUP, &request,
                            sizeof request);
}

#if EDDY_HAVE_GROUP_SOURCE_REQ
static void store(struct sockaddr_storage *storage, const eddy_address *address)
{
    memcpy(storage, &address->v6, address->length);
#ifdef SIN6_LEN
    storage->ss_len = (unsigned char)address->length;
#endif
}

static int set_source_membership(int fd, bool join, const eddy_address *group, unsigned index,
                                 const eddy_address *source)
{
    struct group_source_req request = {.gsr_interface = index};
    store(&request.gsr_group, group);
    store(&request.gsr_source, source);
    return set_option_bytes(fd, group->any.sa_family == AF_INET ? IPPROTO_IP : IPPROTO_IPV6,
                            join ? MCAST_JOIN_SOURCE_GROUP : MCAST_LEAVE_SOURCE_GROUP, &request,
                            sizeof request);
}
#else
static int set_source_membership(int fd, bool join, const eddy_address *group, unsigned index,
                                 const eddy_address *source)
{
    (void)fd;
    (void)join;
    (void)group;
    (void)index;
    (void)source;
    return -ENOTSUP;
}
#endif

static int change_membership(eddy_udp *udp, bool join, const char *group, const char *interface,
                             const char *source)
{
    const struct binding *socket = eddy_udp_prepare_to_set(udp);
    if (!socket)
        return -errno;
    const char *verb = join ? "join" : "leave";
    eddy_address members, sender;
    struct interface found;
    int error = eddy_address_parse(&members, group);
    if (error || (source && (error = eddy_address_parse(&sender, source))) ||
        (error = find_interface(interface, &found)))
        return error;
    if (!eddy_address_is_for_many(&members))
        return eddy_fail(EINVAL, "can't %s %s: it isn't a multicast address", verb, group);
    if (members.any.sa_family == AF_INET6 && socket->address.any.sa_family != AF_INET6)
        return eddy_fail(EINVAL, "can't %s %s: %s is an IPv4 socket", verb, group, socket->text);
    if (source && sender.any.sa_family != members.any.sa_family)
        return eddy_fail(EINVAL, "can't %s %s: the source %s is of another family", verb, group,
                         source);
    if (!found.index && members.any.sa_family == AF_INET6)
        found.index = members.v6.sin6_scope_id;
    error = source ? set_source_membership(socket->fd, join, &members, found.index, &sender)
                   : set_membership(socket, join, members, found);
    if (join && error == -EADDRINUSE)
        return eddy_fail(EADDRINUSE, "can't join %s: the socket is a member already", group);
    if (join && error == -ENOBUFS)
        return eddy_fail(ENOBUFS, "can't join %s: the system allows a socket no more groups",
                         group);
    return error ? eddy_fail_system(-error, "can't %s %s", verb, group) : 0;
}

int eddy_udp_join(eddy_udp *udp, const char *group, const char *interface, const char *source)
{
    return change_membership(udp, true, group, interface, source);
}

int eddy_udp_leave(eddy_udp *udp, const char *group, const char *interface, const char *source)
{
    return change_membership(udp, false, group, interface, source);
}
