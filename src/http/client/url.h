/* HTTP's URLs: reading them as people type them, and resolving references by RFC 3986. */
#ifndef EDDY_HTTP_CLIENT_URL_H
#define EDDY_HTTP_CLIENT_URL_H

#include "../message/buffer.h"

#include <stdbool.h>

enum {
    EDDY_HTTP_LONGEST_URL = 65536,
    EDDY_HTTP_LONGEST_HOST = 254,
};

/* Bytes of someone else's text. `data` is NULL for a part that is absent, not just empty. */
typedef struct eddy_http_view {
    const char *data;
    size_t size;
} eddy_http_view;

/* Zeroed, or holding an earlier one, it is ready to be parsed into. */
typedef struct eddy_http_url {
    /* "http[s]://host[:port]/path[?query]": lower-case host, no usual port, printable ASCII. */
    eddy_http_buffer text;
    size_t path_at;
    bool is_secure, has_port;
} eddy_http_url;

/*
 * Gives "user:password", still encoded, in `credentials`. Fails with -EINVAL, -ENOTSUP or -ENOMEM,
 * and the sentence never repeats the credentials.
 */
int eddy_http_url_parse(eddy_http_url *url, const char *text, eddy_http_view *credentials);

/* As above, relative to `base`, which isn't `url`. Credentials in the reference are ignored. */
int eddy_http_url_resolve(eddy_http_url *url, const eddy_http_url *base, const char *reference);

/* The scheme, the host and the port. */
static inline eddy_http_view eddy_http_url_origin(const eddy_http_url *url)
{
    return (eddy_http_view){url->text.data, url->path_at};
}

/* The host and the port. */
static inline eddy_http_view eddy_http_url_authority(const eddy_http_url *url)
{
    size_t at = strlen("http://") + url->is_secure;
    return (eddy_http_view){url->text.data + at, url->path_at - at};
}

/* What makes the authority name its port. */
static inline const char *eddy_http_url_implied_port(const eddy_http_url *url)
{
    return url->has_port ? "" : url->is_secure ? ":443" : ":80";
}

/* The path and the query. */
static inline eddy_http_view eddy_http_url_target(const eddy_http_url *url)
{
    return (eddy_http_view){url->text.data + url->path_at, url->text.size - url->path_at};
}

static inline bool eddy_http_views_match(eddy_http_view one, eddy_http_view other)
{
    return one.size == other.size && memcmp(one.data, other.data, one.size) == 0;
}

#endif
