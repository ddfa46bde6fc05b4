#include "support/test.h"

#include <eddy/http.h>
#include <eddy/resolver.h>

#include <stdio.h>

static void find_addresses(eddy_query *query, const char *name, int family, void *arg)
{
    (void)family;
    (void)arg;
    eddy_address address;
    CHECK_STR(name, "own.test");
    CHECK_OK(eddy_address_parse(&address, "127.0.0.1"));
    eddy_query_add_address(query, &address.any, address.length);
    eddy_query_end(query, 0, NULL);
}

static void ignore_result(eddy_http_call *call, int error, const char *message, void *arg)
{
    (void)call;
    (void)error;
    (void)message;
    (void)arg;
}

TEST(resolver, serves_the_http_client)
{
    static const eddy_resolver own = {.size = sizeof own, .find_addresses = find_addresses};
    CHECK_OK(eddy_set_resolver(loop, &own, NULL));
    int port = 0, arrivals = 0, listener = listen_on_loopback(&port);
    char url[32];
    snprintf(url, sizeof url, "http://own.test:%d/", port);
    CHECK(eddy_http_fetch(eddy_http_client_new(loop, NULL), url, NULL, ignore_result, NULL));
    CHECK_OK(eddy_add_reader(loop, listener, count_io, &arrivals));
    RUN_UNTIL(loop, arrivals);
    eddy_remove_reader(loop, listener);
}
