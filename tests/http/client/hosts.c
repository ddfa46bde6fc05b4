/* Reaching a host: by IPv6, by an odd name, or not in time. Names go to the mock resolver. */
#include "peer.h"

#include <netinet/in.h>
#include <stdio.h>
#include <sys/socket.h>

static void check_reached(struct scene *scene, const char *host)
{
    char authority[64];
    snprintf(authority, sizeof authority, "%s:%d", host, scene->port);
    CHECK(eddy_http_fetch(scene->client, authority, NULL, record_done, &scene->outcome));
    int peer = accept_peer(scene->loop, scene->listener);
    CHECK_CONTAINS(read_head(scene->loop, peer), authority);
    write_text(peer, OK_RESPONSE);
    CHECK_OK(await_done(scene));
}

THREADED_TEST(hosts, one_called_unix_is_not_a_socket_file)
{
    check_reached(set_plain_scene(loop, NULL), "unix");
}

THREADED_TEST(hosts, an_unknown_name_is_an_error)
{
    struct scene *scene = set_plain_scene(loop, NULL);
    CHECK(eddy_http_fetch(scene->client, "mock.invalid", NULL, record_done, &scene->outcome));
    CHECK_EQ(await_done(scene), -ENOENT);
    CHECK_CONTAINS(scene->outcome.message, "GET http://mock.invalid/: ");
}

TEST(hosts, ipv6_loopback_is_reached)
{
    struct sockaddr_in6 address = {.sin6_family = AF_INET6, .sin6_addr = in6addr_loopback};
    socklen_t size = sizeof address;
    int listener = socket(AF_INET6, SOCK_STREAM, 0);
    if (listener < 0 || bind(close_after_test(listener), (struct sockaddr *)&address, size) < 0)
        skip_test("there is no IPv6 loopback");
    CHECK_OK(listen(listener, 1));
    CHECK_OK(getsockname(listener, (struct sockaddr *)&address, &size));
    struct scene *scene = set_plain_scene(loop, NULL);
    scene->listener = listener;
    scene->port = ntohs(address.sin6_port);
    check_reached(scene, "[::1]");
}

TEST(hosts, connecting_times_out)
{
    CHECK_OK(eddy_use_virtual_clock(loop));
    struct scene *scene = set_plain_scene(loop, CLIENT(.connect_timeout = EDDY_SEC(7)));
    /* A listener with a full backlog ignores newcomers. */
    CHECK_OK(listen(scene->listener, 1));
    for (int i = 0; i < 8; i++)
        connect_to_loopback(scene->port);
    start_call(scene, "/", NULL, NULL);
    CHECK_OK(eddy_run(loop));
    CHECK_EQ(scene->outcome.error, -ETIMEDOUT);
    CHECK_EQ(eddy_now(loop), EDDY_SEC(7));
}
