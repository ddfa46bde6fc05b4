/*
 * The HTTP/1.1 server. It sits on a socket server and emits each request with its response.
 *
 * Lifetime. A request and its response are yours until you end the response, with eddy_http_end(),
 * eddy_http_end_owned(), eddy_http_send_file(), eddy_http_upgrade() or eddy_http_abort(). Do that
 * for every request, at once or much later, and also if the client has gone: until then every call
 * is safe. Afterwards both last until your callback returns, or until the request's `close` handler
 * has, if that is still to come. eddy_loop_free() frees those that were never ended.
 *
 * Strings last as long as their request. No call runs a handler before it returns. Everything
 * belongs to the loop's thread. Given a NULL request or response, a call fails with -EINVAL,
 * returns an empty string, NULL or false, or does nothing.
 */
#ifndef EDDY_HTTP_SERVER_H
#define EDDY_HTTP_SERVER_H

#include <eddy/http_headers.h>
#include <eddy/server.h>

EDDY_BEGIN_DECLS

/** An HTTP server. The loop owns it, and frees it after its `close` event. */
typedef struct eddy_http_server eddy_http_server;

/** What a client has asked. */
typedef struct eddy_http_request eddy_http_request;

/** The answer to one request. */
typedef struct eddy_http_response eddy_http_response;

/**
 * Limits. Zero is the default for each; SIZE_MAX or EDDY_FOREVER lifts one. No time limit ends a
 * connection while its client is taking a response, or for time that the program spent elsewhere.
 *
 * These are fixed: a method may have 64 characters, then 501, and a head 1 GiB. Reading stops while
 * 64 KiB of pipelined input waits.
 */
typedef struct eddy_http_server_options {
    /** sizeof(eddy_http_server_options). */
    size_t size;
    /** Bytes of the request target: 8 KiB, then 414. */
    size_t max_target;
    /** Bytes of the head with its request line, and again of the trailers: 32 KiB, then 431. */
    size_t max_header_bytes;
    /** Headers, and again trailers: 100, then 431. */
    size_t max_headers;
    /** Bytes of chunk extensions in a request, beyond 16 for each size line: 16 KiB, then 413. */
    size_t max_chunk_extensions;
    /** A body read whole: 1 MiB, then 413. Also the most that is skipped to keep a connection. */
    size_t max_body;
    /** From a head's first byte to its last: 30 s, then 408. */
    eddy_ns header_timeout;
    /** Between the bytes of a body that is being read: 30 s, then 408. */
    eddy_ns body_timeout;
    /** While the client takes none of the response: 30 s, then a close. */
    eddy_ns write_timeout;
    /** Before the first request, and between requests: 60 s, then a close. */
    eddy_ns idle_timeout;
    /** For how long a closing connection drops input, so that its last response arrives: 5 s. */
    eddy_ns linger_timeout;
    /**
     * Bytes a second for a body, while it is being read: 256. One that falls behind that by
     * `body_timeout` and a minute more gets 408.
     */
    size_t min_body_rate;
    /**
     * For the program to send a response's head, from the request's head or the last piece of its
     * body: none. Past it the client gets 503, and the request closes with -ETIMEDOUT.
     */
    eddy_ns handler_timeout;
} eddy_http_server_options;

/**
 * Serves HTTP on the connections that `socket` accepts from now on, as their one owner: see
 * eddy_stream_claim(). `options` may be NULL. Fails with EINVAL, ENOMEM, EBUSY if `socket` has an
 * owner, or EPIPE if it is closed. A NULL `socket` keeps the error that eddy_listen() left.
 */
EDDY_API eddy_http_server *eddy_http_server_new(eddy_server *socket,
                                                const eddy_http_server_options *options);

/**
 * Makes a server with no socket server, for eddy_http_server_add_stream(). It lasts until its
 * shutdown, and only its connections keep the loop alive. Fails with EINVAL or ENOMEM.
 */
EDDY_API eddy_http_server *eddy_http_server_standalone(eddy_loop *loop,
                                                       const eddy_http_server_options *options);

/**
 * Serves HTTP on any stream of the server's loop, starting with input that was put back. The server
 * claims and resumes the stream, and replaces its time limits; its old handlers hear no more.
 *
 * Fails with -EINVAL, -ENOMEM, -EBUSY if the stream is piped or claimed, or -EPIPE if it can't be
 * written or the server is closing. The stream is then still the caller's.
 */
EDDY_API int eddy_http_server_add_stream(eddy_http_server *server, eddy_stream *stream);

/** Gets a request once its head has come. A connection's next one waits for this one's end. */
typedef void (*eddy_http_request_fn)(eddy_http_request *request, eddy_http_response *response,
                                     void *arg);

/** Hears that the socket server and the last connection have closed. */
typedef void (*eddy_http_server_close_fn)(eddy_http_server *server, void *arg);

/**
 * Adds a listener for `request`. With none, requests get 501. Fails with -EINVAL or -ENOMEM, as
 * does the next. A NULL `server` fails too, and keeps the error of the call that returned it.
 */
EDDY_API int eddy_http_server_on_request(eddy_http_server *server, eddy_http_request_fn fn,
                                         void *arg);

/** Adds a listener for `close`. */
EDDY_API int eddy_http_server_on_close(eddy_http_server *server, eddy_http_server_close_fn fn,
                                       void *arg);

/** What became of an exchange. Later versions may add fields at the end. */
typedef struct eddy_http_summary {
    /** The response's status, or 0 if there was no response. */
    int status;
    /** 0 if the whole response has left, else a negative errno. A refusal has one too. */
    int error;
    /** The sentence for `error`, or an empty one. */
    const char *message;
    /** What the kernel or a filter has taken: of all of the response, and of what follows its head.
     */
    uint64_t bytes_sent, body_bytes_sent;
    /** From the request's first byte until the response had left, or was lost. */
    eddy_ns duration;
} eddy_http_summary;

/**
 * Hears of an exchange once its response has left or never will, after the request's `close`. Both
 * arguments last for this call. Of a request that the server refused, any string may be empty.
 */
typedef void (*eddy_http_finish_fn)(eddy_http_request *request, const eddy_http_summary *summary,
                                    void *arg);

/**
 * Adds a listener for `finish`, which comes once for every request that begins from now on. Only
 * this call turns the event on, since it has a cost. It fails as those above do.
 */
EDDY_API int eddy_http_server_on_finish(eddy_http_server *server, eddy_http_finish_fn fn,
                                        void *arg);

/** Returns the emitter. The payloads are the request for "request" and the server for "close". */
EDDY_API eddy_emitter *eddy_http_server_emitter(eddy_http_server *server);

/**
 * Stops listening, answers every request that has arrived, and closes each connection after its
 * last. One that has yet to send a request gets a second to do so. WebSockets are closed with code
 * 1001; other upgraded connections are the program's to close.
 *
 * After `grace`, unfinished requests get -ECANCELED and their connections are closed. Output that
 * the kernel has taken is still waited for, while the client keeps reading. With a `grace` of zero
 * or less, or no memory for a timer, everything closes now. A second call can only bring the
 * deadline forward. NULL is harmless.
 */
EDDY_API void eddy_http_server_shutdown(eddy_http_server *server, eddy_ns grace);

/* The request. */

/** Returns the method, such as "GET". */
EDDY_API const char *eddy_http_method(const eddy_http_request *request);

/** Returns the target as it was sent, such as "/a%20b?c=d" or "http://example.org/". */
EDDY_API const char *eddy_http_target(const eddy_http_request *request);

/** Returns the target's path, still encoded. It is "*" for `OPTIONS *`, and empty for CONNECT. */
EDDY_API const char *eddy_http_path(const eddy_http_request *request);

/** Returns the path, decoded except for %00. It may hold "..": see the next call. */
EDDY_API const char *eddy_http_decoded_path(eddy_http_request *request);

/**
 * Returns the path to compare with a prefix such as "/admin/". It is decoded, %2F too, and then rid
 * of empty, "." and ".." segments, so "//a/%2e%2e/b/." is "/b/". It never climbs above "/".
 */
EDDY_API const char *eddy_http_normal_path(eddy_http_request *request);

/**
 * Returns the decoded value of the first query parameter called `name`, or NULL. One without "="
 * is empty. "+" is a space; %00 and malformed escapes stay as they are.
 */
EDDY_API const char *eddy_http_query(eddy_http_request *request, const char *name);

/** Gives the query parameter at `index`, or returns false. `name` and `value` may be NULL. */
EDDY_API bool eddy_http_query_at(eddy_http_request *request, size_t index, const char **name,
                                 const char **value);

/** Returns "host" or "host:port": from the target if it has one, else from Host, else empty. */
EDDY_API const char *eddy_http_host(const eddy_http_request *request);

/** Returns "1.0", or "1.1" for that and any later HTTP/1. */
EDDY_API const char *eddy_http_version(const eddy_http_request *request);

/** Returns the value of the first header called `name` in any letter case, or NULL. */
EDDY_API const char *eddy_http_header(const eddy_http_request *request, const char *name);

/** Gives the header at `index` as it was sent, or returns false. `name` and `value` may be NULL. */
EDDY_API bool eddy_http_header_at(const eddy_http_request *request, size_t index, const char **name,
                                  const char **value);

/** As eddy_http_header(), for trailers. There are none until the body has ended. */
EDDY_API const char *eddy_http_trailer(const eddy_http_request *request, const char *name);

/** As eddy_http_header_at(), for trailers. */
EDDY_API bool eddy_http_trailer_at(const eddy_http_request *request, size_t index,
                                   const char **name, const char **value);

/** Returns the client's address, such as "127.0.0.1:5000". It is empty if the client went first. */
EDDY_API const char *eddy_http_peer_address(eddy_http_request *request);

/**
 * Returns the connection, for facts such as its local address or its filters' state. Ask anew in
 * each callback. Fails with ENOTCONN once it has closed or been upgraded.
 */
EDDY_API const eddy_stream *eddy_http_stream(const eddy_http_request *request);

/** Returns the request's response. */
EDDY_API eddy_http_response *eddy_http_response_of(eddy_http_request *request);

/** Returns the request's loop. */
EDDY_API eddy_loop *eddy_http_loop(const eddy_http_request *request);

/*
 * The request's body and events. A body waits until it is asked for, which is also when a client
 * that expects "100 Continue" gets it. If the response ends before then, the body is dropped. One
 * that `data` or `end` has asked for goes on after the response's end, and `close` waits for it.
 */

/** A request's events. All but `close` are optional. The table isn't copied, so make it static. */
typedef struct eddy_http_handlers {
    /** sizeof(eddy_http_handlers). */
    size_t size;
    /** A piece of the body. `size` is never 0. `data` isn't terminated, and lasts for this call. */
    void (*data)(eddy_http_request *request, const char *data, size_t size, void *arg);
    /** The body is whole. Having this or `data` asks for the body. */
    void (*end)(eddy_http_request *request, void *arg);
    /** The writer needn't wait any more, after a write returned EDDY_STREAM_FULL. */
    void (*drain)(eddy_http_request *request, void *arg);
    /**
     * The client has ended its side, maybe behind a body that is unread. Most that do so have gone,
     * but only a write can tell, so the response stays open. A handler that may write nothing for
     * long should abort it here.
     */
    void (*hangup)(eddy_http_request *request, void *arg);
    /**
     * The last event, which comes once: free `arg` here. `error` is 0 if the response was ended and
     * queued whole, and a body that was asked for has come whole. Otherwise it is a negative errno,
     * eddy_last_error() has the cause, and writes fail with -EPIPE. A response that wasn't ended
     * must still be, here or later.
     */
    void (*close)(eddy_http_request *request, int error, void *arg);
} eddy_http_handlers;

/**
 * Sets or replaces the request's handlers. Fails with -EINVAL if the table lacks its size or
 * `close`, -EBUSY if it asks for a body that eddy_http_read_body() has, or -EPIPE if the response
 * has ended or the client has gone. After a failure none of them runs.
 */
EDDY_API int eddy_http_set_handlers(eddy_http_request *request, const eddy_http_handlers *handlers,
                                    void *arg);

/**
 * Holds back `data` and `end` until eddy_http_resume() or the response's end. Pauses don't nest. If
 * the connection fails meanwhile, `hangup` comes at once, and `close` after the body that arrived.
 */
EDDY_API void eddy_http_pause(eddy_http_request *request);

/** Undoes eddy_http_pause(). */
EDDY_API void eddy_http_resume(eddy_http_request *request);

/**
 * Gets a whole body, which is terminated and lasts as long as the request. It is NULL if the body
 * was too large, malformed or cut short, and eddy_last_error() says which. The server has then
 * answered the client, and the response only remains to be ended.
 */
typedef void (*eddy_http_body_fn)(eddy_http_request *request, eddy_http_response *response,
                                  const char *body, size_t size, void *arg);

/**
 * Collects the body, up to the server's `max_body`, and calls `fn` once. Fails with -EINVAL, -EBUSY
 * if the body was asked for before, or -EPIPE as above, and then `fn` doesn't run. None of those
 * happens to the first call made in a `request` listener.
 */
EDDY_API int eddy_http_read_body(eddy_http_request *request, eddy_http_body_fn fn, void *arg);

/** Replaces the server's `max_body` for this request. */
EDDY_API void eddy_http_set_max_body(eddy_http_request *request, size_t max_body);

/** Replaces the server's `min_body_rate` for this request, from now on. Zero lifts it. */
EDDY_API void eddy_http_set_min_body_rate(eddy_http_request *request, size_t bytes_per_second);

/** Replaces the server's `handler_timeout` for this request, counted from now. Zero lifts it. */
EDDY_API void eddy_http_set_handler_timeout(eddy_http_request *request, eddy_ns limit);

/*
 * The response. Its calls fail with -EPIPE once it has ended or the client has gone. Those that set
 * the head fail with -EALREADY once that has been sent, which the first write or the end does.
 */

/**
 * Sets the status, 200 unless told, and adds `headers`: see EDDY_HTTP_HEADERS(). The server adds
 * Date, Connection and the framing. Give a Content-Length to have a body written in pieces sent
 * without chunks. A 1xx status other than 101 is sent at once, ahead of the real one.
 *
 * Fails with -EINVAL for a status or header that would break the message, or -ENOMEM. Unless a
 * later call succeeds, the client then gets a 500, never a response with a part missing.
 */
EDDY_API int eddy_http_write_head(eddy_http_response *response, int status,
                                  const char *const *headers);

/** Adds one header. Fails with -EINVAL or -ENOMEM, and leaves the response as it was. */
EDDY_API int eddy_http_add_header(eddy_http_response *response, const char *name,
                                  const char *value);

/** As eddy_http_add_header(), but the header replaces all that have its name, in any case. */
EDDY_API int eddy_http_set_header(eddy_http_response *response, const char *name,
                                  const char *value);

/** Removes the headers called `name` that the program has added, if any. A NULL is -EINVAL. */
EDDY_API int eddy_http_remove_header(eddy_http_response *response, const char *name);

/** Replaces the status's usual reason phrase. Fails as eddy_http_add_header() does. */
EDDY_API int eddy_http_set_reason(eddy_http_response *response, const char *reason);

/**
 * Adds a trailer, at any time before the end, and fails as eddy_http_add_header() does. Trailers
 * are dropped if the body can't be chunked: it has a Content-Length, or the client is HTTP/1.0.
 */
EDDY_API int eddy_http_add_trailer(eddy_http_response *response, const char *name,
                                   const char *value);

/**
 * Queues a copy of a piece of the body; with a `size` of 0, only the head. Returns 0, or
 * EDDY_STREAM_FULL to ask the writer to wait for `drain`. For HEAD, 204, 205 and 304 the bytes are
 * dropped. The client then has the whole response, so the request closes with -EPIPE if the writer
 * goes on past 16 MiB, or keeps the client's next request waiting for a second. In a chunked body,
 * a tick's small writes leave as one chunk.
 *
 * Fails with -EMSGSIZE past a given Content-Length, -EINVAL, or as eddy_stream_write() does. Any
 * failure closes the connection, after a 500 if nothing was sent, so the result needn't be checked.
 */
EDDY_API int eddy_http_write(eddy_http_response *response, const void *data, size_t size);

/** As eddy_http_write(), for formatted text. */
EDDY_API int eddy_http_printf(eddy_http_response *response, const char *format, ...)
    EDDY_PRINTF(2, 3);

/**
 * Writes the last piece, which may be empty, and ends the response even if that fails. If it is the
 * only piece, it sets Content-Length. Returns 0, or fails as eddy_http_write() does, also with
 * -EMSGSIZE for a body that is short of a given Content-Length.
 */
EDDY_API int eddy_http_end(eddy_http_response *response, const void *data, size_t size);

/** As eddy_http_end(), for a string. */
EDDY_API int eddy_http_end_text(eddy_http_response *response, const char *text);

/** As eddy_http_end(), without the copy: see eddy_stream_write_owned(). */
EDDY_API int eddy_http_end_owned(eddy_http_response *response, const void *data, size_t size,
                                 void (*release)(void *owner), void *owner);

/** A length for eddy_http_send_file(): up to the file's end. */
#define EDDY_HTTP_REST_OF_FILE UINT64_MAX

/**
 * As eddy_http_end(), with `length` bytes of a regular file from `offset`. The caller may close
 * `fd` at once. Also fails with -EBADF, -EMFILE, or -EINVAL if the file has no such range.
 */
EDDY_API int eddy_http_send_file(eddy_http_response *response, int fd, uint64_t offset,
                                 uint64_t length);

/**
 * Ends the response as failed, and closes the connection. The client gets a 500 if nothing was
 * sent, and otherwise sees that the body is cut short. If it has ended already, this does nothing.
 */
EDDY_API void eddy_http_abort(eddy_http_response *response);

/* Forms, of the type application/x-www-form-urlencoded. They need no server. */

/** Decoded parameters. The caller frees it, and its strings last until then. */
typedef struct eddy_http_form eddy_http_form;

/**
 * Decodes `size` bytes as eddy_http_query() does a query, less any final line end. Fails with
 * ENOMEM, or EINVAL if `text` is NULL or has a zero byte. A NULL form has no parameters.
 */
EDDY_API eddy_http_form *eddy_http_form_decode(const char *text, size_t size);

/** Returns the value of the first parameter called `name`, or NULL. */
EDDY_API const char *eddy_http_form_value(eddy_http_form *form, const char *name);

/** Gives the parameter at `index`, or returns false. `name` and `value` may be NULL. */
EDDY_API bool eddy_http_form_at(eddy_http_form *form, size_t index, const char **name,
                                const char **value);

/** Frees a form. NULL is harmless. */
EDDY_API void eddy_http_form_free(eddy_http_form *form);

/* Upgrades. A request that offers one is otherwise like any other. */

/** Returns the protocols that the client offers to switch to, such as "websocket", or NULL. */
EDDY_API const char *eddy_http_offered_upgrade(const eddy_http_request *request);

/**
 * Sends 101 with `headers`, or 200 to a CONNECT, ends the response and hands over the connection.
 * `protocol` is for the Upgrade header, may list up to 16 layers, and is ignored for CONNECT. The
 * stream gets `handlers` and `arg`, has no time limits, and starts with whatever the client sent
 * after the request. It is the program's to close: the server's shutdown neither closes it nor
 * waits for it.
 *
 * Fails with EINVAL if `protocol` wasn't offered or an argument is bad, EBUSY while a body is
 * unread, EALREADY, EPIPE or ENOMEM. The response then remains to be ended.
 */
EDDY_API eddy_stream *eddy_http_upgrade(eddy_http_response *response, const char *protocol,
                                        const char *const *headers,
                                        const eddy_stream_handlers *handlers, void *arg);

EDDY_END_DECLS

#endif
