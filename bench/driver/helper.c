#include "helper.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    MAX_ARGUMENTS = 5
};

static char folder[PATH_MAX];

static bool is_program(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && S_ISREG(status.st_mode) && access(path, X_OK) == 0;
}

/* Resolves the program's name as the shell did. */
static bool find_self(const char *name, char self[PATH_MAX])
{
    if (strchr(name, '/'))
        return realpath(name, self) != NULL;
    for (const char *entry = getenv("PATH"); entry;) {
        int length = (int)strcspn(entry, ":");
        char path[PATH_MAX];
        (void)snprintf(path, sizeof path, "%.*s%s%s", length, entry, length ? "/" : "", name);
        if (is_program(path))
            return realpath(path, self) != NULL;
        entry = entry[length] ? entry + length + 1 : NULL;
    }
    return false;
}

static bool find_helper(const char *library, char path[PATH_MAX])
{
    int length = strchr(library, '/')
                     ? snprintf(path, PATH_MAX, "%s", library)
                     : snprintf(path, PATH_MAX, "%s/eddy-bench-%s", folder, library);
    return length < PATH_MAX && is_program(path);
}

void helpers_locate(const char *argv0)
{
    char path[PATH_MAX];
    if (!find_self(argv0, folder))
        give_up("can't tell where '%s' is, and so where its helper programs are", argv0);
    char *name = strrchr(folder, '/');
    *name = '\0';
    if (find_helper("eddy", path))
        return;
    (void)snprintf(name, sizeof folder - strlen(folder), "/%s", HELPERS_FROM_BINDIR);
    if (!find_helper("eddy", path))
        give_up("the helper program %s is missing", path);
}

/* The first reason stands. */
PRINTF_LIKE(2) static void mark_failed(struct helper *helper, const char *format, ...)
{
    if (helper->state != HELPER_WORKING)
        return;
    helper->state = HELPER_FAILED;
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(helper->text, sizeof helper->text, format, arguments);
    va_end(arguments);
}

static _Noreturn void become_helper(int channel, const char *path, const char *const *arguments)
{
    char *argv[MAX_ARGUMENTS + 2] = {strdup(path)};
    for (size_t i = 0; i < MAX_ARGUMENTS && arguments[i]; i++)
        argv[i + 1] = strdup(arguments[i]);
    if (dup2(channel, STDIN_FILENO) >= 0 && dup2(channel, STDOUT_FILENO) >= 0) {
        if (channel > STDOUT_FILENO)
            close(channel);
        execv(path, argv);
    }
    (void)dprintf(STDOUT_FILENO, "error can't run %s: %s\n", path, strerror(errno));
    _exit(EXIT_FAILURE);
}

void helper_start(struct helper *helper, const char *library, const char *const *arguments)
{
    *helper = (struct helper){.state = HELPER_WORKING};
    char path[PATH_MAX];
    if (!find_helper(library, path)) {
        mark_failed(helper, "%s wasn't there when eddy-bench was built", library);
        return;
    }
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM, 0, ends) < 0 || fcntl(ends[0], F_SETFD, FD_CLOEXEC) < 0)
        give_up("can't make a socket for a helper program: %s", strerror(errno));
    helper->channel = fdopen(ends[0], "r");
    helper->pid = helper->channel ? fork() : -1;
    if (helper->pid < 0)
        give_up("can't start a helper program: %s", strerror(errno));
    if (helper->pid == 0)
        become_helper(ends[1], path, arguments);
    close(ends[1]);
}

/* If the helper has gone, the next reply tells why. */
void helper_request_run(struct helper *helper)
{
    if (helper->state == HELPER_WORKING)
        (void)send(fileno(helper->channel), "\n", 1, MSG_NOSIGNAL);
}

void helper_request_end(struct helper *helper)
{
    if (helper->state == HELPER_WORKING)
        (void)shutdown(fileno(helper->channel), SHUT_WR);
}

bool helper_expect(struct helper *helper, const char *word)
{
    if (helper->state != HELPER_WORKING)
        return false;
    char line[MESSAGE_SIZE];
    if (!fgets(line, sizeof line, helper->channel)) {
        helper_wait(helper);
        mark_failed(helper, "its helper program ended without an answer");
        return false;
    }
    line[strcspn(line, "\n")] = '\0';
    char *rest = line + strcspn(line, " ");
    if (*rest)
        *rest++ = '\0';
    (void)snprintf(helper->text, sizeof helper->text, "%s", rest);

    if (strcmp(line, "skip") == 0)
        helper->state = HELPER_SKIPPED;
    else if (strcmp(line, "error") == 0)
        helper->state = HELPER_FAILED;
    else if (strcmp(line, word) != 0)
        mark_failed(helper, "its helper program answered '%s', not '%s'", line, word);
    return helper->state == HELPER_WORKING;
}

void helper_wait(struct helper *helper)
{
    if (!helper->channel)
        return;
    (void)fclose(helper->channel);
    helper->channel = NULL;

    int status = 0;
    while (waitpid(helper->pid, &status, 0) < 0 && errno == EINTR) {
    }
    if (WIFSIGNALED(status) && WTERMSIG(status) == SIGALRM)
        mark_failed(helper, "it hung, or one run took more than a minute");
    else if (WIFSIGNALED(status))
        mark_failed(helper, "its helper program died: %s", strsignal(WTERMSIG(status)));
    else if (WEXITSTATUS(status) != 0)
        mark_failed(helper, "its helper program exited with status %d", WEXITSTATUS(status));
}
