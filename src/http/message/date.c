#include "date.h"

#include "syntax.h"

#include <time.h>

#define LAST_TIME INT64_C(253402300799)
/* From 1 March of the year -400. */
#define DAYS_UNTIL_1970 865565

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

/* Days from 1970 to the first of a month, which may be 12. With 32 bits, timegm() ends in 2038. */
static int64_t days_until(int year, int month)
{
    /* Years start in March, so that a leap day comes last, and 400 early, to stay positive. */
    int years = year + 400 - (month < 2), months_in = (month + 10) % 12;
    int days = years * 365 + years / 4 - years / 100 + years / 400 + (months_in * 153 + 2) / 5;
    return days - DAYS_UNTIL_1970;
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
    int year = parts.tm_year + 1900;
    int64_t day = days_until(year, parts.tm_mon) + parts.tm_mday - 1;
    if (!parts.tm_mday || day >= days_until(year, parts.tm_mon + 1) || parts.tm_hour > 23 ||
        parts.tm_min > 59 || parts.tm_sec > 60)
        return false;
    parts.tm_sec -= parts.tm_sec == 60;
    *time = ((day * 24 + parts.tm_hour) * 60 + parts.tm_min) * 60 + parts.tm_sec;
    return true;
}
