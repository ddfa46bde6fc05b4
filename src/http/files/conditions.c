#include "conditions.h"

#include "../message/syntax.h"

typedef enum answer {
    NOT_ASKED,
    NO,
    YES,
} answer;

/* A list may be spread over several headers, so this adds to the answer so far. */
static answer match_tags(answer so_far, const char *list, const char *tag, bool allows_weak)
{
    if (so_far == YES || strcmp(list, "*") == 0)
        return YES;
    for (;;) {
        list += strspn(list, ", \t");
        bool is_weak = strncmp(list, "W/", 2) == 0;
        list += is_weak ? 2 : 0;
        const char *end = *list == '"' ? strchr(list + 1, '"') : NULL;
        if (!end)
            return NO;
        if ((allows_weak || !is_weak) && strncmp(list, tag, strlen(tag)) == 0)
            return YES;
        list = end + 1;
    }
}

/*
 * A later date isn't enough: an older file may have taken the place of the client's, and if a whole
 * folder was swapped, nothing in the file's status shows that.
 */
static bool is_unchanged(const char *date, const file_version *version)
{
    int64_t time;
    return date && eddy_http_parse_date(date, version->now, &time) && time == version->modified;
}

static bool is_same_version(const char *validator, const file_version *version)
{
    return strcmp(validator, version->tag) == 0 || is_unchanged(validator, version);
}

/* A number that is too large counts as the largest. */
static bool take_number(const char **at, uint64_t *number)
{
    size_t size = strspn(*at, "0123456789");
    if (!eddy_http_parse_number(*at, size, number))
        *number = INT64_MAX;
    *at += size;
    return size;
}

static uint64_t smaller(uint64_t one, uint64_t other)
{
    return one < other ? one : other;
}

/* A server may ignore Range. This one does if it is malformed, or asks for several parts. */
static int choose_range(const char *at, uint64_t size, byte_range *range)
{
    size_t unit = strcspn(at, "="), asked = 0, served = 0;
    if (!eddy_http_equals(at, unit, "bytes") || !at[unit] || !size)
        return 200;
    byte_range found = {0};
    for (at += unit + 1; *(at += strspn(at, ", \t")); asked++) {
        uint64_t first, last;
        bool has_first = take_number(&at, &first);
        if (*at++ != '-')
            return 200;
        bool has_last = take_number(&at, &last);
        if ((has_first ? last < first : !has_last) || !strchr(", \t", *at))
            return 200;
        if (!has_first)
            first = size - smaller(last, size);
        if (first < size) {
            found = (byte_range){first, (has_first && last < size ? last + 1 : size) - first};
            served++;
        }
    }
    if (served != 1)
        return asked && !served ? 416 : 200;
    *range = found;
    return 206;
}

/* A header that may come once becomes empty if it is repeated, and so means nothing. */
static void note_single(const char **slot, const char *value)
{
    *slot = *slot ? "" : value;
}

int eddy_http_judge_conditions(const eddy_http_request *request, const file_version *version,
                               byte_range *range)
{
    answer matches = NOT_ASKED, is_known = NOT_ASKED;
    const char *name, *value, *ranges = NULL, *if_range = NULL, *modified = NULL,
                              *unmodified = NULL;
    for (size_t i = 0; eddy_http_header_at(request, i, &name, &value); i++) {
        if (eddy_http_lower(*name) != 'i' && eddy_http_lower(*name) != 'r')
            continue;
        size_t size = strlen(name);
        if (eddy_http_equals(name, size, "if-match"))
            matches = match_tags(matches, value, version->tag, false);
        else if (eddy_http_equals(name, size, "if-none-match"))
            is_known = match_tags(is_known, value, version->tag, true);
        else if (eddy_http_equals(name, size, "if-modified-since"))
            note_single(&modified, value);
        else if (eddy_http_equals(name, size, "if-unmodified-since"))
            note_single(&unmodified, value);
        else if (eddy_http_equals(name, size, "if-range"))
            note_single(&if_range, value);
        else if (eddy_http_equals(name, size, "range"))
            note_single(&ranges, value);
    }
    *range = (byte_range){0, version->size};
    int64_t limit;
    if (matches ? matches == NO
                : unmodified && eddy_http_parse_date(unmodified, version->now, &limit) &&
                      version->modified > limit)
        return 412;
    if (is_known ? is_known == YES : is_unchanged(modified, version))
        return 304;
    if (!ranges || strcmp(eddy_http_method(request), "GET") != 0 ||
        (if_range && !is_same_version(if_range, version)))
        return 200;
    return choose_range(ranges, version->size, range);
}
