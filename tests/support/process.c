#include "test.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>

unsigned timeout_seconds(void)
{
    const char *text = getenv("EDDY_TEST_SECONDS");
    if (text)
        return (unsigned)strtoul(text, NULL, 10);
    return UNDER_VALGRIND ? 300 : 30;
}

pid_t fork_child(void)
{
    pid_t pid = fork();
    CHECK(pid >= 0);
    if (pid == 0)
        alarm(2 * timeout_seconds());
    return pid;
}

int wait_for_child(pid_t pid)
{
    int status = 0;
    while (waitpid(pid, &status, 0) < 0)
        CHECK_EQ(errno, EINTR);
    return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

struct program start_program(const char *const argv[])
{
    struct pipe_ends output = open_pipe();
    CHECK_OK(fcntl(output.reader, F_SETFL, 0));
    CHECK_OK(fcntl(output.writer, F_SETFL, 0));
    pid_t pid = fork_child();
    if (pid == 0) {
        CHECK_EQ(dup2(output.writer, STDOUT_FILENO), STDOUT_FILENO);
        CHECK_EQ(dup2(output.writer, STDERR_FILENO), STDERR_FILENO);
        execvp(argv[0], (char *const *)(uintptr_t)argv);
        FAIL("can't run %s", argv[0]);
    }
    CHECK_OK(close(output.writer));
    return (struct program){pid, output.reader};
}

struct program_result finish_program(struct program program)
{
    const char *output = read_text(program.output);
    drain_fd(program.output);
    CHECK_OK(close(program.output));
    return (struct program_result){wait_for_child(program.pid), output};
}

struct program_result run_program(const char *const argv[])
{
    return finish_program(start_program(argv));
}

const char *output_of(const char *const argv[])
{
    struct program_result result = run_program(argv);
    if (result.status != 0)
        FAIL("%s ended with status %d:\n%s", argv[0], result.status, result.output);
    return result.output;
}

static const char *path_in(const char *folder, const char *name)
{
    char path[PATH_MAX];
    CHECK_LE(snprintf(path, sizeof path, "%s/%s", folder, name), sizeof path - 1);
    return label(path);
}

const char *build_path(const char *name)
{
    return path_in(BUILD_ROOT, name);
}

const char *source_path(const char *name)
{
    return path_in(SOURCE_ROOT, name);
}
