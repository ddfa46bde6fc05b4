#include "peer.h"

TEST(addresses, are_taken_as_people_type_them)
{
    const char *forms[] = {"0", " 0\r\n", "127.0.0.1:0", "TCP://127.0.0.1:0", "LocalHost:0"};
    for (size_t i = 0; i < sizeof forms / sizeof *forms; i++) {
        eddy_server *server = eddy_listen(loop, forms[i], NULL);
        CHECK(server && eddy_server_port(server) > 0);
        char expected[32];
        snprintf(expected, sizeof expected, "127.0.0.1:%d", eddy_server_port(server));
        CHECK_STR(eddy_server_address(server), expected);
    }
}

TEST(addresses, bad_ones_are_refused_by_name)
{
    const char *forms[] = {
        "",
        "http",
        "65536",
        "-1",
        "99999999999999999999999",
        "localhost",
        ":80",
        "localhost:",
        "::1:80",
        "[::1]",
        "[::1:80",
        "[x]:80",
        "1.2.3:80",
        "256.0.0.1:0",
        "0x7f.0.0.010:80",
        "a b:80",
        "unix:",
        "[]:80",
        "*:80",
        "[::1%?]:0",
        "http://localhost:80",
    };
    for (size_t i = 0; i < sizeof forms / sizeof *forms; i++) {
        char quoted[64];
        snprintf(quoted, sizeof quoted, "\"%s\"", forms[i]);
        CHECK(!eddy_listen(loop, forms[i], NULL) && errno == EINVAL);
        CHECK_CONTAINS(eddy_last_error(), quoted);
        CHECK(!eddy_connect(loop, forms[i], NULL, NULL, NULL) && errno == EINVAL);
    }
    CHECK(!eddy_listen(loop, NULL, NULL) && errno == EINVAL);
}

TEST(addresses, long_ones_are_refused)
{
    char text[1000];
    for (int length = 260; length < 900; length += 300) {
        snprintf(text, sizeof text, "unix:%0*d", length, 0);
        CHECK(!eddy_listen(loop, text, NULL) && errno == EINVAL);
        snprintf(text, sizeof text, "a%0*d:1", length, 0);
        CHECK(!eddy_listen(loop, text, NULL) && errno == EINVAL);
    }
}

static void keep(eddy_stream *stream, void *arg)
{
    *(eddy_stream **)arg = stream;
}

static void check_both_ends(eddy_loop *loop, eddy_server *server)
{
    static struct record record;
    eddy_stream *accepted = NULL;
    CHECK_OK(eddy_server_on_connection(server, keep, &accepted));
    eddy_stream *client =
        eddy_connect(loop, eddy_server_address(server), NULL, &recording, &record);
    char one[EDDY_ADDRESS_SIZE], other[EDDY_ADDRESS_SIZE];
    CHECK_EQ(eddy_stream_peer_address(client, one, sizeof one), -ENOTCONN);
    RUN_UNTIL(loop, accepted && record.connects);

    CHECK_OK(eddy_stream_peer_address(client, one, sizeof one));
    CHECK_STR(one, eddy_server_address(server));
    CHECK_OK(eddy_stream_local_address(client, one, sizeof one));
    CHECK_OK(eddy_stream_peer_address(accepted, other, sizeof other));
    CHECK_STR(one, other);
    CHECK_EQ(eddy_stream_local_address(accepted, one, 4), -ENOSPC);
}

TEST(addresses, ipv4_ends_agree)
{
    check_both_ends(loop, eddy_listen(loop, "0", NULL));
}

TEST(addresses, ipv6_ends_agree)
{
    eddy_server *server = eddy_listen(loop, "[::1]:0", NULL);
    if (!server)
        skip_test("%s", eddy_last_error());
    CHECK_CONTAINS(eddy_server_address(server), "[::1]:");
    check_both_ends(loop, server);
}

TEST(addresses, unix_ends_agree_and_the_file_goes_with_the_server)
{
    char address[64];
    snprintf(address, sizeof address, "unix:%s", scratch_path());
    eddy_server *server = eddy_listen(loop, address, NULL);
    CHECK_STR(eddy_server_address(server), address);
    CHECK_EQ(eddy_server_port(server), 0);
    CHECK(!eddy_listen(loop, address, NULL) && errno == EADDRINUSE);
    check_both_ends(loop, server);
    eddy_server_close(server);
    remove_scratch_folder();
}

TEST(addresses, an_abstract_name_has_no_file)
{
    char address[64];
    snprintf(address, sizeof address, "unix:@eddy-test-%d", (int)getpid());
    eddy_server *server = eddy_listen(loop, address, NULL);
    if (!server && strstr(eddy_last_error(), "no abstract names"))
        skip_test("%s", eddy_last_error());
    CHECK_STR(eddy_server_address(server), address);
    CHECK_EQ(access(address + strlen("unix:"), F_OK), -1);
    CHECK(!eddy_listen(loop, address, NULL) && errno == EADDRINUSE);
    check_both_ends(loop, server);
}

TEST(addresses, a_relative_file_is_removed_after_chdir)
{
    char folder[128];
    snprintf(folder, sizeof folder, "%s", scratch_path());
    char *name = strrchr(folder, '/');
    *name++ = '\0';
    CHECK_OK(chdir(folder));
    char address[64];
    snprintf(address, sizeof address, "unix:%s", name);
    eddy_server *server = eddy_listen(loop, address, NULL);
    CHECK(server);
    CHECK_OK(access(name, F_OK));
    CHECK_OK(chdir("/"));
    eddy_server_close(server);
    remove_scratch_folder();
}
