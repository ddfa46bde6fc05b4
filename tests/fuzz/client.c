/*
 * Calls against a scripted server: a line of choices, and then the replies, with a form feed after
 * each. A call must report what measure() finds, send well-framed requests, keep its credentials
 * from other origins and be done exactly once.
 */
#include "wire.h"

#include <eddy/error.h>
#include <eddy/http.h>
#include <eddy/tls.h>

#include <dlfcn.h>
#include <sys/socket.h>
#include <unistd.h>

enum {
    CALLS = 3,
    MOST_PEERS = 32,
};

struct peer {
    struct wire wire;
    /* How much of what was heard has been judged and answered. */
    size_t answered;
    const char *reply, *unsent, *reply_end;
    enum message_kind reply_kind;
    bool is_in_step;
};

struct call {
    eddy_http_call *handle;
    size_t size;
    uint32_t sum;
    int responses, dones;
};

static struct scene {
    eddy_http_client *client;
    struct call calls[CALLS];
    struct peer peers[MOST_PEERS];
    size_t peer_count;
    const char *script, *script_end;
} scene;

/* Whatever a redirect names, the client reaches only this process's socket. */
eddy_stream *eddy_connect(eddy_loop *loop, const char *address, const eddy_connect_options *options,
                          const eddy_stream_handlers *handlers, void *arg)
{
    eddy_stream *(*real)(eddy_loop *, const char *, const eddy_connect_options *,
                         const eddy_stream_handlers *, void *);
    *(void **)&real = dlsym(RTLD_NEXT, "eddy_connect");
    REQUIRE(real && strncmp(address, "tcp://", 6) == 0);
    return real(loop, own_address(), options, handlers, arg);
}

/* A redirect to https:// goes nowhere. */
eddy_tls_context *eddy_tls_default_context(void)
{
    return NULL;
}

eddy_stream *eddy_tls_connect(eddy_loop *loop, const char *address, eddy_tls_context *context,
                              const eddy_tls_connect_options *options,
                              const eddy_stream_handlers *handlers, void *arg)
{
    eddy_fail(ECONNREFUSED, "there is no TLS here");
    return NULL;
}

static void act(struct call *call)
{
    static const char piece[300000];
    unsigned choice = choose(32);
    if (choice < 8)
        eddy_http_call_resume(call->handle);
    else if (choice < 11)
        eddy_http_call_write(call->handle, piece, 3);
    else if (choice < 14)
        eddy_http_call_end(call->handle);
    else if (choice == 14)
        eddy_http_call_pause(call->handle);
    else if (choice == 29 && !call->responses && scene.peer_count < 2 && !choose(8))
        eddy_http_call_write(call->handle, piece, sizeof piece);
    else if (choice == 30)
        eddy_http_call_cancel(call->handle);
    if (choice == 31) {
        eddy_http_client_close(scene.client);
        scene.client = NULL;
    }
}

static void on_response(eddy_http_call *handle, void *arg)
{
    struct call *call = arg;
    REQUIRE(!call->responses++ && !call->dones && eddy_http_call_status(handle) >= 101);
    const char *name, *value;
    for (size_t i = 0; eddy_http_call_header_at(handle, i, &name, &value); i++)
        REQUIRE(*name && !strpbrk(name, " \t\r\n:") && !strpbrk(value, "\r\n"));
    act(call);
}

static void on_data(eddy_http_call *handle, const char *data, size_t size, void *arg)
{
    struct call *call = arg;
    REQUIRE(size && call->responses && !call->dones);
    call->size += size;
    call->sum = add_to_sum(call->sum, data, size);
    act(call);
}

static void on_drain(eddy_http_call *handle, void *arg)
{
    REQUIRE(!((struct call *)arg)->dones);
    act(arg);
}

static bool has_sent(const struct peer *peer, const struct call *call, int status)
{
    struct message reply = {.end = peer->reply};
    do
        reply = measure(reply.end, peer->unsent, peer->reply_kind);
    while (reply.status / 100 == 1 && reply.status != 101);
    return reply.verdict == IS_WHOLE && reply.status == status && reply.body_size == call->size &&
           reply.body_sum == call->sum;
}

static void on_done(eddy_http_call *handle, int error, const char *message, void *arg)
{
    struct call *call = arg;
    REQUIRE(!call->dones++ && error <= 0 && !error == !*message && (error || call->responses));
    size_t size;
    const char *body = eddy_http_call_body(handle, &size);
    REQUIRE(!body[size]);
    call->size += size;
    call->sum = add_to_sum(call->sum, body, size);
    bool is_explained = error != 0;
    for (const struct peer *peer = scene.peers; peer < scene.peers + scene.peer_count; peer++)
        is_explained |= !peer->is_in_step ||
                        (peer->reply && has_sent(peer, call, eddy_http_call_status(handle)));
    REQUIRE(is_explained);
    act(call);
    call->handle = NULL;
}

static void start(struct call *call)
{
    static const char *const methods[] = {"GET", "HEAD", "POST", "PUT", "BREW"};
    eddy_http_call_options options = {.size = sizeof options, .body = "abc"};
    options.method = methods[choose(sizeof methods / sizeof *methods)];
    options.headers = EDDY_HTTP_HEADERS("Cookie", "secret");
    options.body_size = choose(2) * 3;
    options.streams_body = choose(4) == 3;
    eddy_http_call_handlers handlers = {.size = sizeof handlers,
                                        .response = on_response,
                                        .data = choose(2) ? on_data : NULL,
                                        .drain = on_drain,
                                        .done = on_done};
    call->handle =
        eddy_http_call_start(scene.client, "user:word@home.test/a/b", &options, &handlers, call);
    REQUIRE(call->handle);
}

/* Takes the script's next reply once a request's head has come. */
static void judge_request(struct peer *peer)
{
    const char *heard = peer->wire.text, *end = heard + peer->wire.size;
    struct message request = measure(heard + peer->answered, end, A_REQUEST);
    REQUIRE(request.verdict != IS_BROKEN);
    if (peer->reply && request.verdict == IS_WHOLE && request.end != end) {
        /* What is left of the last reply would be taken for the start of the next. */
        peer->is_in_step &= peer->unsent == peer->reply_end;
        peer->answered = (size_t)(request.end - heard);
        peer->reply = NULL;
        request = measure(request.end, end, A_REQUEST);
    }
    if (peer->reply || !request.head_size)
        return;
    REQUIRE(head_has(&request, "\r\nHost: home.test\r\n") ||
            !(head_has(&request, "\r\nCookie:") || head_has(&request, "\r\nAuthorization:")));
    peer->reply_kind = strncmp(request.head, "HEAD ", 5) == 0 ? A_RESPONSE_TO_HEAD : A_RESPONSE;
    peer->reply = peer->unsent = scene.script;
    while (scene.script < scene.script_end && *scene.script != '\f')
        scene.script++;
    peer->reply_end = scene.script;
    scene.script += scene.script < scene.script_end;
}

static void serve(struct peer *peer)
{
    if (peer->wire.has_ended)
        return;
    if (listen_to(&peer->wire))
        judge_request(peer);
    if (!peer->reply)
        return;
    size_t left = (size_t)(peer->reply_end - peer->unsent);
    if (left) {
        send_part(&peer->wire, &peer->unsent, &left);
    } else if (choose(4) == 3) {
        shutdown(peer->wire.fd, choose(2) ? SHUT_WR : SHUT_RDWR);
        peer->wire.has_ended = true;
    }
}

static void accept_peers(int listener)
{
    for (int fd; (fd = accept(listener, NULL, NULL)) >= 0;) {
        if (scene.peer_count < MOST_PEERS)
            scene.peers[scene.peer_count++] = (struct peer){.wire.fd = fd, .is_in_step = true};
        else
            close(fd);
    }
}

static void play(eddy_loop *loop, int listener)
{
    for (int round = 0; round < 100 && !scene.calls[CALLS - 1].dones; round++) {
        for (struct call *call = scene.calls; call < scene.calls + CALLS; call++) {
            if (call->handle)
                act(call);
            else if (!call->dones && scene.client &&
                     (call == scene.calls || call[-1].dones || (call[-1].handle && choose(4) == 3)))
                start(call);
        }
        settle(loop);
        accept_peers(listener);
        for (size_t i = 0; i < scene.peer_count; i++)
            serve(&scene.peers[i]);
        settle(loop);
        if (choose(64) == 63 || round % 32 == 31)
            REQUIRE(eddy_advance_clock(loop, EDDY_SEC(61)) == 0);
    }
}

/* With nothing left for the program to do, every call must end, by a timeout if need be. */
static void wind_down(eddy_loop *loop)
{
    const char *none = "\n";
    take_choices(&none, &(size_t){1});
    for (struct call *call = scene.calls; call < scene.calls + CALLS; call++) {
        eddy_http_call_resume(call->handle);
        eddy_http_call_end(call->handle);
    }
    REQUIRE(eddy_run(loop) == 0);
    for (struct call *call = scene.calls; call < scene.calls + CALLS; call++)
        REQUIRE(!call->handle);
}

void try_input(const char *text, size_t size)
{
    static int listener = -1;
    if (listener < 0)
        listener = listen_at_own_address();
    take_choices(&text, &size);
    scene = (struct scene){.script = text, .script_end = text + size};
    eddy_http_client_options options = {.size = sizeof options, .max_redirects = 3};
    options.max_connections = 1 + choose(2);
    options.max_idle_connections = 1 + choose(2);
    if (choose(4) == 3) {
        options.max_header_bytes = 80;
        options.max_headers = options.max_body = 3;
    }
    eddy_loop *loop = new_loop();
    scene.client = eddy_http_client_new(loop, &options);
    REQUIRE(scene.client);
    play(loop, listener);
    wind_down(loop);
    REQUIRE(eddy_loop_free(loop) == 0);
    accept_peers(listener);
    for (size_t i = 0; i < scene.peer_count; i++)
        close_wire(&scene.peers[i].wire);
}
