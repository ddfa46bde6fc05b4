#include "request.h"

#include "../message/defaults.h"
#include "secure.h"

#include <eddy/error.h>

#include <inttypes.h>

/* How much of a streamed body is kept for a retry or a redirect. */
enum {
    KEPT_BODY = 64 * 1024
};

#define USER_AGENT_LINE "User-Agent: eddy\r\n"

/* These say what is wanted or sent, and nothing of who asks. */
static const char harmless_headers[] =
    "accept,accept-charset,accept-encoding,accept-language,cache-control,connection,"
    "content-digest,content-disposition,content-encoding,content-language,content-md5,"
    "content-range,content-type,digest,expect,if-match,if-modified-since,if-none-match,if-range,"
    "if-unmodified-since,pragma,priority,range,te,upgrade,user-agent";

static const char body_headers[] =
    "content-digest,content-disposition,content-encoding,content-language,content-location,"
    "content-md5,content-range,content-type,digest,expect,last-modified";

/* Header lines, which have been checked already. */

static size_t count_lines(const eddy_http_buffer *lines, const char *name)
{
    size_t count = 0, name_size = strlen(name);
    for (size_t at = 0, size; at < lines->size; at += size) {
        const char *line = lines->data + at;
        size = eddy_http_line_size(lines, at);
        count +=
            size > name_size && line[name_size] == ':' && eddy_http_equals(line, name_size, name);
    }
    return count;
}

static void remove_lines(client_request *request,
                         bool (*must_go)(const client_request *request, const char *name))
{
    eddy_http_buffer *lines = &request->headers.lines;
    size_t kept = 0;
    for (size_t at = 0, size; at < lines->size; at += size) {
        size = eddy_http_line_size(lines, at);
        char *line = lines->data + at, *colon = line + eddy_http_span(line, EDDY_HTTP_TOKEN_CHAR);
        *colon = '\0';
        bool goes = must_go(request, line);
        *colon = ':';
        if (!goes) {
            memmove(lines->data + kept, line, size);
            kept += size;
        }
    }
    lines->size = kept;
    request->has_host = count_lines(lines, "host");
}

/* RFC 7617. */
static int add_basic_line(eddy_http_buffer *lines, eddy_http_view credentials)
{
    size_t most = sizeof "Authorization: Basic \r\n" + (credentials.size / 3 + 1) * 4;
    char *start = eddy_http_buffer_room(lines, most + credentials.size + 1);
    if (!start)
        return -ENOMEM;
    char *plain = start + most;
    size_t size = eddy_http_percent_decode(plain, credentials.data, credentials.size, false);
    if (!memchr(credentials.data, ':', credentials.size))
        plain[size++] = ':';
    char *out = eddy_http_put_text(start, "Authorization: Basic ");
    out = eddy_http_put_text(eddy_http_put_base64(out, (unsigned char *)plain, size), "\r\n");
    lines->size += (size_t)(out - start);
    return 0;
}

/* Setting and sending. */

static int set_method(client_request *request, const char *method, bool keeps_case)
{
    static const char *const standard[] = {"GET",   "POST",    "PUT",   "DELETE", "HEAD",
                                           "PATCH", "OPTIONS", "TRACE", "CONNECT"};
    if (!eddy_http_is_token(method))
        return eddy_fail(EINVAL, "the method is empty or has a character that methods can't have");
    size_t size = strlen(method);
    for (size_t i = 0; !keeps_case && i < sizeof standard / sizeof *standard; i++)
        if (eddy_http_equals(method, size, standard[i]))
            return eddy_http_buffer_add(&request->method, standard[i], size);
    return eddy_http_buffer_add(&request->method, method, size);
}

static int set_headers(client_request *request, const char *const *list, eddy_http_view credentials)
{
    eddy_http_buffer *lines = &request->headers.lines;
    int error = eddy_http_outgoing_add_list(&request->headers, list);
    if (error)
        return error;
    size_t hosts = count_lines(lines, "host");
    request->has_host = hosts;
    if (hosts > 1)
        return eddy_fail(EINVAL, "a request can't have two Host headers");
    if (credentials.data && !count_lines(lines, "authorization"))
        return add_basic_line(lines, credentials);
    return 0;
}

static int set_body(client_request *request, const eddy_http_call_options *options)
{
    const eddy_http_outgoing *headers = &request->headers;
    size_t size = options->body_size;
    if (size && !options->body)
        return eddy_fail(EINVAL, "the body is NULL, but body_size is %zu", size);
    if (headers->has_length &&
        (options->streams_body ? size > headers->length : size != headers->length))
        return eddy_fail(EINVAL, "Content-Length is %" PRIu64 ", but the body has %zu bytes",
                         headers->length, size);

    if (headers->has_length)
        request->framing = (eddy_http_writer){EDDY_HTTP_BY_LENGTH, headers->length};
    else if (options->streams_body || headers->wants_chunks)
        request->framing.framing = EDDY_HTTP_BY_CHUNKS;
    else if (size || request_method_is(request, "POST") || request_method_is(request, "PUT") ||
             request_method_is(request, "PATCH"))
        request->framing = (eddy_http_writer){EDDY_HTTP_BY_LENGTH, size};
    return size ? eddy_http_buffer_add(&request->body, options->body, size) : 0;
}

static int set_target(client_request *request, const char *target)
{
    size_t size = 0;
    while ((unsigned char)target[size] > ' ' && target[size] != 0x7f)
        size++;
    if (!size || target[size])
        return eddy_fail(EINVAL, "the target is empty, or has a space or a control character");
    return eddy_http_buffer_add(&request->target, target, size);
}

static int set_wishes(client_request *request, const eddy_http_call_options *options,
                      const eddy_http_client_options *defaults)
{
    if (options->timeout < 0 || options->queue_timeout < 0 || options->connect_timeout < 0 ||
        options->silence_timeout < 0)
        return eddy_fail(EINVAL, "an HTTP call's timeout is negative");
    const char *address = options->address;
    if (address && !*address)
        return eddy_fail(EINVAL, "an HTTP call's address is empty");
    if (address && eddy_http_buffer_add(&request->address, address, strlen(address)))
        return -ENOMEM;
    request->queue_timeout = options->queue_timeout;
    request->wishes = (pool_wishes){
        .url = &request->url,
        .address = address ? request->address.data : "",
        .connect_timeout = time_or(options->connect_timeout, defaults->connect_timeout),
        .silence_timeout = time_or(options->silence_timeout, defaults->silence_timeout),
        .skips_queue = options->skips_queue,
    };
    return 0;
}

int eddy_client_request_add_trailer(client_request *request, const char *name, const char *value)
{
    if (request->framing.framing != EDDY_HTTP_BY_CHUNKS)
        return eddy_fail(EINVAL, "a request with a Content-Length can't have trailers");
    return eddy_http_add_trailer_line(&request->trailers, name, value);
}

bool eddy_client_request_offers_upgrade(const client_request *request)
{
    return count_lines(&request->headers.lines, "upgrade");
}

int eddy_client_request_set(client_request *request, const char *url,
                            const eddy_http_call_options *options,
                            const eddy_http_client_options *defaults)
{
    eddy_http_view credentials;
    int error = eddy_http_url_parse(&request->url, url, &credentials);
    if (!error)
        error = set_wishes(request, options, defaults);
    if (!error && options->target)
        error = set_target(request, options->target);
    if (!error && request->url.is_secure)
        error = eddy_http_require_tls();
    if (!error && options->shared_headers)
        error = eddy_http_buffer_add(&request->shared_headers, options->shared_headers,
                                     strlen(options->shared_headers));
    request->allows_insecure_redirects = options->allows_insecure_redirects;
    request->omits_default_headers = options->omits_default_headers;
    if (!error)
        error = set_method(request, options->method ? options->method : "GET", options->target);
    if (!error)
        error = set_headers(request, options->headers, credentials);
    return error ? error : set_body(request, options);
}

int eddy_client_request_write_head(const client_request *request, eddy_stream *stream)
{
    const eddy_http_buffer *lines = &request->headers.lines;
    eddy_http_view authority = eddy_http_url_authority(&request->url);
    eddy_http_view target = {request->target.data, request->target.size};
    bool is_tunnel = !target.size && request_method_is(request, "CONNECT");
    if (!target.size)
        target = is_tunnel ? authority : eddy_http_url_target(&request->url);
    size_t fixed = sizeof " :443 HTTP/1.1\r\nHost: \r\nConnection: close\r\n\r\n" USER_AGENT_LINE;
    char *start =
        eddy_stream_reserve(stream, fixed + request->method.size + target.size + authority.size +
                                        lines->size + EDDY_HTTP_FRAMING_SIZE);
    if (!start)
        return -errno;

    char *out = eddy_http_put(start, request->method.data, request->method.size);
    out = eddy_http_put(eddy_http_put_text(out, " "), target.data, target.size);
    if (is_tunnel)
        out = eddy_http_put_text(out, eddy_http_url_implied_port(&request->url));
    out = eddy_http_put_text(out, " HTTP/1.1\r\n");
    if (!request->has_host) {
        out = eddy_http_put(eddy_http_put_text(out, "Host: "), authority.data, authority.size);
        out = eddy_http_put_text(out, "\r\n");
    }
    if (!request->omits_default_headers && !count_lines(lines, "user-agent"))
        out = eddy_http_put_text(out, USER_AGENT_LINE);
    out = eddy_http_put_framing(eddy_http_put(out, lines->data, lines->size), request->framing);
    if (request->headers.wants_close)
        out = eddy_http_put_text(out, "Connection: close\r\n");
    return eddy_stream_commit(stream, (size_t)(eddy_http_put_text(out, "\r\n") - start));
}

void eddy_client_request_keep(client_request *request, const void *data, size_t size)
{
    eddy_http_buffer *kept = &request->body;
    if (request->is_body_lost || !size)
        return;
    request->is_body_lost = size > KEPT_BODY || kept->size > KEPT_BODY - size ||
                            eddy_http_buffer_add(kept, data, size) < 0;
    if (request->is_body_lost)
        eddy_http_buffer_clear(kept);
}

/* Sending again. */

bool eddy_client_request_is_repeatable(const client_request *request)
{
    return !request->is_body_lost &&
           (request_method_is(request, "GET") || request_method_is(request, "HEAD") ||
            request_method_is(request, "PUT") || request_method_is(request, "DELETE") ||
            request_method_is(request, "OPTIONS") || request_method_is(request, "TRACE"));
}

static bool drops_body(const client_request *request, int status)
{
    return status == 303 || (status < 303 && request_method_is(request, "POST"));
}

bool eddy_client_request_can_follow(const client_request *request, int status)
{
    bool is_redirect = (status >= 301 && status <= 303) || status == 307 || status == 308;
    return is_redirect && (!request->is_body_lost || drops_body(request, status));
}

static bool describes_body(const client_request *request, const char *name)
{
    (void)request;
    return eddy_http_list_has(body_headers, name);
}

static bool is_for_origin(const client_request *request, const char *name)
{
    const eddy_http_buffer *shared = &request->shared_headers;
    return !eddy_http_list_has(harmless_headers, name) &&
           !(shared->size && eddy_http_list_has(shared->data, name));
}

static int turn_into_retrieval(client_request *request)
{
    remove_lines(request, describes_body);
    eddy_http_buffer_clear(&request->body);
    request->framing = (eddy_http_writer){0};
    request->is_body_lost = false;
    if (request_method_is(request, "HEAD"))
        return 0;
    request->method.size = 0;
    return eddy_http_buffer_add(&request->method, "GET", 3);
}

static int check_scheme(const client_request *request, const eddy_http_url *url)
{
    if (url->is_secure)
        return eddy_http_require_tls();
    if (request->url.is_secure && !request->allows_insecure_redirects)
        return eddy_fail(EPERM, "it leads from https:// to http://, which needs "
                                "allows_insecure_redirects");
    return 0;
}

int eddy_client_request_follow(client_request *request, int status, const char *location)
{
    eddy_http_url url = {0};
    int error = eddy_http_url_resolve(&url, &request->url, location);
    if (error || (error = check_scheme(request, &url))) {
        eddy_http_buffer_free(&url.text);
        return error;
    }
    if (!eddy_http_views_match(eddy_http_url_origin(&url), eddy_http_url_origin(&request->url))) {
        remove_lines(request, is_for_origin);
        request->wishes.address = "";
        /* They may say as much as a header that stays behind. */
        request->trailers.size = 0;
    }
    request->target.size = 0;
    eddy_http_buffer_free(&request->url.text);
    request->url = url;
    return drops_body(request, status) ? turn_into_retrieval(request) : 0;
}

void eddy_client_request_clear(client_request *request)
{
    eddy_http_buffer_clear(&request->url.text);
    eddy_http_buffer_clear(&request->method);
    eddy_http_outgoing_clear(&request->headers);
    eddy_http_buffer_clear(&request->body);
    eddy_http_buffer_clear(&request->trailers);
    eddy_http_buffer_clear(&request->shared_headers);
    eddy_http_buffer_clear(&request->target);
    eddy_http_buffer_clear(&request->address);
    request->framing = (eddy_http_writer){0};
    request->is_body_lost = false;
}

void eddy_client_request_free(client_request *request)
{
    eddy_http_buffer_free(&request->url.text);
    eddy_http_buffer_free(&request->method);
    eddy_http_buffer_free(&request->headers.lines);
    eddy_http_buffer_free(&request->body);
    eddy_http_buffer_free(&request->trailers);
    eddy_http_buffer_free(&request->shared_headers);
    eddy_http_buffer_free(&request->target);
    eddy_http_buffer_free(&request->address);
}
