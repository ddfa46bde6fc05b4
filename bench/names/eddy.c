#include "names.h"

#include <eddy/connector.h>
#include <eddy/resolver.h>

#include <netdb.h>
#include <stdio.h>

static void find_addresses(eddy_query *query, const char *name, int family, void *arg)
{
    (void)arg;
    struct addrinfo *found;
    if (getaddrinfo(name, NULL, &(struct addrinfo){.ai_family = family}, &found) == 0) {
        eddy_query_add_address(query, found->ai_addr, found->ai_addrlen);
        freeaddrinfo(found);
    }
    eddy_query_end(query, 0, NULL);
}

void choose_resolver(event_loop *loop, bool on_threads)
{
    eddy_resolver resolver = {.size = sizeof resolver, .find_addresses = find_addresses};
    checked(eddy_set_resolver(loop, on_threads ? NULL : &resolver, NULL));
}

static void on_connect(eddy_stream *stream, void *arg)
{
    (void)arg;
    connections_made++;
    eddy_stream_close(stream);
}

void connect_by_name(event_loop *loop, const char *name, uint16_t port)
{
    static const eddy_stream_handlers handlers = {.size = sizeof handlers, .connect = on_connect};
    static const eddy_connect_options options = {
        .size = sizeof options, .nagle = true, .keep_alive = EDDY_FOREVER};
    char address[128];
    (void)snprintf(address, sizeof address, "%s:%d", name, port);
    if (!eddy_connect(loop, address, &options, &handlers, NULL))
        fail("%s", eddy_last_error());
}
