#include "resolver.h"

#include "work/work_lookup.h"

#include <eddy/layer.h>

#include <errno.h>
#include <netdb.h>
#include <string.h>

/* It has its own copy of everything, because it may outlive whoever asked. */
struct lookup {
    struct endpoint endpoint;
    int family;
    eddy_answer_fn fn;
    void *arg;
    struct answer answer;
};

void eddy_resolve_now(const struct endpoint *endpoint, int family, struct answer *answer)
{
    struct addrinfo hints = {.ai_family = family, .ai_socktype = SOCK_STREAM}, *found = NULL;
    memset(answer, 0, sizeof *answer);
    answer->status = getaddrinfo(endpoint->host, NULL, &hints, &found);
    answer->system_error = errno;
    if (answer->status)
        return;
    for (const struct addrinfo *at = found; at && answer->count < MOST_ADDRESSES;
         at = at->ai_next) {
        struct address *address = &answer->addresses[answer->count];
        if (at->ai_family != family || at->ai_addrlen > sizeof address->v6)
            continue;
        memcpy(&address->v6, at->ai_addr, at->ai_addrlen);
        address->size = at->ai_addrlen;
        eddy_address_set_port(address, endpoint->port);
        answer->count++;
    }
    freeaddrinfo(found);
}

static void look_up(void *arg)
{
    struct lookup *lookup = arg;
    eddy_resolve_now(&lookup->endpoint, lookup->family, &lookup->answer);
}

static void looked_up(eddy_loop *loop, int status, void *arg)
{
    (void)loop;
    struct lookup *lookup = arg;
    if (status)
        lookup->answer = (struct answer){.status = EAI_SYSTEM, .system_error = -status};
    lookup->fn(lookup->family, &lookup->answer, lookup->arg);
    eddy_free(lookup);
}

eddy_job eddy_resolve(eddy_loop *loop, const struct endpoint *endpoint, int family,
                      eddy_answer_fn fn, void *arg)
{
    struct lookup *lookup = eddy_alloc(sizeof *lookup);
    if (!lookup)
        return 0;
    lookup->endpoint = *endpoint;
    lookup->family = family;
    lookup->fn = fn;
    lookup->arg = arg;
    eddy_job job = eddy_add_lookup(loop, look_up, looked_up, eddy_free, lookup);
    if (!job)
        eddy_free(lookup);
    return job;
}

static int errno_of(const struct answer *answer)
{
    switch (answer->status) {
    case EAI_AGAIN:
        return EAGAIN;
    case EAI_MEMORY:
        return ENOMEM;
    case EAI_FAIL:
        return EIO;
    case EAI_SYSTEM:
        return answer->system_error ? answer->system_error : EIO;
    default:
        return ENOENT;
    }
}

bool eddy_answer_is_denial(const struct answer *answer)
{
    return errno_of(answer) == ENOENT;
}

int eddy_answer_fail(const struct answer *answer, const char *action,
                     const struct endpoint *endpoint)
{
    if (answer->status == EAI_SYSTEM)
        return eddy_fail_system(errno_of(answer), "can't %s %s: the look-up failed", action,
                                endpoint->text);
    return eddy_fail(errno_of(answer), "can't %s %s: %s", action, endpoint->text,
                     gai_strerror(answer->status ? answer->status : EAI_NONAME));
}
