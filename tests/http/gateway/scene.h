/* The server's rig as a gateway, in front of an upstream that the test plays on plain sockets. */
#ifndef TESTS_HTTP_GATEWAY_SCENE_H
#define TESTS_HTTP_GATEWAY_SCENE_H

#include "../server/rig.h"

extern struct scene {
    eddy_http_client *client;
    int listener, port;
    char url[64];
    /** For the next request. They have a `close` that counts, and keeps its error and the cause. */
    eddy_http_forward_options options;
    /** What the program adds to each response before it forwards. */
    const char *const *own_headers;
    int result, closes, error;
    char cause[256];
    int finishes;
    eddy_http_summary summary;
} scene;

/** Starts the gateway, on the virtual clock. */
void set_scene(eddy_loop *loop, const eddy_http_client_options *given);

/** Runs the loop until the gateway connects to the upstream. */
int accept_upstream(void);

/** The same, and reads a request without a body. */
int accept_request(void);

/** Runs the loop until the other side has closed or reset `fd`, dropping its input. */
void await_close(int fd);

#define UPSTREAM_OK "HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\nok"

/** What the gateway adds to each request. */
const char *added_headers(void);

#endif
