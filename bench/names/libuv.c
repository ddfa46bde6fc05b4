/* One look-up for both families, and a connection to the first address, with no time limit. */
#include "names.h"

#include <stdlib.h>

struct attempt {
    uv_getaddrinfo_t lookup;
    uv_connect_t connecting;
    uv_tcp_t tcp;
};

void choose_resolver(event_loop *loop, bool on_threads)
{
    (void)loop;
    if (!on_threads)
        skip("it always resolves on threads");
}

static void on_closed(uv_handle_t *tcp)
{
    free(tcp->data);
}

static void on_connect(uv_connect_t *connecting, int status)
{
    connections_made += status == 0;
    uv_close((uv_handle_t *)connecting->handle, on_closed);
}

static void on_found(uv_getaddrinfo_t *lookup, int status, struct addrinfo *found)
{
    struct attempt *attempt = (struct attempt *)lookup;
    checked(status);
    checked(uv_tcp_init(lookup->loop, &attempt->tcp));
    attempt->tcp.data = attempt;
    checked(uv_tcp_connect(&attempt->connecting, &attempt->tcp, found->ai_addr, on_connect));
    uv_freeaddrinfo(found);
}

void connect_by_name(event_loop *loop, const char *name, uint16_t port)
{
    char service[8];
    (void)snprintf(service, sizeof service, "%d", port);
    struct attempt *attempt = allocate(1, sizeof *attempt);
    struct addrinfo hints = {.ai_socktype = SOCK_STREAM};
    checked(uv_getaddrinfo(loop, &attempt->lookup, on_found, name, service, &hints));
}
