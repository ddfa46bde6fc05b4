#include "url.h"

#include "../message/syntax.h"

#include <eddy/error.h>

#include <arpa/inet.h>
#include <netinet/in.h>
#include <sys/socket.h>

typedef eddy_http_view view;

typedef struct url_parts {
    view scheme, credentials, authority, path, query;
    /* What comes before a relative `path`. */
    view folder;
    bool is_secure;
} url_parts;

static bool is_letter(char c)
{
    return eddy_http_lower(c) >= 'a' && eddy_http_lower(c) <= 'z';
}

static bool is_space(char c)
{
    return c == ' ' || (c >= '\t' && c <= '\r');
}

static view after(view text, size_t count)
{
    return (view){text.data + count, text.size - count};
}

static bool starts_with(view text, const char *prefix)
{
    return text.size >= strlen(prefix) && memcmp(text.data, prefix, strlen(prefix)) == 0;
}

/* Cuts `text` at its first `mark`, and returns what followed that. */
static view cut(view *text, char mark)
{
    const char *found = memchr(text->data, mark, text->size);
    if (!found)
        return (view){0};
    view rest = after(*text, (size_t)(found - text->data) + 1);
    text->size -= rest.size + 1;
    return rest;
}

static size_t size_through_last(view text, char mark)
{
    while (text.size && text.data[text.size - 1] != mark)
        text.size--;
    return text.size;
}

static view take_scheme(view *text, bool is_typed)
{
    size_t size = 0;
    while (size < text->size &&
           (is_letter(text->data[size]) ||
            (size && (eddy_http_is_digit(text->data[size]) || strchr("+-.", text->data[size])))))
        size++;
    view scheme = {text->data, size}, rest = after(*text, size);
    /* To a person, "localhost:8080" is a host and a port. */
    bool needs_slashes = is_typed && !eddy_http_equals(scheme.data, size, "http") &&
                         !eddy_http_equals(scheme.data, size, "https");
    if (!size || !starts_with(rest, needs_slashes ? "://" : ":"))
        return (view){0};
    *text = after(rest, 1);
    return scheme;
}

static void take_authority(view *text, url_parts *parts)
{
    view authority = *text;
    cut(&authority, '/');
    *text = after(*text, authority.size);
    size_t host_at = size_through_last(authority, '@');
    if (host_at > 1)
        parts->credentials = (view){authority.data, host_at - 1};
    parts->authority = after(authority, host_at);
}

static int split(const char *string, bool is_typed, url_parts *parts)
{
    view text = {string, strnlen(string, EDDY_HTTP_LONGEST_URL + 1)};
    *parts = (url_parts){.path = text};
    if (text.size > EDDY_HTTP_LONGEST_URL)
        return eddy_fail(EINVAL, "the URL is longer than %d bytes", EDDY_HTTP_LONGEST_URL);
    while (text.size && is_space(text.data[0]))
        text = after(text, 1);
    while (text.size && is_space(text.data[text.size - 1]))
        text.size--;
    for (size_t i = 0; i < text.size; i++)
        if ((unsigned char)text.data[i] < ' ' || text.data[i] == 0x7f)
            return eddy_fail(EINVAL, "the URL has a line end or another control character");

    cut(&text, '#');
    parts->query = cut(&text, '?');
    view scheme = parts->scheme = take_scheme(&text, is_typed);
    parts->is_secure = eddy_http_equals(scheme.data, scheme.size, "https");
    if (scheme.data && !parts->is_secure && !eddy_http_equals(scheme.data, scheme.size, "http"))
        return eddy_fail(ENOTSUP, "%.*s:// is not supported, only http:// and https://",
                         scheme.size < 32 ? (int)scheme.size : 32, scheme.data);
    bool has_slashes = starts_with(text, "//");
    text = after(text, has_slashes ? 2 : 0);
    if (has_slashes || (is_typed && !scheme.data))
        take_authority(&text, parts);
    parts->path = text;
    return 0;
}

static bool is_host(view host)
{
    char text[EDDY_HTTP_LONGEST_HOST + 1];
    struct in6_addr address;
    if (host.size >= sizeof text)
        return false;
    *eddy_http_put(text, host.data, host.size) = '\0';
    if (text[0] == '[' && text[host.size - 1] == ']') {
        text[host.size - 1] = '\0';
        return inet_pton(AF_INET6, text + 1, &address) == 1;
    }
    bool is_name = false;
    for (size_t i = 0; i < host.size; i++) {
        char c = host.data[i];
        if (is_letter(c) || c == '-' || c == '_')
            is_name = true;
        else if (c != '.' && !eddy_http_is_digit(c))
            return false;
    }
    /* 0x7f.1 has a letter, but a resolver would take it for an address. */
    return is_name ? !inet_aton(text, &(struct in_addr){0})
                   : inet_pton(AF_INET, text, &address) == 1;
}

static int split_port(view *host, uint64_t *port)
{
    size_t digits_at = size_through_last(*host, ':');
    if (digits_at > size_through_last(*host, ']')) {
        view digits = after(*host, digits_at);
        host->size = digits_at - 1;
        if (digits.size &&
            (!eddy_http_parse_number(digits.data, digits.size, port) || !*port || *port > 65535))
            return eddy_fail(EINVAL, "the URL's port isn't a number from 1 to 65535");
    }
    if (!host->size)
        return eddy_fail(EINVAL, "the URL has no host");
    if (!is_host(*host))
        return eddy_fail(EINVAL, "the URL's host isn't an ASCII name or an IP address");
    return 0;
}

/* Only what a request line can't hold is encoded, because a URL may be signed. */
static char *put_encoded(char *out, view text)
{
    for (size_t i = 0; i < text.size; i++) {
        char c = text.data[i];
        if (c != ' ' && (unsigned char)c < 0x80) {
            *out++ = c;
            continue;
        }
        *out++ = '%';
        *out++ = "0123456789ABCDEF"[(unsigned char)c >> 4];
        *out++ = "0123456789ABCDEF"[c & 15];
    }
    return out;
}

/* RFC 3986, section 5.2.4, in place, for a path that starts with a slash. Returns its new end. */
static char *remove_dot_segments(char *path, const char *end)
{
    char *out = path;
    for (const char *at = path; at < end;) {
        view segment = {at + 1, (size_t)(end - at) - 1};
        cut(&segment, '/');
        const char *next = segment.data + segment.size;
        bool is_parent = eddy_http_equals(segment.data, segment.size, "..");
        if (is_parent && out > path)
            out = path + size_through_last((view){path, (size_t)(out - path)}, '/') - 1;
        if (!is_parent && !eddy_http_equals(segment.data, segment.size, "."))
            out = (char *)memmove(out, at, segment.size + 1) + segment.size + 1;
        else if (next == end)
            *out++ = '/';
        at = next;
    }
    return out;
}

static int compose_origin(eddy_http_url *url, const url_parts *parts)
{
    /* A URL's buffer is used again, and mostly for the same origin, which is then there already. */
    if (url->text.data && url->is_secure == parts->is_secure && parts->authority.size &&
        eddy_http_views_match(eddy_http_url_authority(url), parts->authority))
        return 0;
    view host = parts->authority;
    uint64_t usual_port = parts->is_secure ? 443 : 80, port = usual_port;
    if (split_port(&host, &port))
        return -EINVAL;
    char *out = eddy_http_buffer_room(&url->text, sizeof "https://:65535" + host.size);
    if (!out)
        return -ENOMEM;
    out = eddy_http_put_text(out, parts->is_secure ? "https://" : "http://");
    for (size_t i = 0; i < host.size; i++)
        *out++ = eddy_http_lower(host.data[i]);
    url->is_secure = parts->is_secure;
    url->has_port = port != usual_port;
    if (url->has_port)
        out = eddy_http_put_number(eddy_http_put_text(out, ":"), port, 10);
    url->path_at = (size_t)(out - url->text.data);
    return 0;
}

static int compose(eddy_http_url *url, const url_parts *parts)
{
    url->text.size = 0;
    int error = compose_origin(url, parts);
    if (error)
        return error;
    size_t most = sizeof "/?" + parts->folder.size + 3 * (parts->path.size + parts->query.size);
    char *start = eddy_http_buffer_room(&url->text, url->path_at + most);
    if (!start) {
        eddy_http_buffer_free(&url->text);
        return -ENOMEM;
    }
    char *out = start + url->path_at;
    char *path = out;
    out = put_encoded(eddy_http_put(out, parts->folder.data, parts->folder.size), parts->path);
    out = out == path ? eddy_http_put_text(out, "/") : remove_dot_segments(path, out);
    if (parts->query.data)
        out = put_encoded(eddy_http_put_text(out, "?"), parts->query);
    *out = '\0';
    url->text.size = (size_t)(out - start);
    return 0;
}

int eddy_http_url_parse(eddy_http_url *url, const char *text, view *credentials)
{
    url_parts parts;
    int error = split(text, true, &parts);
    *credentials = parts.credentials;
    return error ? error : compose(url, &parts);
}

/* RFC 3986, section 5.2.2. */
int eddy_http_url_resolve(eddy_http_url *url, const eddy_http_url *base, const char *reference)
{
    url_parts parts;
    int error = split(reference, false, &parts);
    if (error)
        return error;
    if (!parts.scheme.data)
        parts.is_secure = base->is_secure;
    if (!parts.scheme.data && !parts.authority.data) {
        view base_path = eddy_http_url_target(base);
        view base_query = cut(&base_path, '?');
        parts.authority = eddy_http_url_authority(base);
        if (!parts.path.size) {
            parts.path = base_path;
            parts.query = parts.query.data ? parts.query : base_query;
        } else if (parts.path.data[0] != '/') {
            parts.folder = (view){base_path.data, size_through_last(base_path, '/')};
        }
    }
    return compose(url, &parts);
}
