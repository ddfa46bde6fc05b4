/*
 * Copies a file. If anything fails, or a signal interrupts it, both files are left as they were.
 *
 *     copy_file FROM TO
 */
#include <eddy/eddy.h>
#include <eddy/file.h>

#include <signal.h>
#include <stdio.h>

struct copy {
    eddy_file_op op;
    bool succeeded;
};

static void on_copied(eddy_loop *loop, const eddy_file_result *result, void *arg)
{
    struct copy *copy = arg;
    copy->succeeded = !result->error;
    if (result->error)
        fprintf(stderr, "copy_file: %s\n", result->message);
    eddy_stop(loop);
}

static void on_signal(eddy_loop *loop, int signo, void *arg)
{
    (void)signo;
    const struct copy *copy = arg;
    eddy_cancel_file_op(loop, copy->op);
}

static bool cancel_on(eddy_loop *loop, int signo, struct copy *copy)
{
    /* One that we were told to ignore, as by nohup, stays ignored. */
    struct sigaction action;
    return (sigaction(signo, NULL, &action) == 0 && action.sa_handler == SIG_IGN) ||
           eddy_add_signal(loop, signo, on_signal, copy) == 0;
}

int main(int argc, char *argv[])
{
    if (argc != 3) {
        fputs("usage: copy_file FROM TO\n", stderr);
        return 1;
    }

    struct copy copy = {0};
    eddy_loop *loop = eddy_loop_new(NULL);
    if (cancel_on(loop, SIGINT, &copy) && cancel_on(loop, SIGTERM, &copy) &&
        cancel_on(loop, SIGHUP, &copy) && cancel_on(loop, SIGQUIT, &copy))
        copy.op = eddy_path_copy(loop, argv[1], argv[2], 0, on_copied, &copy);
    if (!copy.op || eddy_run(loop) < 0)
        fprintf(stderr, "copy_file: %s\n", eddy_last_error());
    eddy_loop_free(loop);
    return copy.succeeded ? 0 : 1;
}
