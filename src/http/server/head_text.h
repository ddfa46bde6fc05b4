/* The stock parts of a response's head: reason phrases and the Date line. */
#ifndef EDDY_HTTP_SERVER_HEAD_TEXT_H
#define EDDY_HTTP_SERVER_HEAD_TEXT_H

#include <time.h>

/* Zeroed, it is yet to be refreshed. The line isn't terminated. */
typedef struct http_date {
    time_t time;
    char line[sizeof "Date: Sun, 06 Nov 1994 08:49:37 GMT\r\n" - 1];
} http_date;

void eddy_http_refresh_date(http_date *date);

/* Returns "" for a status that has none. */
const char *eddy_http_reason_phrase(int status);

#endif
