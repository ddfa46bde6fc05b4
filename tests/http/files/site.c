#include "site.h"

#include <stdio.h>
#include <stdlib.h>

eddy_http_folder_options folder_options = {.size = sizeof folder_options};

static void serve_site(eddy_http_request *request, eddy_http_response *response, void *arg)
{
    eddy_http_serve_folder(request, "site", &folder_options);
}

void open_site(eddy_loop *loop)
{
    enter_scratch_folder();
    CHECK_OK(mkdir("site", 0777));
    put_text("secret", "secret");
    put_text("site/a.txt", "0123456789");
    serve(loop, serve_site, NULL);
}

const char *ask(const char *method, const char *target, const char *headers)
{
    static char request[9000];
    snprintf(request, sizeof request, "%s %s HTTP/1.1\r\nHost: h\r\n%s\r\n", method, target,
             headers);
    return answer_to(request);
}

int status_of(const char *target, const char *headers)
{
    return (int)strtol(ask("GET", target, headers) + strlen("HTTP/1.1 "), NULL, 10);
}

const char *body_of(const char *target, const char *headers)
{
    const char *end = strstr(ask("GET", target, headers), "\r\n\r\n");
    CHECK(end);
    return end + 4;
}

const char *echoed(const char *name, const char *target, const char *header)
{
    static char line[128];
    const char *value = strstr(ask("GET", target, ""), header);
    CHECK(value);
    value += strlen(header) + 2;
    snprintf(line, sizeof line, "%s: %.*s\r\n", name, (int)strcspn(value, "\r"), value);
    return line;
}
