/* The example http_proxy, between real clients and servers. */
#include "scene.h"

#include "services/service.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>

#define CURL(...) output_of(ARGV("curl", "-q", "--silent", "--show-error", "-m", "20", __VA_ARGS__))

static const char *require_example(const char *tool)
{
    if (!HAVE_EXAMPLES)
        skip_test("the examples aren't built");
    require_no_filters("other programs");
    if (run_program(ARGV(tool, "--version")).status != 0)
        skip_test("%s isn't installed", tool);
    unset_proxy_variables();
    return build_path("examples/http_proxy");
}

static const char *read_line(int fd)
{
    static char line[512];
    size_t size = 0;
    do
        CHECK(size + 1 < sizeof line && read(fd, line + size, 1) == 1);
    while (line[size++] != '\n');
    line[size] = '\0';
    return line;
}

TEST(example, stands_between_curl_and_nginx_and_logs)
{
    const char *path = require_example("curl");
    struct service nginx = start_nginx(
        "location /who { return 200 \"$request_uri $http_x_forwarded_for $connection_requests,\"; }"
        "gzip on; gzip_proxied any; gzip_types *;");
    const char *large = repeated("", "0123456789abcdef", 1 << 16, "");
    add_service_file(&nginx, "large", large, strlen(large));
    struct program proxy =
        start_program(ARGV(path, "0", loopback_url(nginx.port, ""), "/dev/stderr"));
    int port = (int)strtol(strrchr(read_line(proxy.output), ':') + 1, NULL, 10);

    const char *who = loopback_url(port, "/who/./%61?b");
    CHECK_STR(CURL("--path-as-is", who, who), "/who/./%61?b 127.0.0.1 1,/who/./%61?b 127.0.0.1 2,");
    CHECK_CONTAINS(read_line(proxy.output), " GET /who/./%61?b 200 25 0.");
    const char *url = loopback_url(port, "/large");
    CHECK_STR(CURL("-o", "/dev/null", "-w", "%{size_download}", url), "1048576");
    CHECK_STR(CURL("--compressed", "-o", "/dev/null", "-w", "%header{transfer-encoding}", url),
              "chunked");
    CHECK_STR(CURL("-r", "16-19", url), "0123");
    CHECK_CONTAINS(CURL("--head", url), "Content-Length: 1048576\r\n");

    stop_service(&nginx);
    CHECK_STR(CURL("-w", "%{http_code}", url), "Bad Gateway\n502");
    while (!strstr(read_line(proxy.output), " GET /large 502 12 "))
        continue;
    CHECK_OK(kill(proxy.pid, SIGTERM));
    CHECK_EQ(finish_program(proxy).status, 128 + SIGTERM);
}

TEST_ONCE(example, stands_between_pythons_client_and_server)
{
    const char *path = label(require_example("python3"));
    CHECK_STR(output_of(ARGV("python3", source_path("tests/http/gateway/peers.py"), path)), "ok\n");
}

TEST_ONCE(example, refuses_a_bad_url_at_once)
{
    struct program_result result =
        run_program(ARGV(require_example("curl"), "0", "127.0.0.1:1/app"));
    CHECK_EQ(result.status, 1);
    CHECK_CONTAINS(result.output, "has a path");
}
