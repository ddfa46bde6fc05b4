/*
 * A server on loopback, and raw clients that talk to it on the test's own thread. With
 * $EDDY_TEST_FILTERS, the server has those filters, and each client a relay that speaks them.
 */
#ifndef TESTS_HTTP_SERVER_RIG_H
#define TESTS_HTTP_SERVER_RIG_H

#include "support/scrambler.h"
#include "support/test.h"

#include <eddy/http.h>

#define OPTIONS(...) (&(eddy_http_server_options){sizeof(eddy_http_server_options), __VA_ARGS__})

#define HEAD_OF(line)  line " HTTP/1.1\r\nHost: h\r\n"
#define GET(target)    HEAD_OF("GET " target) "\r\n"
#define LAST(target)   HEAD_OF("GET " target) "Connection: close\r\n\r\n"
#define CHUNKED_POST   HEAD_OF("POST /") "Transfer-Encoding: chunked\r\n\r\n"
#define POST_OF(size)  HEAD_OF("POST /") "Content-Length: " #size "\r\n\r\n"
#define OK(size)       "HTTP/1.1 200 OK\r\nContent-Length: " #size "\r\n\r\n"
#define OK_CLOSE(size) "HTTP/1.1 200 OK\r\nContent-Length: " #size "\r\nConnection: close\r\n\r\n"
#define OK_CHUNKED     "HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n"

/** The test's server, and the last request that keep() was given. */
struct rig {
    eddy_loop *loop;
    eddy_server *socket;
    eddy_http_server *http;
    eddy_http_request *request;
    eddy_http_response *response;
    int requests;
};

extern struct rig rig;

/** Starts the server. It has no listener if `fn` is NULL. */
void serve(eddy_loop *loop, eddy_http_request_fn fn, const eddy_http_server_options *options);

/** The same, on the virtual clock. */
void serve_virtually(eddy_loop *loop, eddy_http_request_fn fn,
                     const eddy_http_server_options *options);

/** Listeners: answers with the path; answers with the whole body; only stores the request. */
void answer_path(eddy_http_request *request, eddy_http_response *response, void *arg);
void echo_body(eddy_http_request *request, eddy_http_response *response, void *arg);
void keep(eddy_http_request *request, eddy_http_response *response, void *arg);

/** Handlers that trace each event. They take the body, take it silently, and leave it. */
extern const eddy_http_handlers tracing_body, tracing_end, tracing_fate;

/** Connects, and sends `text`. The caller closes the result or leaves it to the harness. */
int client_saying(const char *text);

/** Sends all of `text`, running the loop meanwhile and for a few ticks after. */
void say(int client, const char *text);

/** Sends `text` without running the loop. */
void say_unseen(int client, const char *text);

/** Runs a few ticks that don't wait, and so don't move a virtual clock. */
void settle(void);

/** Moves the virtual clock, and settles. */
void pass_time(eddy_ns time);

/** Checks that the client hears nothing until exactly `time` has passed. */
void pass_in_silence(int client, eddy_ns time);

/** Ticks, without moving a virtual clock, until `condition`. */
#define SETTLE_UNTIL(condition)                                                                    \
    while (!(condition))                                                                           \
    settle()

/**
 * These run the loop and read: until the text ends with `last`, or until an orderly close. The text
 * has no Date lines, and is valid until the next call.
 */
const char *hear_until(int client, const char *last);
const char *hear_all(int client);

#define EXPECT(client, text) CHECK_STR(hear_until(client, text), text)

/** Sends `text` on a new connection, half-closes, and returns all that comes back. */
const char *answer_to(const char *text);

/** Returns true if the client has neither input nor a close to read. */
bool is_silent(int client);

/** Reads until more of the output of `stream` has arrived. Returns true if some is still to come.
 */
bool sip(int client, const eddy_stream *stream);

/** Reads until a reset, which must come, and returns how many bytes came before it. */
size_t count_until_reset(int client);

/** Closes with a reset. */
void reset(int client);

/** Returns `before`, `count` times `part` and `after`, valid until the next call. */
const char *repeated(const char *before, const char *part, size_t count, const char *after);

#endif
