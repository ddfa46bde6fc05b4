#include "way.h"

#include "base/stamp.h"

#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

/* As many as Linux follows in one path. */
enum {
    MOST_LINKS = 40
};

/* Puts the target of the link that `way` names from `start` to `end` in its place. */
static bool replace_link(char way[PATH_MAX], size_t *start, size_t end, const char *link)
{
    char target[PATH_MAX];
    ssize_t size = readlink(link, target, sizeof target);
    if (size <= 0)
        return false;
    if (*target == '/')
        *start = 0;
    size_t rest = strlen(way + end) + 1;
    if (*start + (size_t)size + rest > PATH_MAX)
        return false;
    memmove(way + *start + size, way + end, rest);
    memcpy(way + *start, target, (size_t)size);
    return true;
}

int64_t eddy_http_date_of_way(const char *top, const char *path, size_t size)
{
    char way[PATH_MAX], passed[PATH_MAX];
    snprintf(way, sizeof way, "%s%.*s", top, (int)size, path);
    struct stat above = {0}, here;
    int64_t date = 0;
    for (size_t at = 0, links = 0; links <= MOST_LINKS;) {
        if (!at && stat(*way == '/' ? "/" : ".", &above) < 0)
            break;
        at += strspn(way + at, "/");
        size_t end = at + strcspn(way + at, "/");
        snprintf(passed, sizeof passed, "%.*s", (int)end, way);
        if (end == at || lstat(passed, &here) < 0)
            break;
        /* Putting it there changed both it and the folder above. Other changes touch only one. */
        int64_t own = STAT_TIME(&here, c).tv_sec, parents = STAT_TIME(&above, c).tv_sec;
        int64_t placed = own < parents ? own : parents;
        /* "." leads nowhere, and would make every change to its folder count. */
        if (placed > date && (here.st_ino != above.st_ino || here.st_dev != above.st_dev))
            date = placed;
        if (!S_ISLNK(here.st_mode)) {
            above = here;
            at = end;
        } else if (replace_link(way, &at, end, passed)) {
            links++;
        } else {
            break;
        }
    }
    return date;
}
