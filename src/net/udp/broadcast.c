#include "broadcast.h"

#include "base/hash.h"
#include "base/spin.h"

#include <arpa/inet.h>
#include <ifaddrs.h>
#include <string.h>
#include <sys/socket.h>

enum {
    REMEMBERED = 8,
    /* The host bits of the smallest network that has a broadcast address. */
    LEAST_HOST_BITS = 3,
};

#define TRUST_TIME EDDY_SEC(1)

/* The BSDs cut a mask short after its last byte that isn't zero. */
static in_addr_t host_of(const struct sockaddr *address)
{
    struct sockaddr_in v4 = {0};
    size_t size = sizeof v4;
#ifdef SIN6_LEN
    if (address->sa_len < size)
        size = address->sa_len;
#endif
    memcpy(&v4, address, size);
    return ntohl(v4.sin_addr.s_addr);
}

static bool ends_a_network(in_addr_t host)
{
    struct ifaddrs *entries;
    if (getifaddrs(&entries) < 0)
        return false;
    bool found = false;
    for (const struct ifaddrs *entry = entries; entry && !found; entry = entry->ifa_next) {
        if (!entry->ifa_addr || entry->ifa_addr->sa_family != AF_INET || !entry->ifa_netmask)
            continue;
        in_addr_t own = host_of(entry->ifa_addr), host_bits = ~host_of(entry->ifa_netmask);
        found = host_bits >= LEAST_HOST_BITS && host == (own | host_bits) && host != own;
    }
    freeifaddrs(entries);
    return found;
}

bool eddy_is_broadcast(struct in_addr host)
{
    static _Thread_local struct answer {
        eddy_ns expiry;
        in_addr_t host;
        bool is_broadcast;
    } answers[REMEMBERED];
    in_addr_t number = ntohl(host.s_addr);
    if ((number & LEAST_HOST_BITS) != LEAST_HOST_BITS)
        return false;
    struct answer *answer = &answers[hash_number(number) % REMEMBERED];
    eddy_ns now = real_now();
    if (answer->host != number || now > answer->expiry)
        *answer = (struct answer){now + TRUST_TIME, number, ends_a_network(number)};
    return answer->is_broadcast;
}
