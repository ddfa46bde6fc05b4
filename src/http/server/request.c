#include "request.h"

#include "../message/syntax.h"

void eddy_http_request_start(eddy_http_request *request, const eddy_http_limits *limits,
                             size_t max_body)
{
    request->body_use = BODY_UNASKED;
    request->body_ended = request->awaits_continue = request->may_go_unread = false;
    request->max_body = max_body;
    request->decoded_path = request->normal_path = request->parameters.strings = NULL;
    eddy_http_reader_start(&request->reader, EDDY_HTTP_A_REQUEST, limits);
}

void eddy_http_request_clear(eddy_http_request *request)
{
    eddy_http_fields_clear(&request->reader.headers);
    eddy_http_fields_clear(&request->reader.trailers);
    eddy_http_buffer_clear(&request->derived);
}

void eddy_http_request_free(eddy_http_request *request)
{
    eddy_http_reader_free(&request->reader);
    eddy_http_buffer_free(&request->derived);
}

static bool refuse(eddy_http_request *request, int status, const char *reason)
{
    return eddy_http_reader_refuse(&request->reader, status, reason);
}

/* Copies a part of the target into room that is there already. */
static const char *derive(eddy_http_request *request, const char *text, size_t size)
{
    char *copy = request->derived.data + request->derived.size;
    *eddy_http_put(copy, text, size) = '\0';
    request->derived.size += size + 1;
    return copy;
}

static bool names_host(const char *text, size_t size)
{
    return size && *text != ':' && eddy_http_is_authority(text, size);
}

static bool take_tunnel_target(eddy_http_request *request)
{
    const eddy_http_head *head = &request->reader.head;
    const char *colon = strrchr(head->target, ':');
    uint64_t port;
    if (!names_host(head->target, head->target_size) || !colon ||
        !eddy_http_parse_number(colon + 1, strlen(colon + 1), &port) || !port || port > 65535)
        return refuse(request, 400, "the target of CONNECT must be host:port");
    if (head->framing != EDDY_HTTP_NO_BODY)
        return refuse(request, 400, "CONNECT can't have a body");
    request->host = head->target;
    request->path = request->query = "";
    return true;
}

/* Returns where the path of an absolute target starts, or NULL. Its host replaces Host. */
static const char *take_origin(eddy_http_request *request, const char *target)
{
    size_t scheme = strcspn(target, ":");
    if ((!eddy_http_equals(target, scheme, "http") && !eddy_http_equals(target, scheme, "https")) ||
        strncmp(target + scheme, "://", 3) != 0)
        return NULL;
    const char *host = target + scheme + 3;
    size_t size = strcspn(host, "/?");
    if (!names_host(host, size))
        return NULL;
    request->host = derive(request, host, size);
    return host + size;
}

/* RFC 9112, section 3.2. */
static bool take_target(eddy_http_request *request)
{
    const eddy_http_head *head = &request->reader.head;
    /* The most is for a path: as it came, decoded and normalised. */
    if (!eddy_http_buffer_room(&request->derived, 3 * head->target_size + 16))
        return refuse(request, 503, "out of memory");
    request->host = head->host ? head->host : "";
    if (has_method(request, HTTP_CONNECT))
        return take_tunnel_target(request);

    const char *path = head->target;
    bool is_asterisk = has_method(request, HTTP_OPTIONS) && strcmp(path, "*") == 0;
    if (*path != '/' && !is_asterisk && !(path = take_origin(request, path)))
        return refuse(request, 400, "the target is neither a path nor an HTTP URL");
    const char *rest = path;
    while (*rest && *rest != '?' && *rest != '#')
        rest++;
    if (*rest && strchr(rest, '#'))
        return refuse(request, 400, "the target has a fragment");
    request->query = *rest ? rest + 1 : rest;
    if (rest == path)
        request->path = "/";
    else
        request->path = *rest ? derive(request, path, (size_t)(rest - path)) : path;
    return true;
}

static bool take_expectations(eddy_http_request *request)
{
    const char *name, *value;
    for (size_t i = 0; eddy_http_fields_at(&request->reader.headers, i, &name, &value); i++) {
        if (!*value || !eddy_http_equals(name, strlen(name), "expect"))
            continue;
        if (!eddy_http_equals(value, strlen(value), "100-continue"))
            return refuse(request, 417, "the only known expectation is 100-continue");
        request->awaits_continue = request->reader.head.framing != EDDY_HTTP_NO_BODY;
    }
    return true;
}

bool eddy_http_request_admit(eddy_http_request *request)
{
    const eddy_http_head *head = &request->reader.head;
    if (!head->host && head->minor_version)
        return refuse(request, 400, "Host is missing");
    if (head->repeats_host)
        return refuse(request, 400, "Host is repeated");
    if (!head->is_host_checked && head->host &&
        !eddy_http_is_authority(head->host, head->host_size))
        return refuse(request, 400, "Host is malformed");
    if (head->has_other_codings)
        return refuse(request, 501, "the only known transfer coding is chunked");
    if (head->has_expect && head->minor_version && !take_expectations(request))
        return false;
    return take_target(request);
}

void eddy_http_request_blank(eddy_http_request *request, bool has_head)
{
    eddy_http_head *head = &request->reader.head;
    request->path = request->host = request->query = "";
    if (!head->method)
        head->method = head->target = "";
    if (!has_head)
        request->reader.headers.count = 0;
}

const char *eddy_http_method(const eddy_http_request *request)
{
    return request ? request->reader.head.method : "";
}

const char *eddy_http_target(const eddy_http_request *request)
{
    return request ? request->reader.head.target : "";
}

const char *eddy_http_path(const eddy_http_request *request)
{
    return request ? request->path : "";
}

const char *eddy_http_host(const eddy_http_request *request)
{
    return request ? request->host : "";
}

const char *eddy_http_version(const eddy_http_request *request)
{
    return !request ? "" : request->reader.head.minor_version ? "1.1" : "1.0";
}

/* Adds a string to the room that admission made. */
static char *add_decoded_path(eddy_http_request *request)
{
    char *out = request->derived.data + request->derived.size;
    size_t size = eddy_http_percent_decode(out, request->path, strlen(request->path), false);
    out[size] = '\0';
    request->derived.size += size + 1;
    return out;
}

const char *eddy_http_decoded_path(eddy_http_request *request)
{
    if (!request || !*request->path)
        return "";
    if (!request->decoded_path)
        request->decoded_path = add_decoded_path(request);
    return request->decoded_path;
}

/* RFC 3986, section 5.2.4, in place, and empty segments go too. The path starts with a slash. */
static char *remove_dot_segments(char *path)
{
    char *out = path + 1;
    for (const char *at = out; *at;) {
        size_t size = strcspn(at, "/"), with_slash = size + (at[size] == '/');
        if (size == 2 && at[0] == '.' && at[1] == '.') {
            for (out -= out > path + 1; out[-1] != '/';)
                out--;
        } else if (size > 1 || (size && *at != '.')) {
            memmove(out, at, with_slash);
            out += with_slash;
        }
        at += with_slash;
    }
    *out = '\0';
    return path;
}

const char *eddy_http_normal_path(eddy_http_request *request)
{
    if (!request || *request->path != '/')
        return eddy_http_path(request);
    if (!request->normal_path)
        request->normal_path = remove_dot_segments(add_decoded_path(request));
    return request->normal_path;
}

static eddy_http_form *parameters_of(eddy_http_request *request)
{
    if (!request || !*request->query)
        return NULL;
    eddy_http_buffer *room = &request->derived;
    if (!request->parameters.strings)
        room->size += eddy_http_form_fill(&request->parameters, room->data + room->size,
                                          request->query, strlen(request->query));
    return &request->parameters;
}

bool eddy_http_query_at(eddy_http_request *request, size_t index, const char **name,
                        const char **value)
{
    return eddy_http_form_at(parameters_of(request), index, name, value);
}

const char *eddy_http_query(eddy_http_request *request, const char *name)
{
    return eddy_http_form_value(parameters_of(request), name);
}

const char *eddy_http_header(const eddy_http_request *request, const char *name)
{
    return request ? eddy_http_fields_find(&request->reader.headers, name) : NULL;
}

bool eddy_http_header_at(const eddy_http_request *request, size_t index, const char **name,
                         const char **value)
{
    return request && eddy_http_fields_at(&request->reader.headers, index, name, value);
}

const char *eddy_http_trailer(const eddy_http_request *request, const char *name)
{
    if (!request || !request->body_ended)
        return NULL;
    return eddy_http_fields_find(&request->reader.trailers, name);
}

bool eddy_http_trailer_at(const eddy_http_request *request, size_t index, const char **name,
                          const char **value)
{
    return request && request->body_ended &&
           eddy_http_fields_at(&request->reader.trailers, index, name, value);
}

void eddy_http_set_max_body(eddy_http_request *request, size_t max_body)
{
    if (request)
        request->max_body = max_body;
}
