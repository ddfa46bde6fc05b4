#include "date.h"

#include "syntax.h"

#include <time.h>

#define LAST_TIME INT64_C(253402300799)

static const char months[] = "JanFebMarAprMayJunJulAugSepOctNovDec";

static struct tm parts_of(int64_t time)
{
    struct tm parts = {0};
    gmtime_r(&(time_t){(time_t)(time < 0 ? 0 : time > LAST_TIME ? LAST_TIME : time)}, &parts);
    return parts;
}

static char *put_pair(char *out, int number, const char *after)
{
    *out++ = (char)('0' + number / 10);
    *out++ = (char)('0' + number % 10);
    return eddy_http_put_text(out, after);
}

void eddy_http_format_date(char text[EDDY_HTTP_DATE_SIZE], int64_t time)
{
    struct tm parts = parts_of(time);
    char *out = eddy_http_put(text, &"SunMonTueWedThuFriSat"[3 * (size_t)parts.tm_wday], 3);
    out = put_pair(eddy_http_put_text(out, ", "), parts.tm_mday, " ");
    out = eddy_http_put_text(eddy_http_put(out, &months[3 * (size_t)parts.tm_mon], 3), " ");
    out = put_pair(put_pair(out, parts.tm_year / 100 + 19, ""), parts.tm_year % 100, " ");
    out = put_pair(put_pair(out, parts.tm_hour, ":"), parts.tm_min, ":");
    *put_pair(out, parts.tm_sec, " GMT") = '\0';
}

/* In a form, "d", "y", "h", "m" and "s" are digits, "_" is a day's digit or a space, "b" a month.
 */
static bool read_form(const char *text, const char *form, struct tm *parts)
{
    static const char digits[] = "_dyhms";
    int *const numbers[] = {&parts->tm_mday, &parts->tm_mday, &parts->tm_year,
                            &parts->tm_hour, &parts->tm_min,  &parts->tm_sec};
    *parts = (struct tm){0};
    for (; *form; form++, text++) {
        const char *digit = strchr(digits, *form);
        if (*form == 'b') {
            while (parts->tm_mon < 12 && strncmp(text, &months[3 * parts->tm_mon], 3) != 0)
                parts->tm_mon++;
            if (parts->tm_mon == 12)
                return false;
            text += 2;
        } else if (digit && eddy_http_is_digit(*text)) {
            *numbers[digit - digits] = *numbers[digit - digits] * 10 + (*text - '0');
        } else if (digit ? *form != '_' || *text != ' ' : *text != *form) {
            return false;
        }
    }
    return !*text;
}

bool eddy_http_parse_date(const char *text, int64_t now, int64_t *time)
{
    struct tm parts;
    /* The day's name adds nothing. */
    text += strcspn(text, ", ");
    if (read_form(text, ", dd b yyyy hh:mm:ss GMT", &parts) ||
        read_form(text, " b _d hh:mm:ss yyyy", &parts)) {
        parts.tm_year -= 1900;
    } else if (read_form(text, ", dd-b-yy hh:mm:ss GMT", &parts)) {
        int latest = parts_of(now).tm_year + 50;
        parts.tm_year += (latest - parts.tm_year) / 100 * 100;
    } else {
        return false;
    }
    int day = parts.tm_mday;
    if (parts.tm_min > 59 || parts.tm_sec > 60)
        return false;
    parts.tm_sec -= parts.tm_sec == 60;
    *time = timegm(&parts);
    /* A day or an hour that doesn't exist has been carried over. */
    return parts.tm_mday == day && parts.tm_hour < 24;
}
