#include "search.h"

#include "base/access.h"

#include <eddy/error.h>

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

typedef struct verdict {
    /* 0 for an executable file or a searchable folder, whichever was asked for. */
    int error;
    bool exists;
} verdict;

static verdict check_executable(const char *path, bool wants_folder)
{
    struct stat status;
    if (stat(path, &status) < 0)
        return (verdict){errno, false};
    if (wants_folder ? !S_ISDIR(status.st_mode) : !S_ISREG(status.st_mode))
        return (verdict){wants_folder ? ENOTDIR : EACCES, true};
    return (verdict){effective_access(path, X_OK) < 0 ? errno : 0, true};
}

static verdict check_program(const char *folder, const char *path)
{
    if (!folder || path[0] == '/')
        return check_executable(path, false);
    char joined[PATH_MAX];
    if (snprintf(joined, sizeof joined, "%s/%s", folder, path) >= PATH_MAX)
        return (verdict){ENAMETOOLONG, false};
    return check_executable(joined, false);
}

static const char *search_list(const char *const *environment)
{
    for (; environment && *environment; environment++)
        if (strncmp(*environment, "PATH=", 5) == 0)
            return *environment + 5;
    const char *own = getenv("PATH");
    return own ? own : "/usr/bin:/bin";
}

static int search(const char *name, const eddy_spawn_options *options, char path[PATH_MAX])
{
    const char *list = search_list(options->environment);
    bool was_denied = false;
    for (const char *entry = list;; entry++) {
        int length = (int)strcspn(entry, ":");
        /* An empty entry is the working folder. */
        if (snprintf(path, PATH_MAX, "%.*s%s/%s", length, entry, length ? "" : ".", name) <
            PATH_MAX) {
            verdict found = check_program(options->folder, path);
            if (!found.error)
                return 0;
            was_denied |= found.exists;
        }
        entry += length;
        if (!*entry)
            break;
    }
    if (was_denied)
        return eddy_fail_system(EACCES, "can't run \"%s\"", name);
    return eddy_fail(ENOENT, "can't run \"%s\": no such program in PATH (%s)", name, list);
}

int eddy_find_program(const char *name, const eddy_spawn_options *options, char path[PATH_MAX])
{
    int error = options->folder ? check_executable(options->folder, true).error : 0;
    if (error)
        return eddy_fail_system(error, "can't run \"%s\" in the folder \"%s\"", name,
                                options->folder);
    if (!strchr(name, '/'))
        return search(name, options, path);
    error = snprintf(path, PATH_MAX, "%s", name) < PATH_MAX
                ? check_program(options->folder, path).error
                : ENAMETOOLONG;
    return error ? eddy_fail_system(error, "can't run \"%s\"", name) : 0;
}
