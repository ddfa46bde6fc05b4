/*
 * Heads that llhttp refuses as they stand, though they have only one meaning. Its own leniency
 * covers few of them and differs between versions, so it is shown a standard form instead.
 */
#ifndef EDDY_HTTP_REPAIR_H
#define EDDY_HTTP_REPAIR_H

#include "buffer.h"

#include <stdbool.h>

/*
 * Moves input to `text`, through the empty line. If `unfolds`, folded lines are joined with spaces,
 * as a client must (RFC 9112, section 5.2). Returns 1 if the empty line came, else 0 or -ENOMEM.
 */
int eddy_http_gather(eddy_http_buffer *text, const char **at, const char *end, bool unfolds);

/*
 * Makes a stand-in for a request's head, with everything in the same place: letters for the
 * target's bytes beyond ASCII, and spaces for the fields' tabs. A framing header's list that
 * has only one meaning becomes that, in `head` too. Fails with -ENOMEM.
 */
int eddy_http_mask_request(eddy_http_buffer *masked, eddy_http_buffer *head);

/* Zero it, and set what applies of the first two flags. */
typedef struct eddy_http_repair {
    bool is_trailers, answers_head;
    /* Another reader might have found the message's end elsewhere. */
    bool is_odd;
    /* Some readers ignore a length that is written so, and read until the connection ends. */
    bool has_doubtful_length;
    /* Why it can't be repaired, as static text. */
    const char *refusal;
} eddy_http_repair;

/* Rewrites a response's gathered head or trailers into `text`. Fails with -EPROTO or -ENOMEM. */
int eddy_http_repair_response(eddy_http_repair *repair, eddy_http_buffer *text,
                              const eddy_http_buffer *gathered);

#endif
