/*
 * A client must join a response's folded lines with spaces (RFC 9112, section 5.2). Versions of
 * llhttp differ over folds, so it is shown none.
 */
#ifndef EDDY_HTTP_UNFOLD_H
#define EDDY_HTTP_UNFOLD_H

#include "buffer.h"

/* Moves input to `text`, through the empty line. Returns 1 if that came, else 0 or -ENOMEM. */
int eddy_http_gather_unfolded(eddy_http_buffer *text, const char **at, const char *end);

/* Returns the size without a last line end, which may yet turn out to be a fold. */
size_t eddy_http_settled_size(const eddy_http_buffer *text);

#endif
