#include "factory.h"

#include "base/errors.h"
#include "inspect/observer.h"
#include "platform.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

enum {
    LONGEST_LIST = 1024,
    QUOTED_LENGTH = 40
};

/* One entry of a comma list, without the white space around it. */
typedef struct list_entry {
    const char *start;
    size_t length;
} list_entry;

typedef struct sentence {
    char text[640];
    size_t length;
} sentence;

/* What went wrong with each entry so far. */
typedef struct refusals {
    int first_error;
    sentence reasons;
} refusals;

static EDDY_PRINTF(2, 3) void append(sentence *to, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(to->text + to->length, sizeof to->text - to->length, format, arguments);
    va_end(arguments);
    to->length += strlen(to->text + to->length);
}

static bool is_space(char c)
{
    return c == ' ' || (c >= '\t' && c <= '\r');
}

static list_entry trimmed(const char *start, size_t length)
{
    for (; length > 0 && is_space(*start); length--)
        start++;
    while (length > 0 && is_space(start[length - 1]))
        length--;
    return (list_entry){start, length};
}

/* Not tolower(), which in a Turkish locale wouldn't turn "IO_URING" into "io_uring". */
static int folded(char c)
{
    if (c >= 'A' && c <= 'Z')
        return c - 'A' + 'a';
    return c == '-' ? '_' : c;
}

static bool is_named(list_entry entry, const char *name)
{
    for (size_t i = 0; i < entry.length; i++)
        if (folded(entry.start[i]) != name[i])
            return false;
    return !name[entry.length];
}

static eddy_loop *start_named(list_entry entry)
{
    const eddy_backend *backend;
    for (size_t i = 0; (backend = eddy_backend_at(i)); i++)
        if (is_named(entry, backend->name))
            return eddy_loop_new_on(backend);
    eddy_fail(ENOENT, "unknown backend");
    return NULL;
}

int eddy_backend_check(const char *name)
{
    if (!name)
        return eddy_fail(EINVAL, "the backend's name is NULL");
    eddy_loop *loop = start_named(trimmed(name, strlen(name)));
    return loop ? eddy_loop_free(loop) : -errno;
}

static eddy_loop *try_entry(list_entry entry, refusals *refused)
{
    eddy_loop *loop = start_named(entry);
    if (loop)
        return loop;
    if (!refused->first_error)
        refused->first_error = errno;
    append(&refused->reasons, "%s\"", refused->reasons.length ? "; " : "");
    for (size_t i = 0; i < entry.length && i < QUOTED_LENGTH; i++)
        append(&refused->reasons, "%c", (unsigned char)entry.start[i] < ' ' ? '?' : entry.start[i]);
    append(&refused->reasons, "\": %s", eddy_last_error());
    return NULL;
}

static eddy_loop *try_default_order(refusals *refused)
{
    eddy_loop *loop = NULL;
    const eddy_backend *backend;
    for (size_t i = 0; !loop && (backend = eddy_backend_at(i)); i++) {
        if (backend->wait)
            loop = try_entry((list_entry){backend->name, strlen(backend->name)}, refused);
        /* A passing shortage must not leave the program on a slower backend for good. */
        if (!loop && backend->wait && (errno == EMFILE || errno == ENFILE))
            break;
    }
    return loop;
}

static eddy_loop *try_list(const char *list, refusals *refused)
{
    bool is_empty = true;
    while (*list) {
        size_t length = strcspn(list, ",");
        list_entry entry = trimmed(list, length);
        list += length + (list[length] == ',');
        if (entry.length == 0)
            continue;
        is_empty = false;
        eddy_loop *loop =
            is_named(entry, "auto") ? try_default_order(refused) : try_entry(entry, refused);
        if (loop)
            return loop;
    }
    return is_empty ? try_default_order(refused) : NULL;
}

static void explain(const char *origin, const refusals *refused)
{
    sentence available = {"", 0};
    const char *name;
    for (size_t i = 0; (name = eddy_backend_name(i)); i++)
        if (eddy_backend_check(name) == 0)
            append(&available, "%s%s", available.length ? ", " : "", name);
    eddy_fail(refused->first_error ? refused->first_error : ENOSYS,
              "can't start a backend from %s: %s. Available: %s", origin,
              refused->reasons.length ? refused->reasons.text : "none is built",
              available.length ? available.text : "none");
}

static eddy_loop *make_loop(const char *backend)
{
    const char *origin = backend ? "the argument of eddy_loop_new()" : "EDDY_BACKEND";
    const char *list = backend ? backend : eddy_trusted_getenv("EDDY_BACKEND");
    if (!list) {
        origin = "the default order";
        list = "";
    }
    if (strnlen(list, LONGEST_LIST + 1) > LONGEST_LIST) {
        eddy_fail(E2BIG, "the backend list in %s is longer than %d bytes", origin, LONGEST_LIST);
        return NULL;
    }

    refusals refused = {0};
    eddy_loop *loop = try_list(list, &refused);
    if (!loop) {
        explain(origin, &refused);
        return NULL;
    }
    int error = eddy_observer_from_environment(loop);
    if (error) {
        eddy_loop_free(loop);
        errno = -error;
        return NULL;
    }
    return loop;
}

eddy_loop *eddy_loop_new(const char *backend)
{
    eddy_loop *loop = make_loop(backend);
    if (!loop)
        return eddy_fail_to_make("loop");
    end_any_chain();
    return loop;
}
