/* A chat room: each line that one client sends goes to all the others. */
#include <eddy/eddy.h>

#include <stdio.h>
#include <stdlib.h>

enum {
    LONGEST_LINE = 4096
};

static eddy_server *room;

struct member {
    eddy_stream *stream;
    unsigned long number;
};

/* The line that is being passed on. */
static char text[LONGEST_LINE];
static int length;

static void tell(eddy_stream *stream, void *arg)
{
    const struct member *from = arg;
    if (stream == from->stream)
        return;
    /* Waiting for a member who doesn't read would stop the room, so that member has to go. */
    if (eddy_stream_printf(stream, "%lu: %.*s\n", from->number, length, text) == EDDY_STREAM_FULL)
        eddy_stream_set_write_timeout(stream, EDDY_SEC(5));
}

static void on_line(eddy_stream *stream, const char *line, size_t size, void *member)
{
    (void)stream;
    length = 0;
    /* Control characters would reach the other members' terminals. */
    for (size_t i = 0; i < size; i++)
        if ((unsigned char)line[i] >= ' ')
            text[length++] = line[i];
    if (length)
        eddy_server_each_connection(room, tell, member);
}

static void on_close(eddy_stream *stream, void *member)
{
    (void)stream;
    free(member);
}

static void on_connection(eddy_stream *stream, void *arg)
{
    (void)arg;
    static const eddy_stream_handlers chat = {
        .size = sizeof chat, .data = on_line, .close = on_close};
    static unsigned long members;
    struct member *member = malloc(sizeof *member);
    if (!member) {
        eddy_stream_close(stream);
        return;
    }
    *member = (struct member){.stream = stream, .number = ++members};
    eddy_stream_set_handlers(stream, &chat, member);
    eddy_stream_read_lines(stream, LONGEST_LINE, EDDY_LINES_LAST_UNENDED);
    eddy_stream_printf(stream, "You are number %lu.\n", member->number);
}

int main(int argc, char **argv)
{
    if (argc != 2) {
        fputs("usage: chat_server PORT\n", stderr);
        return 2;
    }
    eddy_loop *loop = eddy_default_loop();
    room = eddy_listen(loop, argv[1], NULL);
    if (room && eddy_server_on_connection(room, on_connection, NULL) == 0) {
        fprintf(stderr, "listening on %s\n", eddy_server_address(room));
        if (eddy_run(loop) == 0)
            return 0;
    }
    fprintf(stderr, "chat_server: %s\n", eddy_last_error());
    return 1;
}
