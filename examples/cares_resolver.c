/*
 * Has c-ares answer a loop's look-ups, with no threads, and prints the addresses of each name.
 * eddy_connect() and the HTTP client on that loop would use it too.
 */
#include <eddy/eddy.h>
#include <eddy/resolver.h>

#include <ares.h>

#include <errno.h>
#include <stdio.h>
#include <string.h>

struct cares {
    eddy_loop *loop;
    ares_channel channel;
    eddy_timer timer;
};

static void on_timeout(eddy_loop *loop, eddy_timer timer, void *arg);

/*
 * The timer and the sockets are unreferenced. A look-up keeps the loop alive by itself, and c-ares
 * can't cancel one query, so an abandoned one would otherwise hold the program up.
 */
static void set_timer(struct cares *cares)
{
    struct timeval left;
    eddy_cancel_timer(cares->loop, cares->timer);
    if (!ares_timeout(cares->channel, NULL, &left))
        return;
    cares->timer = eddy_add_timer(cares->loop, EDDY_SEC(left.tv_sec) + EDDY_US(left.tv_usec),
                                  on_timeout, cares);
    eddy_reference_timer(cares->loop, cares->timer, false);
}

static bool process(struct cares *cares, int readable, int writable)
{
    ares_process_fd(cares->channel, readable, writable);
    set_timer(cares);
    return true;
}

static void on_timeout(eddy_loop *loop, eddy_timer timer, void *arg)
{
    (void)loop;
    (void)timer;
    process(arg, ARES_SOCKET_BAD, ARES_SOCKET_BAD);
}

static bool on_readable(eddy_loop *loop, int fd, void *arg)
{
    (void)loop;
    return process(arg, fd, ARES_SOCKET_BAD);
}

static bool on_writable(eddy_loop *loop, int fd, void *arg)
{
    (void)loop;
    return process(arg, ARES_SOCKET_BAD, fd);
}

/* If a listener can't be added, the query times out. */
static void watch_socket(void *arg, ares_socket_t fd, int reads, int writes)
{
    struct cares *cares = arg;
    eddy_remove_fd(cares->loop, fd);
    if (reads)
        eddy_add_reader(cares->loop, fd, on_readable, cares);
    if (writes)
        eddy_add_writer(cares->loop, fd, on_writable, cares);
    eddy_reference_fd(cares->loop, fd, false);
}

static void on_answer(void *arg, int status, int timeouts, struct ares_addrinfo *answer)
{
    (void)timeouts;
    eddy_query *query = arg;
    if (status != ARES_SUCCESS) {
        bool denied = status == ARES_ENOTFOUND || status == ARES_ENODATA;
        eddy_query_end(query, denied ? -ENOENT : -EAGAIN, ares_strerror(status));
        return;
    }
    for (const struct ares_addrinfo_node *node = answer->nodes; node; node = node->ai_next)
        eddy_query_add_address(query, node->ai_addr, node->ai_addrlen);
    ares_freeaddrinfo(answer);
    eddy_query_end(query, 0, NULL);
}

static void find_addresses(eddy_query *query, const char *name, int family, void *arg)
{
    struct cares *cares = arg;
    /* c-ares would send such a name to the server, and RFC 6761 says that it means this machine. */
    const char *last = strrchr(name, '.');
    if (last && strcmp(last, ".localhost") == 0)
        name = "localhost";
    struct ares_addrinfo_hints hints = {.ai_family = family, .ai_flags = ARES_AI_NOSORT};
    ares_getaddrinfo(cares->channel, name, NULL, &hints, on_answer, query);
    set_timer(cares);
}

static void release(void *arg)
{
    struct cares *cares = arg;
    ares_destroy(cares->channel);
    eddy_cancel_timer(cares->loop, cares->timer);
}

/* `servers` is a list such as "127.0.0.1:5353,[::1]:53", or NULL for the system's. */
static const char *use_cares(struct cares *cares, const char *servers)
{
    static const eddy_resolver resolver = {
        .size = sizeof resolver, .find_addresses = find_addresses, .release = release};
    /* With its own defaults, c-ares waits 75 s for a silent server. */
    struct ares_options options = {
        .sock_state_cb = watch_socket, .sock_state_cb_data = cares, .timeout = 1000, .tries = 3};
    int given = ARES_OPT_SOCK_STATE_CB | ARES_OPT_TIMEOUTMS | ARES_OPT_TRIES;
    int status = ares_init_options(&cares->channel, &options, given);
    if (status != ARES_SUCCESS)
        return ares_strerror(status);
    if (servers)
        status = ares_set_servers_ports_csv(cares->channel, servers);
    if (status == ARES_SUCCESS && eddy_set_resolver(cares->loop, &resolver, cares) == 0)
        return NULL;
    ares_destroy(cares->channel);
    return status == ARES_SUCCESS ? eddy_last_error() : ares_strerror(status);
}

static int exit_status;

static void complain(const char *message)
{
    fprintf(stderr, "cares_resolver: %s\n", message);
    exit_status = 1;
}

static void print_result(eddy_loop *loop, const eddy_lookup_result *result, void *name)
{
    (void)loop;
    if (result->error)
        complain(result->message);
    for (size_t i = 0; i < result->count; i++) {
        char text[EDDY_ADDRESS_SIZE];
        eddy_address_format_host(&result->addresses[i], text, sizeof text);
        printf("%s %s\n", (char *)name, text);
    }
}

int main(int argc, char **argv)
{
    int first = argc > 1 && strcmp(argv[1], "--server") == 0 ? 3 : 1;
    if (argc <= first) {
        fputs("usage: cares_resolver [--server ADDRESS:PORT] NAME...\n", stderr);
        return 2;
    }
    struct cares cares = {.loop = eddy_loop_new(NULL)};
    const char *failure = use_cares(&cares, first > 1 ? argv[2] : NULL);
    if (failure)
        complain(failure);
    for (int i = first; !failure && i < argc; i++)
        if (!eddy_lookup_addresses(cares.loop, argv[i], NULL, print_result, argv[i]))
            complain(eddy_last_error());
    if (!failure && eddy_run(cares.loop) < 0)
        complain(eddy_last_error());
    eddy_loop_free(cares.loop);
    return exit_status;
}
