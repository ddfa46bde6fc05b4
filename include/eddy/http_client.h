/*
 * The HTTP/1.1 client. A call is one request and its response, with any redirects between them.
 *
 * Lifetime. The loop owns clients and calls, and they belong to its thread. A call is freed when
 * its `done` handler returns. That comes exactly once, in the close phase, and until then every
 * function is safe on it, from any handler. No function runs a handler before it returns.
 *
 * Work. A call keeps the loop alive. A client and its idle connections don't.
 *
 * Fork. A child's copy of a client cancels the parent's calls and makes connections of its own.
 */
#ifndef EDDY_HTTP_CLIENT_H
#define EDDY_HTTP_CLIENT_H

#include <eddy/filter.h>
#include <eddy/http_headers.h>

EDDY_BEGIN_DECLS

/* Of <eddy/tls.h>. */
struct eddy_tls_context;

/** Settings, and a pool of connections. */
typedef struct eddy_http_client eddy_http_client;

/** A request and its response. */
typedef struct eddy_http_call eddy_http_call;

/** Options for eddy_http_client_new(). Zero is the default for each; EDDY_FOREVER is no timeout. */
typedef struct eddy_http_client_options {
    /** sizeof(eddy_http_client_options). */
    size_t size;
    /** To look a name up, connect and shake hands. The default is 30 s. */
    eddy_ns connect_timeout;
    /** For which a call may wait on the server with no byte moving. The default is 60 s. */
    eddy_ns silence_timeout;
    /** For which the pool keeps an unused connection. The default is 30 s. */
    eddy_ns idle_timeout;
    /** How many unused connections the pool keeps. The default is 256. */
    size_t max_idle_connections;
    /** How many redirects one call follows. The default is 10. */
    size_t max_redirects;
    /** For a response's head, and again for its trailers: 64 KiB (at most 1 GiB), and 256. */
    size_t max_header_bytes, max_headers;
    /** For a body that is collected, not streamed. The default is 16 MiB. */
    size_t max_body;
    /**
     * How many connections may be in use at once, in all and to one host and port. Further calls
     * wait their turn, under only their own limits. The defaults are 256 and 64.
     */
    size_t max_connections, max_host_connections;
    /** A filter for every connection, below any TLS, and the `arg` of its `open`. */
    const eddy_filter_ops *filter;
    void *filter_arg;
} eddy_http_client_options;

/**
 * Makes a client, which lasts until it is closed or the loop is freed. `options` may be NULL. Fails
 * with EINVAL, ENOMEM, or ECANCELED while the loop is being freed. A NULL `loop` fails too, and
 * keeps the error that made it.
 */
EDDY_API eddy_http_client *eddy_http_client_new(eddy_loop *loop,
                                                const eddy_http_client_options *options);

/**
 * Has https:// calls use `context`, from eddy_tls_client_context(), instead of the default one. The
 * client takes a reference, and uses no connection again that was made under other settings.
 *
 * Fails with -ENOTSUP in a build without TLS. A NULL `context` keeps the error that made it, and
 * https:// calls then fail too, so that they never fall back on the system's trust.
 */
EDDY_API int eddy_http_client_use_tls(eddy_http_client *client, struct eddy_tls_context *context);

/**
 * Cancels the client's calls and closes its connections. It is freed in the close phase, after the
 * last `done`. NULL, or a second call before then, is harmless.
 */
EDDY_API void eddy_http_client_close(eddy_http_client *client);

/** Returns the client's loop. */
EDDY_API eddy_loop *eddy_http_client_loop(const eddy_http_client *client);

/** What a call sends. Zeroed, it is a plain GET. Everything is copied. */
typedef struct eddy_http_call_options {
    /** sizeof(eddy_http_call_options). */
    size_t size;
    /** Any token. The standard methods may be in any letter case. The default is GET. */
    const char *method;
    /** See EDDY_HTTP_HEADERS(). Host, User-Agent and the framing are added unless given. */
    const char *const *headers;
    /** The body, or with `streams_body` its start. Text needs its `body_size` too. */
    const void *body;
    size_t body_size;
    /**
     * For the whole call, redirects included. What has arrived by then is still delivered, also to
     * a call that is paused. The default is none.
     */
    eddy_ns timeout;
    /**
     * The body goes on with eddy_http_call_write() until eddy_http_call_end(), in chunks unless
     * `headers` has Content-Length. Only one of up to 64 KiB can be sent again for a retry or a
     * redirect; a redirect that needs a longer one is reported as the response.
     */
    bool streams_body;
    /** Reports a redirect as the response, instead of following it. */
    bool ignores_redirects;
    /** Follows a redirect from https:// to http://, which otherwise fails the call. */
    bool allows_insecure_redirects;
    /** Adds no User-Agent. Host and the framing are still added, since HTTP/1.1 needs them. */
    bool omits_default_headers;
    /** Neither waits for the client's limits on connections, nor counts towards them. */
    bool skips_queue;
    /** Leave these zero. */
    bool reserved[3];
    /**
     * Names, separated by commas, of headers that a redirect may take to another scheme, host or
     * port. Otherwise only those go that are known to be harmless, such as Accept and Range.
     */
    const char *shared_headers;
    /**
     * Is sent byte for byte instead of the URL's path and query, until a redirect; the method then
     * keeps its letter case too. It can't have a space or a control character.
     */
    const char *target;
    /**
     * Where to connect for the URL's host, as for eddy_connect(): "10.0.0.1:80" or "unix:path".
     * Host and the certificate still follow the URL. A redirect to another origin leaves it behind.
     */
    const char *address;
    /** For each wait for a free connection. The default is none. */
    eddy_ns queue_timeout;
    /** These replace the client's, unless they are zero. */
    eddy_ns connect_timeout, silence_timeout;
} eddy_http_call_options;

/**
 * A call's last event. `error` is 0 once the whole response has come, whatever its status. Else it
 * is a negative errno, and `message` is a sentence that names the URL and the cause:
 *
 *     -ECANCELED   the call was cancelled, the client closed or the loop freed
 *     -EBUSY       `queue_timeout` passed, and nothing was sent
 *     -ETIMEDOUT   another of the time limits passed
 *     -ECONNRESET  the server closed the connection without answering, reset it, or went during
 *                  an upload that it had accepted
 *     -EPROTO      the response is malformed or cut short
 *     -EMSGSIZE    it is past a limit, or the request's body doesn't match its Content-Length
 *     -ELOOP       there were too many redirects
 *     -EPERM       it redirects from https:// to http://
 *     -ENOTSUP     it redirects to an unknown scheme, or has an unknown transfer coding
 *     -EACCES      the server's certificate is refused
 *
 * The errors of eddy_connect(), streams and TLS, such as -ECONNREFUSED and -ENOMEM, come here too.
 */
typedef void (*eddy_http_call_done_fn)(eddy_http_call *call, int error, const char *message,
                                       void *arg);

/** A call's events, each of them optional. */
typedef struct eddy_http_call_handlers {
    /** sizeof(eddy_http_call_handlers). */
    size_t size;
    /** The status and the headers have come. Interim responses and followed redirects are left out.
     */
    void (*response)(eddy_http_call *call, void *arg);
    /**
     * A piece of the body, never empty, that lasts for this call only. Without this handler the
     * body is collected for eddy_http_call_body().
     */
    void (*data)(eddy_http_call *call, const char *data, size_t size, void *arg);
    /** More of the request's body can be written, after EDDY_STREAM_FULL. */
    void (*drain)(eddy_http_call *call, void *arg);
    /** Forget the call and free `arg` here. */
    eddy_http_call_done_fn done;
    /** The response is whole. If the request's body is still being sent, `done` waits for that. */
    void (*end)(eddy_http_call *call, void *arg);
    /**
     * A 1xx response other than 101 has come. Its status and headers last for this call. More than
     * 100 for one request fail the call with -EMSGSIZE.
     */
    void (*interim)(eddy_http_call *call, void *arg);
} eddy_http_call_handlers;

/**
 * Starts a call. `options` and `handlers` may be NULL, and both are copied.
 *
 * `url` may lack "http://". Surrounding white space, the case of the scheme and the host, and a
 * fragment don't matter; only spaces and bytes beyond ASCII in the path and the query are encoded.
 * A "user:password@" becomes Basic authorization. It may have up to 65,536 bytes.
 *
 * If a pooled connection turns out dead before any of the response has come, an idempotent request
 * is sent once more, on a new one.
 *
 * Fails with EINVAL for a bad URL, method or header, ENOTSUP for another scheme or for https:// in
 * a build without TLS, ENOMEM, or ECANCELED on a closed client. No handler runs then. A NULL
 * `client` keeps the error that made it, as a NULL call does in the functions below.
 */
EDDY_API eddy_http_call *eddy_http_call_start(eddy_http_client *client, const char *url,
                                              const eddy_http_call_options *options,
                                              const eddy_http_call_handlers *handlers, void *arg);

/** eddy_http_call_start() with only a `done` handler, which finds the whole body in the call. */
EDDY_API eddy_http_call *eddy_http_fetch(eddy_http_client *client, const char *url,
                                         const eddy_http_call_options *options,
                                         eddy_http_call_done_fn done, void *arg);

/** Gives a call up. Only `done` follows, with -ECANCELED. NULL is harmless. */
EDDY_API void eddy_http_call_cancel(eddy_http_call *call);

/* The request's body, with `streams_body`. */

/**
 * Queues a copy of `data`. Returns 0, or EDDY_STREAM_FULL to ask for a wait until `drain` or
 * `done`.
 *
 * Fails with -EPIPE when no more is wanted: after eddy_http_call_end(), a failure, a whole response
 * other than a 2xx that keeps the connection, or a redirect that drops the body. Any other error,
 * such as -EMSGSIZE past Content-Length, also fails the call, so the result needn't be checked for
 * errors.
 */
EDDY_API int eddy_http_call_write(eddy_http_call *call, const void *data, size_t size);

/**
 * Adds a trailer, at any time before the end. Fails with -EPIPE as a write does, -ENOMEM, or
 * -EINVAL for a bad name or value or a body that isn't chunked. The call goes on without it.
 */
EDDY_API int eddy_http_call_add_trailer(eddy_http_call *call, const char *name, const char *value);

/** Ends the body and returns 0. It fails as a write does, with -EMSGSIZE if the body is short. */
EDDY_API int eddy_http_call_end(eddy_http_call *call);

/* The response. Its strings last as long as the call. A NULL call has no response. */

/** Holds back `response` and `data`, and so the server, until resumed. Pauses don't nest. */
EDDY_API void eddy_http_call_pause(eddy_http_call *call);

/** Undoes eddy_http_call_pause(). */
EDDY_API void eddy_http_call_resume(eddy_http_call *call);

/** Returns the status code, or 0 if there is no response yet. */
EDDY_API int eddy_http_call_status(const eddy_http_call *call);

/** Returns the reason phrase, which may be empty. */
EDDY_API const char *eddy_http_call_reason(const eddy_http_call *call);

/** Returns the value of the first header called `name`, in any letter case, or NULL. */
EDDY_API const char *eddy_http_call_header(const eddy_http_call *call, const char *name);

/** Gives the header at `index`, or returns false past the last. `name` and `value` may be NULL. */
EDDY_API bool eddy_http_call_header_at(const eddy_http_call *call, size_t index, const char **name,
                                       const char **value);

/** As eddy_http_call_header(), for the trailers, which are there once the response is whole. */
EDDY_API const char *eddy_http_call_trailer(const eddy_http_call *call, const char *name);

/** As eddy_http_call_header_at(), for the trailers. */
EDDY_API bool eddy_http_call_trailer_at(const eddy_http_call *call, size_t index, const char **name,
                                        const char **value);

/**
 * In `response`, after a 101 or a 2xx to CONNECT, takes the connection over. The stream gets
 * `handlers` and `arg`, has no time limits, and starts with whatever followed the head. It is the
 * program's to close. The call's `done` follows, with 0. Without this, the connection is closed.
 *
 * Fails with EINVAL at any other time or for bad `handlers`, EPROTO if the request had no Upgrade
 * header, EBUSY before eddy_http_call_end(), EPIPE or ENOMEM.
 */
EDDY_API eddy_stream *eddy_http_call_upgrade(eddy_http_call *call,
                                             const eddy_stream_handlers *handlers, void *arg);

/**
 * In `done`, returns the collected body, followed by a zero byte, and stores its size unless `size`
 * is NULL. It is empty if the body was streamed or the call failed.
 */
EDDY_API const char *eddy_http_call_body(const eddy_http_call *call, size_t *size);

/** Returns the URL last asked for, normalised and without credentials. A redirect replaces it. */
EDDY_API const char *eddy_http_call_url(const eddy_http_call *call);

/** Returns the call's loop. */
EDDY_API eddy_loop *eddy_http_call_loop(const eddy_http_call *call);

EDDY_END_DECLS

#endif
