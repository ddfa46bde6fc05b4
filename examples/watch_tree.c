/* Prints a line for each change under a folder, which needn't exist yet. */
#include <eddy/watch.h>

#include <stdio.h>
#include <stdlib.h>

static void on_ready(eddy_watch *watch, void *folder)
{
    fprintf(stderr, "%s %s\n", eddy_watch_is_polling(watch) ? "polling" : "watching",
            (const char *)folder);
}

static void on_change(eddy_watch *watch, const eddy_change *change, void *folder)
{
    (void)watch, (void)folder;
    static const char *const words[] = {
        [EDDY_CHANGE_CREATED] = "created",
        [EDDY_CHANGE_MODIFIED] = "modified",
        [EDDY_CHANGE_REMOVED] = "removed",
        [EDDY_CHANGE_LOOK_AGAIN] = "look again",
    };
    printf("%s ", words[change->kind]);
    /* A name may hold a line end, or codes for the terminal. */
    for (const unsigned char *at = (const unsigned char *)change->path; *at; at++) {
        bool is_utf8_control = at[0] == 0xc2 && at[1] >= 0x80 && at[1] < 0xa0;
        putchar(is_utf8_control || *at < ' ' || *at == 0x7f ? '?' : *at);
        at += is_utf8_control;
    }
    if (putchar('\n') == EOF || fflush(stdout) == EOF) {
        perror("watch_tree");
        exit(1);
    }
}

static void on_error(eddy_watch *watch, int error, const char *message, void *folder)
{
    (void)watch, (void)error, (void)folder;
    fprintf(stderr, "watch_tree: %s\n", message);
}

int main(int argc, char **argv)
{
    if (argc != 2) {
        fputs("usage: watch_tree FOLDER\n", stderr);
        return 2;
    }
    eddy_watch_options options = {.size = sizeof options, .recursive = true};
    eddy_watch_handlers handlers = {
        .size = sizeof handlers, .ready = on_ready, .change = on_change, .error = on_error};
    eddy_loop *loop = eddy_default_loop();
    if (eddy_watch_path(loop, argv[1], &options, &handlers, argv[1]) && eddy_run(loop) == 0)
        return 0;
    fprintf(stderr, "watch_tree: %s\n", eddy_last_error());
    return 1;
}
