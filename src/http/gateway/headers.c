#include "headers.h"

#include "../client/secure.h"
#include "../message/syntax.h"
#include "../server/response.h"

#include <eddy/error.h>
#include <eddy/memory.h>

enum {
    /* Host, three X-Forwarded ones, Via, TE, Upgrade and Connection. */
    MOST_ADDED = 8
};

typedef struct field {
    const char *name, *value;
    size_t name_size, value_size;
} field;

/* Steps through the fields that are meant for the far end. */
typedef struct field_walk {
    const eddy_http_fields *fields, *headers;
    uint32_t next;
    /* The headers from `first` up to `end` include every Connection that may name another. */
    uint32_t first, end;
} field_walk;

static field field_at(const eddy_http_fields *fields, uint32_t index)
{
    eddy_http_field item = fields->items[index];
    return (field){eddy_http_fields_text(fields, item.name),
                   eddy_http_fields_text(fields, item.value), item.name.size, item.value.size};
}

static inline bool is_named(field header, const char *name)
{
    return eddy_http_equals(header.name, header.name_size, name);
}

static field_walk walk_through(const eddy_http_fields *fields, const eddy_http_fields *headers)
{
    field_walk walk = {.fields = fields, .headers = headers};
    for (uint32_t i = 0; i < headers->count; i++) {
        field header = field_at(headers, i);
        if (!is_named(header, "connection") ||
            eddy_http_equals(header.value, header.value_size, "keep-alive"))
            continue;
        walk.first = walk.end ? walk.first : i;
        walk.end = i + 1;
    }
    return walk;
}

static bool is_hop_by_hop(const field_walk *walk, field header)
{
    if (is_named(header, "connection") || is_named(header, "keep-alive") ||
        is_named(header, "proxy-connection") || is_named(header, "te") ||
        is_named(header, "transfer-encoding") || is_named(header, "upgrade") ||
        is_named(header, "proxy-authenticate") || is_named(header, "proxy-authorization"))
        return true;
    for (uint32_t i = walk->first; i < walk->end; i++) {
        field other = field_at(walk->headers, i);
        if (is_named(other, "connection") && eddy_http_list_has(other.value, header.name))
            return !is_named(header, "content-length");
    }
    return false;
}

static bool take_next(field_walk *walk, field *header)
{
    while (walk->next < walk->fields->count) {
        *header = field_at(walk->fields, walk->next++);
        if (!is_hop_by_hop(walk, *header))
            return true;
    }
    return false;
}

/* Requests. */

/* CGI and its heirs read an underscore in a name as a hyphen. */
static bool looks_like(field header, const char *name)
{
    if (header.name_size != strlen(name))
        return false;
    for (size_t i = 0; i < header.name_size; i++) {
        char c = eddy_http_lower(header.name[i]);
        if (c != eddy_http_lower(name[i]) && (c != '_' || name[i] != '-'))
            return false;
    }
    return true;
}

/* An upstream takes these for the gateway's own word, so the client's are left out. */
static bool speaks_for_gateway(field header)
{
    return looks_like(header, "x-forwarded-for") || looks_like(header, "x-forwarded-proto") ||
           looks_like(header, "x-forwarded-host") || looks_like(header, "x-real-ip") ||
           looks_like(header, "forwarded");
}

/* A list may be spread over several lines. */
static bool lists(const eddy_http_fields *headers, const char *name, const char *item)
{
    for (uint32_t i = 0; i < headers->count; i++) {
        field header = field_at(headers, i);
        if (is_named(header, name) && eddy_http_list_has(header.value, item))
            return true;
    }
    return false;
}

/* After h2c, the client could ask the upstream for anything, unseen by the program. */
static bool may_upgrade(const eddy_http_request *request)
{
    return eddy_http_offered_upgrade(request) && !lists(&request->reader.headers, "upgrade", "h2c");
}

/* Writes the address without its port or brackets. */
static char *put_client(char *out, const char *address)
{
    const char *port = strrchr(address, ':');
    if (!port || strncmp(address, "unix:", strlen("unix:")) == 0)
        return eddy_http_put_text(out, "unknown");
    bool has_brackets = *address == '[';
    return eddy_http_put(out, address + has_brackets,
                         (size_t)(port - address) - 2 * (size_t)has_brackets);
}

typedef struct list_maker {
    const char **out;
    const char *const *changes;
} list_maker;

static bool is_changed(const list_maker *list, field header)
{
    for (const char *const *change = list->changes; change && *change; change += 2)
        if (looks_like(header, *change))
            return true;
    return false;
}

bool eddy_gateway_changes_header(const char *const *changes, const char *name)
{
    return changes && is_changed(&(list_maker){.changes = changes},
                                 (field){.name = name, .name_size = strlen(name)});
}

static void append(list_maker *list, const char *name, const char *value)
{
    *list->out++ = name;
    *list->out++ = value;
}

/* Returns false if the program has its own. */
static bool offer(list_maker *list, const char *name, const char *value)
{
    if (eddy_gateway_changes_header(list->changes, name))
        return false;
    append(list, name, value);
    return true;
}

static int count_changes(const char *const *changes, size_t *count)
{
    for (; changes && *changes; changes += 2, ++*count) {
        field change = {.name = *changes, .name_size = strlen(*changes)};
        if (!changes[1])
            return eddy_fail(EINVAL, "a header to forward has no value");
        if (is_named(change, "content-length") || is_named(change, "transfer-encoding"))
            return eddy_fail(EINVAL, "a forwarded request's framing can't be changed");
    }
    return 0;
}

bool eddy_gateway_counts_hops(const eddy_http_request *request, const char *const *changes,
                              uint64_t *hops)
{
    if (!has_method(request, HTTP_OPTIONS) && strcmp(eddy_http_method(request), "TRACE") != 0)
        return false;
    const char *value = eddy_http_header(request, "max-forwards");
    return value && eddy_http_take_number(&value, hops) && !*value &&
           !eddy_gateway_changes_header(changes, "max-forwards");
}

/* `room` is for a number, all the headers' text and an address. */
static void list_request_headers(list_maker *list, eddy_http_request *request, char *room)
{
    uint64_t hops;
    bool counts_hops = eddy_gateway_counts_hops(request, list->changes, &hops) && hops;
    if (counts_hops)
        *eddy_http_put_number(room, hops - 1, 10) = '\0';
    char *chain = room + EDDY_HTTP_NUMBER_SIZE;
    const char *host = eddy_http_host(request);
    if (*host && !offer(list, "Host", host))
        offer(list, "X-Forwarded-Host", host);
    char *out = chain;
    const eddy_http_fields *headers = &request->reader.headers;
    field_walk walk = walk_through(headers, headers);
    for (field header; take_next(&walk, &header);) {
        if (is_named(header, "x-forwarded-for") && header.value_size)
            out = eddy_http_put_text(eddy_http_put(out, header.value, header.value_size), ", ");
        else if (counts_hops && is_named(header, "max-forwards"))
            append(list, header.name, room);
        else if (!is_named(header, "host") && !is_named(header, "expect") &&
                 !speaks_for_gateway(header) && !is_changed(list, header))
            append(list, header.name, header.value);
    }
    offer(list, "Via", request->reader.head.minor_version ? "1.1 eddy" : "1.0 eddy");
    *put_client(out, eddy_http_peer_address(request)) = '\0';
    offer(list, "X-Forwarded-For", chain);
    offer(list, "X-Forwarded-Proto",
          eddy_http_is_secure(eddy_http_stream(request)) ? "https" : "http");

    bool upgrades = may_upgrade(request);
    for (uint32_t i = 0; upgrades && i < headers->count; i++) {
        field header = field_at(headers, i);
        if (is_named(header, "upgrade"))
            upgrades = offer(list, "Upgrade", header.value);
    }
    bool takes_trailers = lists(headers, "te", "trailers") && offer(list, "TE", "trailers");
    if (upgrades || takes_trailers)
        append(list, "Connection", !upgrades ? "TE" : takes_trailers ? "Upgrade, TE" : "Upgrade");
}

const char **eddy_gateway_request_headers(eddy_http_request *request, const char *const *changes)
{
    const eddy_http_fields *headers = &request->reader.headers;
    size_t count = headers->count + MOST_ADDED;
    if (count_changes(changes, &count))
        return NULL;
    size_t slots = 2 * count + 1;
    size_t room = EDDY_HTTP_NUMBER_SIZE + headers->text.size + EDDY_ADDRESS_SIZE;
    const char **start = eddy_resize(NULL, slots * sizeof *start + room, 1);
    if (!start)
        return NULL;
    list_maker list = {start, changes};
    list_request_headers(&list, request, (char *)(start + slots));
    for (; changes && *changes; changes += 2)
        if (*changes[1])
            append(&list, changes[0], changes[1]);
    *list.out = NULL;
    return start;
}

int eddy_gateway_keep_changed_names(eddy_http_buffer *names, const eddy_http_request *request,
                                    const char *const *changes)
{
    if (request->reader.head.framing != EDDY_HTTP_BY_CHUNKS)
        return 0;
    for (; changes && changes[0] && changes[1]; changes += 2)
        if (eddy_http_buffer_add(names, *changes, strlen(*changes) + 1))
            return -ENOMEM;
    return 0;
}

static bool is_among(const eddy_http_buffer *names, field trailer)
{
    for (size_t at = 0; at < names->size; at += strlen(names->data + at) + 1)
        if (looks_like(trailer, names->data + at))
            return true;
    return false;
}

int eddy_gateway_copy_request_trailers(eddy_http_call *call, const eddy_http_reader *from,
                                       const eddy_http_buffer *changed_names)
{
    field_walk walk = walk_through(&from->trailers, &from->headers);
    for (field trailer; take_next(&walk, &trailer);)
        if (!speaks_for_gateway(trailer) && !is_among(changed_names, trailer) &&
            eddy_http_call_add_trailer(call, trailer.name, trailer.value) == -ENOMEM)
            return -ENOMEM;
    return 0;
}

/* Responses. */

/* Each line of these adds to the others, and a cache or a browser would go wrong without one. */
static bool adds_up(field header)
{
    static const char *const names[] = {
        "set-cookie",
        "vary",
        "via",
        "link",
        "trailer",
        "server-timing",
        "www-authenticate",
        "content-security-policy",
        "content-security-policy-report-only",
    };
    for (size_t i = 0; i < sizeof names / sizeof *names; i++)
        if (is_named(header, names[i]))
            return true;
    return false;
}

static bool is_replaced(const eddy_http_outgoing *own, field header)
{
    return own->lines.size &&
           eddy_http_outgoing_has(own, header.name, adds_up(header) ? header.value : NULL);
}

int eddy_gateway_copy_headers(eddy_http_response *response, const eddy_http_reader *from,
                              const eddy_http_outgoing *own)
{
    /* Only the upstream knows how long its body is. */
    response->headers.has_length = response->headers.wants_chunks = false;
    field_walk walk = walk_through(&from->headers, &from->headers);
    int result = eddy_http_buffer_add(&response->headers.lines, own->lines.data, own->lines.size);
    for (field header; !result && take_next(&walk, &header);)
        if (!is_replaced(own, header))
            result = eddy_http_add_header(response, header.name, header.value);
    /* The client would take the body for whole before the upstream's close has confirmed that. */
    response->headers.has_length &= !from->has_doubtful_length;
    /* A 426 must say what to offer (RFC 9110, section 15.5.22), and offers do cross. */
    if (from->head.status != 426 || !eddy_http_fields_find(&from->headers, "upgrade"))
        return result;
    for (uint32_t i = 0; !result && i < from->headers.count; i++) {
        field header = field_at(&from->headers, i);
        if (is_named(header, "upgrade"))
            result = eddy_http_add_header(response, "Upgrade", header.value);
    }
    return result ? result : eddy_http_add_header(response, "Connection", "Upgrade");
}

const char **eddy_gateway_response_headers(const eddy_http_reader *from)
{
    const char **start = eddy_resize(NULL, 2 * (size_t)from->headers.count + 1, sizeof *start);
    if (!start)
        return NULL;
    list_maker list = {.out = start};
    field_walk walk = walk_through(&from->headers, &from->headers);
    for (field header; take_next(&walk, &header);)
        append(&list, header.name, header.value);
    *list.out = NULL;
    return start;
}

int eddy_gateway_copy_response_trailers(eddy_http_response *response, const eddy_http_reader *from)
{
    if (!from->trailers.count)
        return 0;
    field_walk walk = walk_through(&from->trailers, &from->headers);
    for (field trailer; take_next(&walk, &trailer);)
        if (eddy_http_add_trailer(response, trailer.name, trailer.value) == -ENOMEM)
            return -ENOMEM;
    return 0;
}
