#include "mock_resolver.h"

#include "support/test.h"

#include <arpa/inet.h>
#include <netdb.h>
#include <netinet/in.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>
#include <sys/socket.h>

struct mock_family mock_ipv4, mock_ipv6;
atomic_int mock_lookups;

struct entry {
    struct addrinfo info;
    union {
        struct sockaddr any;
        struct sockaddr_in v4;
        struct sockaddr_in6 v6;
    };
};

static struct addrinfo *make_entry(int family, const char *text)
{
    struct entry *entry = calloc(1, sizeof *entry);
    CHECK(entry);
    entry->info.ai_family = family;
    entry->info.ai_addr = &entry->any;
    entry->info.ai_addrlen = family == AF_INET ? sizeof entry->v4 : sizeof entry->v6;
    entry->any.sa_family = (sa_family_t)family;
    void *ip = family == AF_INET ? (void *)&entry->v4.sin_addr : (void *)&entry->v6.sin6_addr;
    CHECK_EQ(inet_pton(family, text, ip), 1);
    return &entry->info;
}

static bool is_mock_name(const char *name)
{
    const char *end = strstr(name, "mock.test");
    return end && strcmp(end, "mock.test") == 0;
}

/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): libc's are reserved. */
int getaddrinfo(const char *name, const char *service, const struct addrinfo *hints,
                struct addrinfo **found)
{
    bool ipv4 = hints->ai_family == AF_INET;
    struct mock_family answer = {.addresses = {ipv4 ? "127.0.0.1" : "::1"}};
    if (is_mock_name(name)) {
        answer = ipv4 ? mock_ipv4 : mock_ipv6;
        mock_lookups++;
    } else if (strcasecmp(name, "localhost") != 0 && strcmp(name, "unix") != 0) {
        return EAI_NONAME;
    }
    if (answer.gate)
        await_fd(answer.gate, POLLIN);
    if (!answer.addresses[0])
        return answer.status ? answer.status : EAI_NONAME;
    for (const char **text = answer.addresses; *text; text++) {
        *found = make_entry(hints->ai_family, *text);
        found = &(*found)->ai_next;
    }
    return 0;
}

/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): libc's are reserved. */
void freeaddrinfo(struct addrinfo *list)
{
    for (struct addrinfo *next; list; list = next) {
        next = list->ai_next;
        free(list);
    }
}

#ifdef __FreeBSD__
typedef size_t text_size;
#else
typedef socklen_t text_size;
#endif

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name, readability-non-const-parameter)
 */
int getnameinfo(const struct sockaddr *address, socklen_t size, char *name, text_size name_size,
                char *service, text_size service_size, int flags)
{
    struct sockaddr_in v4;
    if (address->sa_family != AF_INET)
        return EAI_NONAME;
    memcpy(&v4, address, sizeof v4);
    if (v4.sin_addr.s_addr != htonl(INADDR_LOOPBACK))
        return EAI_NONAME;
    snprintf(name, name_size, "localhost");
    return 0;
}
/* NOLINTEND(readability-inconsistent-declaration-parameter-name, readability-non-const-parameter)
 */
