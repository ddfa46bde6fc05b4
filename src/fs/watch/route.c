#include "route.h"

#include "base/stamp.h"

#include <unistd.h>

enum {
    MOST_LINKS = 40,
    /* After this many walks that were overtaken by changes, polling takes over. */
    MOST_TRIES = 4,
};

struct walk {
    watch_route *route;
    watch_inbox *inbox;
    /* The way so far, without links. The root is "". */
    char *real;
    size_t length;
    /* What is still to go is kept at the end of this, so that a link can be put before it. */
    char buffer[2 * PATH_MAX], *rest;
    unsigned links;
    bool was_overtaken;
};

/* Returns the length of the folder that holds the first `length` bytes of the way. */
static size_t parent_length(const struct walk *walk, size_t length)
{
    while (length && walk->real[--length] != '/')
        ;
    return length;
}

static int add_mark(struct walk *walk, const char *folder, const char *name)
{
    watch_route *route = walk->route;
    watch_mark **marks = eddy_resize(route->marks, route->count + 1, sizeof(watch_mark *));
    if (!marks)
        return -ENOMEM;
    route->marks = marks;
    route->marks[route->count] = NULL;
    return eddy_mark_place(walk->inbox, &route->marks[route->count++], folder,
                           name ? INTEREST_NAMES : INTEREST_PLACE, name, NULL);
}

/* Marks the folder that is the first `length` bytes of the way: its entry `name`, or its place. */
static void mark_folder(struct walk *walk, size_t length, const char *name)
{
    char next = walk->real[length];
    walk->real[length] = '\0';
    const char *folder = length ? walk->real : "/";
    /* A folder that may be passed through but not read, as homes often are, is no fault. */
    int error =
        walk->inbox && !eddy_source_is_deaf_to(folder) ? add_mark(walk, folder, name) : -EACCES;
    walk->real[length] = next;
    if (is_gone(error))
        walk->was_overtaken = true;
    else if (error)
        walk->route->needs_polling = true;
    if (error && !is_gone(error) && !is_denied(error))
        walk->route->mark_error = error;
}

/* Marks the last name in the first `length` bytes of the way. */
static void mark_name(struct walk *walk, size_t length)
{
    if (!length)
        return;
    size_t folder = parent_length(walk, length);
    char next = walk->real[length];
    walk->real[length] = '\0';
    mark_folder(walk, folder, walk->real + folder + 1);
    walk->real[length] = next;
}

static void go_up(struct walk *walk)
{
    walk->length = parent_length(walk, walk->length);
    walk->real[walk->length] = '\0';
}

static int follow_link(struct walk *walk)
{
    mark_name(walk, walk->length);
    char target[PATH_MAX];
    ssize_t size = readlink(walk->real, target, sizeof target);
    if (size < 0) {
        walk->was_overtaken = errno == EINVAL || is_gone(-errno);
        return walk->was_overtaken ? -ENOENT : -errno;
    }
    if (++walk->links > MOST_LINKS)
        return -ELOOP;
    if (size == sizeof target || size > walk->rest - walk->buffer)
        return -ENAMETOOLONG;
    walk->rest -= size;
    memcpy(walk->rest, target, (size_t)size);
    go_up(walk);
    if (*walk->rest == '/')
        walk->real[walk->length = 0] = '\0';
    return 0;
}

/* The last name is missing, or is a file where a folder is needed. */
static int await_name(struct walk *walk)
{
    /* The folder may be empty. If it is removed while in use, only its own folder tells of that. */
    mark_name(walk, parent_length(walk, walk->length));
    mark_name(walk, walk->length);
    struct stat status;
    if (lstat(walk->real, &status) == 0 &&
        (!*walk->rest || S_ISDIR(status.st_mode) || S_ISLNK(status.st_mode)))
        walk->was_overtaken = true;
    return -ENOENT;
}

static int enter(struct walk *walk, const char *name, size_t size)
{
    if (walk->length + size + 2 > PATH_MAX)
        return -ENAMETOOLONG;
    walk->real[walk->length++] = '/';
    memcpy(walk->real + walk->length, name, size);
    walk->real[walk->length += size] = '\0';

    struct stat status;
    if (lstat(walk->real, &status) < 0)
        return is_gone(-errno) ? await_name(walk) : -errno;
    if (S_ISLNK(status.st_mode)) {
        walk->route->link_stamps += stamp_of(&status);
        return follow_link(walk);
    }
    if (!*walk->rest)
        return 0;
    if (!S_ISDIR(status.st_mode))
        return await_name(walk);
    /* It holds the next step, so it can only be moved. What else goes on in it wakes nobody. */
    mark_folder(walk, walk->length, NULL);
    return 0;
}

static int walk_path(struct walk *walk, const char *path)
{
    size_t path_size = strlen(path) + 1;
    walk->rest = memcpy(walk->buffer + sizeof walk->buffer - path_size, path, path_size);
    walk->real[walk->length = 0] = '\0';
    walk->links = 0;
    walk->was_overtaken = false;
    while (*(walk->rest += strspn(walk->rest, "/"))) {
        const char *name = walk->rest;
        size_t size = strcspn(name, "/");
        walk->rest += size;
        int error = 0;
        if (size == 2 && memcmp(name, "..", 2) == 0)
            go_up(walk);
        else if (size != 1 || *name != '.')
            error = enter(walk, name, size);
        if (error)
            return error;
    }
    mark_name(walk, walk->length);
    if (!walk->length)
        walk->real[walk->length++] = '/';
    walk->real[walk->length] = '\0';
    struct stat status;
    if (lstat(walk->real, &status) == 0 && S_ISLNK(status.st_mode))
        walk->was_overtaken = true;
    return (int)walk->length;
}

int eddy_route_follow(watch_route *route, watch_inbox *inbox, const char *path,
                      char real[static PATH_MAX])
{
    struct walk walk = {.route = route, .inbox = inbox};
    walk.real = real;
    int result = 0, tries = 0;
    do {
        /* The old marks go last, so that those still needed never leave the kernel. */
        watch_route old = *route;
        *route = (watch_route){0};
        result = walk_path(&walk, path);
        eddy_route_clear(&old, inbox);
    } while (walk.was_overtaken && ++tries < MOST_TRIES);
    if (walk.was_overtaken || !inbox || (result < 0 && !is_gone(result)))
        route->needs_polling = true;
    return result;
}

void eddy_route_clear(watch_route *route, watch_inbox *inbox)
{
    for (size_t i = 0; i < route->count; i++)
        eddy_mark_drop(inbox, &route->marks[i]);
    eddy_free(route->marks);
    *route = (watch_route){0};
}
