/* The dates of RFC 9110, section 5.6.7. strftime() and strptime() would follow the locale. */
#ifndef EDDY_HTTP_DATE_H
#define EDDY_HTTP_DATE_H

#include <stdbool.h>
#include <stdint.h>

enum {
    EDDY_HTTP_DATE_SIZE = sizeof "Sun, 06 Nov 1994 08:49:37 GMT"
};

/* A time outside the years 1970 to 9999 is written as the nearest one inside. */
void eddy_http_format_date(char text[EDDY_HTTP_DATE_SIZE], int64_t time);

/* Reads any of the three forms. `now` settles the century of a year with two digits. */
bool eddy_http_parse_date(const char *text, int64_t now, int64_t *time);

#endif
