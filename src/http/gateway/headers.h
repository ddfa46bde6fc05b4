/* Which header fields cross a gateway, and what it adds to them (RFC 9110, section 7.6). */
#ifndef EDDY_HTTP_GATEWAY_HEADERS_H
#define EDDY_HTTP_GATEWAY_HEADERS_H

#include "../message/outgoing.h"
#include "../message/reader.h"

#include <eddy/http_client.h>
#include <eddy/http_server.h>

/* Returns true if `changes`, which may be NULL, replaces or removes that header. */
bool eddy_gateway_changes_header(const char *const *changes, const char *name);

/* Returns true, with its value, if the request's Max-Forwards is one to count down. */
bool eddy_gateway_counts_hops(const eddy_http_request *request, const char *const *changes,
                              uint64_t *hops);

/* Returns the list to send upstream, for eddy_free(). Fails with EINVAL or ENOMEM. */
const char **eddy_gateway_request_headers(eddy_http_request *request, const char *const *changes);

/*
 * Adds the program's `own` lines, and then the headers that `from` has read and they don't replace,
 * with `Upgrade` only for a 426. Fails as adding does.
 */
int eddy_gateway_copy_headers(eddy_http_response *response, const eddy_http_reader *from,
                              const eddy_http_outgoing *own);

/* Returns the same as a list, for eddy_free(). Fails with ENOMEM. */
const char **eddy_gateway_response_headers(const eddy_http_reader *from);

/*
 * Some servers merge trailers with headers, so the client's mustn't bring back what `changes` has
 * replaced. This keeps those names, if the request can have trailers. Fails with -ENOMEM.
 */
int eddy_gateway_keep_changed_names(eddy_http_buffer *names, const eddy_http_request *request,
                                    const char *const *changes);

/* These leave out what can't be a trailer, and fail only with -ENOMEM. */
int eddy_gateway_copy_request_trailers(eddy_http_call *call, const eddy_http_reader *from,
                                       const eddy_http_buffer *changed_names);
int eddy_gateway_copy_response_trailers(eddy_http_response *response, const eddy_http_reader *from);

#endif
