/* https:// URLs in a build without TLS. */
#include "peer.h"

TEST(https, says_what_the_build_lacks)
{
    struct scene *scene = set_plain_scene(loop, NULL);
    CHECK(!eddy_http_fetch(scene->client, "https://mock.invalid/", NULL, NULL, NULL));
    CHECK_EQ(errno, ENOTSUP);
    CHECK_CONTAINS(eddy_last_error(), "without OpenSSL");
    CHECK_EQ(eddy_http_client_use_tls(scene->client, NULL), -ENOTSUP);

    start_call(scene, "/", NULL, NULL);
    write_text(accept_request(scene), "HTTP/1.1 302 R\r\nLocation: https://mock.invalid/\r\n\r\n");
    CHECK_EQ(await_done(scene), -ENOTSUP);
    CHECK_CONTAINS(scene->outcome.message, "without OpenSSL");
}
