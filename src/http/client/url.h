/* http:// URLs: reading them as people type them, and resolving references by RFC 3986. */
#ifndef EDDY_HTTP_CLIENT_URL_H
#define EDDY_HTTP_CLIENT_URL_H

#include "../message/buffer.h"

#include <stdbool.h>

enum {
    EDDY_HTTP_LONGEST_URL = 65536,
    EDDY_HTTP_LONGEST_HOST = 254,
    EDDY_HTTP_AUTHORITY_AT = sizeof "http://" - 1,
};

/* Bytes of someone else's text. `data` is NULL for a part that is absent, not just empty. */
typedef struct eddy_http_view {
    const char *data;
    size_t size;
} eddy_http_view;

/* Zeroed, it is ready to be parsed into. */
typedef struct eddy_http_url {
    /* "http://host[:port]/path[?query]": lower-case host, no port 80, only printable ASCII. */
    eddy_http_buffer text;
    size_t path_at;
    bool has_port;
} eddy_http_url;

/*
 * Gives "user:password", still encoded, in `credentials`. Fails with -EINVAL, -ENOTSUP or -ENOMEM,
 * and the sentence never repeats the credentials.
 */
int eddy_http_url_parse(eddy_http_url *url, const char *text, eddy_http_view *credentials);

/* As above, relative to `base`, which isn't `url`. Credentials in the reference are ignored. */
int eddy_http_url_resolve(eddy_http_url *url, const eddy_http_url *base, const char *reference);

/* The host and the port, which for one scheme are the origin. */
static inline eddy_http_view eddy_http_url_authority(const eddy_http_url *url)
{
    return (eddy_http_view){url->text.data + EDDY_HTTP_AUTHORITY_AT,
                            url->path_at - EDDY_HTTP_AUTHORITY_AT};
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
