/*
 * libwebsockets in its fastest form: it writes at once from the receiving callback, with no queue
 * and no wait for the socket to be writable. Usage: ws-libwebsockets echo|broadcast
 */
#include <libwebsockets.h>

#include <stdbool.h>
#include <stdio.h>
#include <string.h>

enum {
    MOST_FDS = 16384,
    LONGEST = 65536,
};

static struct lws *members[MOST_FDS];
static int highest;
static bool broadcasts;

static void relay(struct lws *from, unsigned char *data, size_t size)
{
    /* The library leaves room for a header before what it has received. */
    enum lws_write_protocol type = (enum lws_write_protocol)lws_write_ws_flags(
        LWS_WRITE_TEXT, lws_is_first_fragment(from), lws_is_final_fragment(from));
    if (!broadcasts)
        lws_write(from, data, size, type);
    for (int fd = 0; broadcasts && fd <= highest; fd++)
        if (members[fd])
            lws_write(members[fd], data, size, type);
}

static int on_event(struct lws *socket, enum lws_callback_reasons reason, void *user, void *in,
                    size_t size)
{
    if (reason == LWS_CALLBACK_RECEIVE) {
        relay(socket, in, size);
    } else if (broadcasts && reason == LWS_CALLBACK_ESTABLISHED) {
        int fd = *(int *)user = lws_get_socket_fd(socket);
        if (fd >= MOST_FDS)
            return -1;
        members[fd] = socket;
        highest = fd > highest ? fd : highest;
    } else if (broadcasts && reason == LWS_CALLBACK_CLOSED) {
        members[*(int *)user % MOST_FDS] = NULL;
    }
    return 0;
}

int main(int argc, char **argv)
{
    broadcasts = argc > 1 && strcmp(argv[1], "broadcast") == 0;
    /* Each connection has a buffer of this size, so the idle row gets a small one. */
    size_t buffer_size = argc > 1 && strcmp(argv[1], "idle") == 0 ? 128 : LONGEST;
    struct lws_protocols protocols[2] = {
        {"relay", on_event, .per_session_data_size = sizeof(int), .rx_buffer_size = buffer_size},
    };
    struct lws_context_creation_info settings = {
        .iface = "127.0.0.1",
        .protocols = protocols,
        .options = LWS_SERVER_OPTION_VALIDATE_UTF8 | LWS_SERVER_OPTION_DISABLE_IPV6,
        .pt_serv_buf_size = LONGEST,
    };
    lws_set_log_level(0, NULL);
    struct lws_context *context = lws_create_context(&settings);
    if (!context)
        return 1;
    fprintf(stderr, "Listening on 127.0.0.1:%d\n",
            lws_get_vhost_listen_port(lws_get_vhost_by_name(context, "default")));
    while (lws_service(context, 0) >= 0)
        continue;
    return 1;
}
