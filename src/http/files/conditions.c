#include "conditions.h"

#include "../message/syntax.h"

typedef enum answer {
    NOT_ASKED,
    NO,
    YES,
} answer;

/* What the client is told, and so will ask about. */
typedef struct validators {
    /* With its quotes, but without "W/" or a terminator. */
    const char *tag;
    size_t tag_size;
    bool is_weak;
    int64_t modified, now;
} validators;

static validators validators_of(const file_version *version, const eddy_http_outgoing *own)
{
    validators told = {version->tag, strlen(version->tag), false, version->modified, version->now};
    size_t size;
    const char *value = eddy_http_outgoing_find(own, "etag", &size);
    if (value) {
        told.is_weak = strncmp(value, "W/", 2) == 0;
        told.tag = told.is_weak ? value + 2 : value;
        told.tag_size = size - (size_t)(told.tag - value);
    }
    char date[sizeof "Wednesday, 09-Nov-94 08:49:37 GMT"];
    int64_t time;
    if ((value = eddy_http_outgoing_find(own, "last-modified", &size)) && size < sizeof date) {
        *eddy_http_put(date, value, size) = '\0';
        if (eddy_http_parse_date(date, told.now, &time))
            told.modified = time;
    }
    return told;
}

static bool is_tag(const char *text, size_t size, const validators *told)
{
    return size == told->tag_size && memcmp(text, told->tag, size) == 0;
}

/* A list may be spread over several headers, so this adds to the answer so far. */
static answer match_tags(answer so_far, const char *list, const validators *told, bool allows_weak)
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
        if ((allows_weak || !(is_weak || told->is_weak)) &&
            is_tag(list, (size_t)(end + 1 - list), told))
            return YES;
        list = end + 1;
    }
}

/* A later date isn't enough: it may be the client's own, or from before the clock was set back. */
static bool is_unchanged(const char *date, const validators *told)
{
    int64_t time;
    return date && eddy_http_parse_date(date, told->now, &time) && time == told->modified;
}

static bool is_same_version(const char *validator, const validators *told)
{
    return (*validator && !told->is_weak && is_tag(validator, strlen(validator), told)) ||
           is_unchanged(validator, told);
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
        bool has_first = eddy_http_take_number(&at, &first);
        if (*at++ != '-')
            return 200;
        bool has_last = eddy_http_take_number(&at, &last);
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
                               const eddy_http_outgoing *own, byte_range *range)
{
    validators told = validators_of(version, own);
    answer matches = NOT_ASKED, is_known = NOT_ASKED;
    const char *name, *value, *ranges = NULL, *if_range = NULL, *modified = NULL,
                              *unmodified = NULL;
    for (size_t i = 0; eddy_http_header_at(request, i, &name, &value); i++) {
        if (eddy_http_lower(*name) != 'i' && eddy_http_lower(*name) != 'r')
            continue;
        size_t size = strlen(name);
        if (eddy_http_equals(name, size, "if-match"))
            matches = match_tags(matches, value, &told, false);
        else if (eddy_http_equals(name, size, "if-none-match"))
            is_known = match_tags(is_known, value, &told, true);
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
                : unmodified && eddy_http_parse_date(unmodified, told.now, &limit) &&
                      told.modified > limit)
        return 412;
    if (is_known ? is_known == YES : is_unchanged(modified, &told))
        return 304;
    if (!ranges || strcmp(eddy_http_method(request), "GET") != 0 ||
        (if_range && !is_same_version(if_range, &told)))
        return 200;
    return choose_range(ranges, version->size, range);
}
