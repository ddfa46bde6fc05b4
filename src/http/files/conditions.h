/* Conditional requests and ranges: RFC 9110, sections 13 and 14. */
#ifndef EDDY_HTTP_FILES_CONDITIONS_H
#define EDDY_HTTP_FILES_CONDITIONS_H

#include "../message/date.h"
#include "../message/outgoing.h"

#include <eddy/http_server.h>

typedef struct file_version {
    uint64_t size;
    /* In seconds: of the contents, and of the look at the file. */
    int64_t modified, now;
    /* ETag, with its quotes, and Last-Modified. */
    char tag[sizeof "\"0123456789abcdef-0123456789abcdef\""], date[EDDY_HTTP_DATE_SIZE];
} file_version;

typedef struct byte_range {
    uint64_t start, length;
} byte_range;

/*
 * Returns 200 or 206 with the range to send, or 304, 412 or 416. An ETag or a Last-Modified among
 * the program's `own` headers counts in place of the file's.
 */
int eddy_http_judge_conditions(const eddy_http_request *request, const file_version *version,
                               const eddy_http_outgoing *own, byte_range *range);

#endif
