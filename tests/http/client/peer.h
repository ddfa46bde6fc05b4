/* Plays the server by hand, on plain sockets, and records what a call reports. */
#ifndef TESTS_HTTP_CLIENT_PEER_H
#define TESTS_HTTP_CLIENT_PEER_H

#include "services/service.h"
#include "support/certificates.h"
#include "support/scrambler.h"
#include "support/test.h"

#include <eddy/http.h>

#define CLIENT(...)                                                                                \
    (&(eddy_http_client_options){.size = sizeof(eddy_http_client_options), __VA_ARGS__})
#define CALL(...) (&(eddy_http_call_options){.size = sizeof(eddy_http_call_options), __VA_ARGS__})
#define HANDLERS(...)                                                                              \
    (&(eddy_http_call_handlers){                                                                   \
        .size = sizeof(eddy_http_call_handlers), .done = record_done, __VA_ARGS__})

#define OK_RESPONSE "HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\nok"
#define CHUNKED     "HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n"

/** As RUN_UNTIL(), without waiting, and so without moving a virtual clock. */
#define RUN_UNTIL_NOW(loop, condition)                                                             \
    while (!(condition))                                                                           \
    tick_now(loop)

struct outcome {
    int dones, drains, error, status;
    size_t size;
    char body[256], message[512], url[256];
};

/** Handlers whose argument is a `struct outcome`. */
void record_done(eddy_http_call *call, int error, const char *message, void *arg);
void record_data(eddy_http_call *call, const char *data, size_t size, void *arg);

/** A client, a listener that it can call, and the outcome of the last call. */
struct scene {
    eddy_loop *loop;
    eddy_http_client *client;
    int listener, port;
    struct outcome outcome;
};

/**
 * There is one scene for each test, which outlives its loop. Its client and its peers speak through
 * what $EDDY_TEST_FILTERS asks for. If that is TLS, its URLs are https:// ones.
 */
struct scene *set_scene(eddy_loop *loop, const eddy_http_client_options *options);

/** The same, for a test that needs bare sockets, and is skipped if filters are asked for. */
struct scene *set_plain_scene(eddy_loop *loop, const eddy_http_client_options *options);

/** "http" or "https", and such URLs for a port of the test's and for the scene's. */
const char *peer_scheme(void);
const char *peer_url(int port, const char *path);
const char *scene_url(const struct scene *scene, const char *path);

/** In a build with TLS, has the client trust only this authority. */
void trust(eddy_http_client *client, const struct certificate *authority);

/** Calls the scene's listener. NULL `handlers` collect the body and count drains. */
eddy_http_call *start_call(struct scene *scene, const char *path,
                           const eddy_http_call_options *options,
                           const eddy_http_call_handlers *handlers);

/* These run the loop for as long as they need to, and never move a virtual clock. */

int accept_peer(eddy_loop *loop, int listener);

/** Reads from the client until the text ends with `ending`. It is valid until the next call. */
const char *read_through(eddy_loop *loop, int peer, const char *ending);
const char *read_head(eddy_loop *loop, int peer);

/** Accepts the next connection and reads a request without a body. */
int accept_request(struct scene *scene);

/** Waits for the client to close its side, and closes this one. */
void await_hangup(eddy_loop *loop, int peer);

/** Closes this side with a reset. */
void reset_peer(int peer);

/** Waits for `done`, and returns its error. */
int await_done(struct scene *scene);

/** Runs a few ticks, in which whatever is on its way arrives. */
void settle(eddy_loop *loop);

/** Serves one GET on a new connection, which is then in the pool. */
int fill_pool(struct scene *scene);

bool is_readable(int fd);

#endif
