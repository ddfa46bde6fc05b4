/* A datagram socket's life: opening, its events, when it receives and sends, and closing. */
#include "dial.h"
#include "ends.h"
#include "inbox.h"
#include "sender.h"
#include "settings.h"

#include "base/list.h"

#include <eddy/embed.h>
#include <eddy/layer.h>

#include <errno.h>
#include <stdio.h>

#define DEFAULT_SEND_TIMEOUT EDDY_SEC(30)

enum {
    DEFAULT_HIGH_WATER = 1024 * 1024,
    DEFAULT_CAP = 16 * 1024 * 1024,
    /* A tick's input beyond this has touched pages that are worth giving back. */
    LARGE_INPUT = 16 * 1024,
    MESSAGE_SIZE = 512,
};

struct sockets {
    eddy_loop *loop;
    list_link all, unflushed, due, closed;
    struct receiver *receiver;
    /* What is being delivered from the receiver. */
    struct inbox inbox;
    bool had_large_input, needs_trim;
};

enum state {
    OPEN,
    FINISHING,
    CLOSED,
};

struct eddy_udp {
    struct sockets *sockets;
    enum state state;
    bool paused, referenced, has_reader;
    /* Events that it owes. */
    bool owes_connect, owes_drain;
    /* It has sent since the last trim. */
    bool used;
    eddy_udp_handlers handlers;
    void *arg;
    struct sender sender;
    size_t high_water, cap;
    /* What was left of a batch when a handler paused the socket. */
    struct inbox *held;
    struct dial *dial;
    /* `due` is on the list of the same name, or on `closed`. */
    list_link all, unflushed, due;
    struct ends ends;
};

static const eddy_layer layer;

static eddy_loop *loop_of(const eddy_udp *udp)
{
    return udp->sockets->loop;
}

/* Events */

static bool begin(const eddy_udp *udp, const char *kind, eddy_any_fn fn)
{
    return eddy_handler_begin(loop_of(udp), kind, udp->ends.socket.fd < 0 ? NULL : "fd",
                              (uint64_t)udp->ends.socket.fd, fn);
}

static void raise_event(eddy_udp *udp, const char *kind, void (*fn)(eddy_udp *udp, void *arg))
{
    if (!fn)
        return;
    bool timed = begin(udp, kind, (eddy_any_fn)fn);
    fn(udp, udp->arg);
    if (timed)
        eddy_handler_end(loop_of(udp));
}

/* Passes on the calling thread's last failure. */
static void raise_error(eddy_udp *udp, int error, const eddy_address *peer)
{
    if (!udp->handlers.error)
        return;
    char message[MESSAGE_SIZE];
    snprintf(message, sizeof message, "%s", eddy_last_error());
    bool timed = begin(udp, "UDP error", (eddy_any_fn)udp->handlers.error);
    udp->handlers.error(udp, error, message, peer->length ? peer : NULL, udp->arg);
    if (timed)
        eddy_handler_end(loop_of(udp));
}

static const char *name_of(const eddy_udp *udp, const eddy_address *peer,
                           char text[EDDY_ADDRESS_SIZE])
{
    if (!peer->length)
        return udp->dial ? eddy_dial_target(udp->dial) : "a peer";
    eddy_address_format(peer, text, EDDY_ADDRESS_SIZE);
    return text;
}

static void raise_refusal(eddy_udp *udp, int error)
{
    char text[EDDY_ADDRESS_SIZE];
    if (error == -ESHUTDOWN)
        eddy_fail(ESHUTDOWN, "can't receive on %s: it has been shut down", udp->ends.socket.text);
    else if (udp->ends.peer.length)
        eddy_fail_system(-error, "can't reach %s", name_of(udp, &udp->ends.peer, text));
    else
        eddy_fail_system(-error, "can't receive on %s", udp->ends.socket.text);
    raise_error(udp, error, &udp->ends.peer);
}

static void raise_failure(eddy_udp *udp)
{
    struct failure failure = eddy_outbox_take_failure(&udp->sender.outbox);
    eddy_address_unmap(&failure.peer);
    const eddy_address *peer = failure.peer.length ? &failure.peer : &udp->ends.peer;
    char text[EDDY_ADDRESS_SIZE], lost[MESSAGE_SIZE];
    snprintf(lost, sizeof lost, "can't send %zu datagram%s to %s", failure.count,
             failure.count == 1 ? "" : "s", name_of(udp, peer, text));
    if (failure.error == -ECANCELED)
        eddy_fail(ECANCELED, "%s: the socket was closed first", lost);
    else
        eddy_fail_system(-failure.error, "%s", lost);
    if (!udp->handlers.error && eddy_loop_is_closing(loop_of(udp)))
        eddy_report_loss(loop_of(udp), failure.error);
    raise_error(udp, failure.error, peer);
}

static void make_due(eddy_udp *udp)
{
    if (list_is_empty(&udp->due))
        list_append(&udp->sockets->due, &udp->due);
    eddy_request_phases(loop_of(udp), EDDY_PHASE_IO);
}

/* Receiving */

static bool is_receiving(const eddy_udp *udp)
{
    return udp->state == OPEN && !udp->paused;
}

/* Returns true if the socket may go on receiving. */
static bool deliver(eddy_udp *udp, struct inbox *inbox)
{
    eddy_loop *loop = loop_of(udp);
    for (;;) {
        if (!is_receiving(udp) || eddy_loop_is_inherited(loop))
            return false;
        if (inbox_is_empty(inbox))
            return true;
        const struct arrival *arrival = inbox_take(inbox);
        if (arrival->cut) {
            char text[EDDY_ADDRESS_SIZE];
            eddy_fail(EMSGSIZE, "a datagram from %s was dropped: it is longer than 2 MiB",
                      name_of(udp, &arrival->datagram.from, text));
            raise_error(udp, -EMSGSIZE, &arrival->datagram.from);
            continue;
        }
        bool timed = begin(udp, "UDP datagram", (eddy_any_fn)udp->handlers.datagram);
        udp->handlers.datagram(udp, &arrival->datagram, udp->arg);
        if (timed)
            eddy_handler_end(loop);
    }
}

static void deliver_held(eddy_udp *udp)
{
    deliver(udp, udp->held);
    if (!inbox_is_empty(udp->held))
        return;
    eddy_free(udp->held);
    udp->held = NULL;
}

static void hold_rest(eddy_udp *udp, const struct inbox *inbox)
{
    if (udp->state != OPEN || inbox_is_empty(inbox) || eddy_loop_is_inherited(loop_of(udp)) ||
        (udp->held = eddy_inbox_copy(inbox)))
        return;
    eddy_fail(ENOMEM, "datagrams that had come to %s were dropped: out of memory",
              udp->ends.socket.text);
    raise_error(udp, -ENOMEM, &udp->ends.peer);
}

/* Returns true if it delivered something, and the socket may go on. */
static bool receive(eddy_udp *udp, int fd, bool is_first)
{
    struct sockets *sockets = udp->sockets;
    ssize_t bytes =
        eddy_inbox_fill(&sockets->inbox, sockets->receiver, fd, &udp->ends.local, is_first);
    if (bytes < 0) {
        if (bytes == -ESHUTDOWN)
            eddy_udp_pause(udp);
        if (bytes != -EAGAIN && bytes != -EINTR)
            raise_refusal(udp, (int)bytes);
        return false;
    }
    if (bytes > LARGE_INPUT && !sockets->had_large_input) {
        sockets->had_large_input = sockets->needs_trim = true;
        eddy_request_trim(sockets->loop);
    }
    if (deliver(udp, &sockets->inbox))
        return true;
    hold_rest(udp, &sockets->inbox);
    return false;
}

/* One batch in a tick, so that a flood leaves time for everything else. */
static bool readable(eddy_loop *loop, int fd, void *arg)
{
    (void)loop;
    eddy_udp *udp = arg;
    /* Those come first, later in this phase. */
    if (udp->held || udp->owes_connect)
        return true;
    int rounds = udp->ends.local.any.sa_family == AF_UNIX ? INBOX_MESSAGES : 1;
    for (int i = 0; i < rounds && receive(udp, fd, i == 0); i++)
        continue;
    return true;
}

static int update_reader(eddy_udp *udp)
{
    int fd = udp->ends.socket.fd;
    bool wanted = is_receiving(udp) && udp->handlers.datagram && fd >= 0;
    if (wanted == udp->has_reader)
        return 0;
    int error = 0;
    if (!wanted)
        eddy_remove_reader(loop_of(udp), fd);
    else if ((error = eddy_add_reader(loop_of(udp), fd, readable, udp)))
        return error;
    udp->has_reader = wanted;
    eddy_reference_fd(loop_of(udp), fd, udp->referenced);
    return 0;
}

void eddy_udp_pause(eddy_udp *udp)
{
    if (udp) {
        udp->paused = true;
        update_reader(udp);
    }
}

int eddy_udp_resume(eddy_udp *udp)
{
    if (!udp)
        return eddy_fail_null("UDP socket");
    udp->paused = false;
    int error = update_reader(udp);
    if (error)
        udp->paused = true;
    else if (udp->held)
        make_due(udp);
    return error;
}

void eddy_udp_reference(eddy_udp *udp, bool referenced)
{
    if (!udp)
        return;
    udp->referenced = referenced;
    if (udp->has_reader)
        eddy_reference_fd(loop_of(udp), udp->ends.socket.fd, referenced);
}

/* Sending */

static void tried_to_send(struct sender *sender)
{
    eddy_udp *udp = OWNER_OF(sender, eddy_udp, sender);
    const struct outbox *outbox = &sender->outbox;
    eddy_ends_learn_port(&udp->ends);
    if (outbox->failures || outbox->refusal ||
        (!outbox->waiting && (udp->owes_drain || udp->state == FINISHING)))
        make_due(udp);
}

static void flush_later(eddy_udp *udp)
{
    if (!list_is_empty(&udp->unflushed) || udp->sender.has_writer)
        return;
    list_append(&udp->sockets->unflushed, &udp->unflushed);
    eddy_request_phases(loop_of(udp), EDDY_PHASE_FLUSH);
    if (!udp->used)
        eddy_request_trim(loop_of(udp));
    udp->used = true;
}

static void flush_all(eddy_loop *loop, void *state)
{
    (void)loop;
    struct sockets *sockets = state;
    while (!list_is_empty(&sockets->unflushed))
        eddy_sender_flush(&OWNER_OF(list_shift(&sockets->unflushed), eddy_udp, unflushed)->sender);
}

/* Taking a forked copy over later would drop what the child has queued, as being the parent's. */
static int take_over(eddy_loop *loop)
{
    return eddy_loop_is_inherited(loop) ? eddy_loop_after_fork(loop) : 0;
}

static int check_open(eddy_udp *udp)
{
    if (!udp)
        return eddy_fail_null("UDP socket");
    if (udp->state != OPEN)
        return eddy_fail(EPIPE, "the UDP socket is closing");
    return take_over(loop_of(udp));
}

static int refuse(const eddy_udp *udp, const eddy_address *to, int error, const char *reason)
{
    char text[EDDY_ADDRESS_SIZE];
    return eddy_fail(error, "can't send to %s: %s", name_of(udp, to ? to : &udp->ends.peer, text),
                     reason);
}

/* An empty queue takes any datagram, so that no cap can keep one out for ever. */
static bool has_room(const eddy_udp *udp, size_t size)
{
    return !udp->sender.outbox.cost || udp->sender.outbox.cost + size + DATAGRAM_COST <= udp->cap;
}

static int queue(eddy_udp *udp, const eddy_address *to, const struct source *source,
                 const void *data, size_t size)
{
    eddy_address address;
    int error = check_open(udp);
    if (error)
        return error;
    if (!udp->ends.peer.length && !udp->dial)
        error = eddy_ends_aim(&udp->ends, to, &address);
    else if (!to || eddy_address_compare(to, &udp->ends.peer) == 0)
        address = (eddy_address){0};
    else
        return refuse(udp, to, EISCONN, "the socket is connected to another peer");
    if (error || (size > MOST_IPV4_BYTES &&
                  (error = eddy_check_datagram_size(to ? to : &udp->ends.peer, size))))
        return error;
    if (!data && size)
        return refuse(udp, to, EINVAL, "the data is NULL");
    /* With a retry in hand, the kernel has only just said no. */
    if (!has_room(udp, size) && !udp->sender.retry)
        eddy_sender_flush(&udp->sender);
    if (!has_room(udp, size)) {
        udp->owes_drain = true;
        return refuse(udp, to, ENOBUFS, "the send queue is full");
    }
    if ((error = eddy_outbox_add(&udp->sender.outbox, &address, source, data, size)))
        return error;
    flush_later(udp);
    if (udp->sender.outbox.cost <= udp->high_water)
        return 0;
    udp->owes_drain = true;
    return EDDY_UDP_FULL;
}

int eddy_udp_send_to(eddy_udp *udp, const eddy_address *to, const void *data, size_t size)
{
    static const struct source any;
    return queue(udp, to, &any, data, size);
}

int eddy_udp_send(eddy_udp *udp, const void *data, size_t size)
{
    return eddy_udp_send_to(udp, NULL, data, size);
}

int eddy_udp_reply(eddy_udp *udp, const eddy_datagram *request, const void *data, size_t size)
{
    if (!udp)
        return eddy_fail_null("UDP socket");
    if (!request)
        return eddy_fail(EINVAL, "can't reply: the request is NULL");
    struct source source;
    eddy_ends_source(&udp->ends, request, &source);
    return queue(udp, &request->from, &source, data, size);
}

/* Closing */

static void forget_parents_datagrams(eddy_udp *udp)
{
    eddy_outbox_clear(&udp->sender.outbox);
    /* It may be being delivered, so it is only emptied. */
    if (udp->held)
        udp->held->next = udp->held->end;
}

void eddy_udp_close(eddy_udp *udp)
{
    if (!udp || udp->state == CLOSED)
        return;
    eddy_loop *loop = loop_of(udp);
    if (eddy_loop_is_inherited(loop))
        forget_parents_datagrams(udp);
    udp->state = CLOSED;
    eddy_dial_stop(udp->dial);
    update_reader(udp);
    eddy_sender_stop(&udp->sender);
    eddy_binding_close(&udp->ends.socket);
    list_remove(&udp->unflushed);
    list_remove(&udp->due);
    list_append(&udp->sockets->closed, &udp->due);
    eddy_request_phases(loop, EDDY_PHASE_CLOSE);
}

void eddy_udp_finish(eddy_udp *udp)
{
    if (!udp || udp->state != OPEN)
        return;
    udp->state = FINISHING;
    update_reader(udp);
    if (!udp->sender.outbox.waiting)
        eddy_udp_close(udp);
}

static void free_socket(eddy_udp *udp)
{
    list_remove(&udp->all);
    if (list_is_empty(&udp->sockets->all))
        eddy_request_trim(loop_of(udp));
    eddy_outbox_clear(&udp->sender.outbox);
    eddy_free(udp->held);
    eddy_dial_free(udp->dial);
    eddy_free(udp);
}

/* What the handlers make fail meanwhile waits for the next tick. */
static void raise_failures(eddy_udp *udp)
{
    struct outbox *outbox = &udp->sender.outbox;
    int refusal = outbox->refusal;
    outbox->refusal = 0;
    if (refusal)
        raise_refusal(udp, refusal);
    for (size_t left = outbox->failures; left && outbox->failures; left--) {
        if (eddy_loop_is_inherited(loop_of(udp)))
            forget_parents_datagrams(udp);
        else
            raise_failure(udp);
    }
}

static void close_phase(eddy_loop *loop, void *state)
{
    (void)loop;
    list_link closed;
    list_move(&closed, &((struct sockets *)state)->closed);
    while (!list_is_empty(&closed)) {
        /* It stays listed, so that nothing can make it due again. */
        eddy_udp *udp = OWNER_OF(closed.next, eddy_udp, due);
        raise_failures(udp);
        raise_event(udp, "UDP close", udp->handlers.close);
        list_shift(&closed);
        free_socket(udp);
    }
}

static void serve(eddy_udp *udp)
{
    if (udp->owes_connect) {
        udp->owes_connect = false;
        raise_event(udp, "UDP connect", udp->handlers.connect);
    }
    raise_failures(udp);
    if (udp->held)
        deliver_held(udp);
    if (udp->sender.outbox.waiting)
        return;
    if (udp->state == FINISHING) {
        eddy_udp_close(udp);
    } else if (udp->state == OPEN && udp->owes_drain && !udp->sender.outbox.failures) {
        udp->owes_drain = false;
        raise_event(udp, "UDP drain", udp->handlers.drain);
    }
}

static void io_phase(eddy_loop *loop, void *state)
{
    (void)loop;
    list_link due;
    list_move(&due, &((struct sockets *)state)->due);
    while (!list_is_empty(&due))
        serve(OWNER_OF(list_shift(&due), eddy_udp, due));
}

/* Opening */

static struct sockets *sockets_of(eddy_loop *loop)
{
    if (!loop) {
        eddy_fail_null("loop");
        return NULL;
    }
    if (eddy_loop_is_closing(loop)) {
        eddy_fail(ECANCELED, "can't make a UDP socket: the loop is being freed");
        return NULL;
    }
    struct sockets *sockets = take_over(loop) ? NULL : eddy_layer_state(loop, &layer);
    if (sockets && !sockets->loop) {
        sockets->loop = loop;
        list_init(&sockets->all);
        list_init(&sockets->unflushed);
        list_init(&sockets->due);
        list_init(&sockets->closed);
    }
    return sockets;
}

static int read_options(eddy_udp_options *options, const eddy_udp_options *given)
{
    int error = eddy_copy_sized(options, sizeof *options, given, "eddy_udp_options");
    if (error)
        return error;
    if (options->cap && options->cap < options->high_water)
        return eddy_fail(EINVAL, "the send queue's cap, %zu, is below its high-water mark, %zu",
                         options->cap, options->high_water);
    if (!options->cap)
        options->cap = options->high_water > DEFAULT_CAP ? options->high_water : DEFAULT_CAP;
    if (!options->high_water)
        options->high_water =
            options->cap / 2 < DEFAULT_HIGH_WATER ? options->cap / 2 : DEFAULT_HIGH_WATER;
    if (options->send_timeout <= 0)
        options->send_timeout = DEFAULT_SEND_TIMEOUT;
    return 0;
}

static eddy_udp *make(eddy_loop *loop, eddy_udp_options *options, const eddy_udp_options *given,
                      const eddy_udp_handlers *handlers, void *arg)
{
    eddy_udp_handlers copy;
    struct sockets *sockets = sockets_of(loop);
    if (!sockets || read_options(options, given) ||
        eddy_copy_sized(&copy, sizeof copy, handlers, "eddy_udp_handlers"))
        return NULL;
    /* Made now, so that receiving never fails for want of memory. */
    if (copy.datagram && !sockets->receiver && !(sockets->receiver = eddy_receiver_new()))
        return NULL;
    eddy_udp *udp = eddy_alloc(sizeof *udp);
    if (!udp)
        return NULL;
    *udp = (eddy_udp){.sockets = sockets,
                      .referenced = true,
                      .handlers = copy,
                      .arg = arg,
                      .sender = {.outbox = {.loop = loop, .timeout = options->send_timeout},
                                 .fd = -1,
                                 .tried = tried_to_send},
                      .high_water = options->high_water,
                      .cap = options->cap,
                      .ends.socket.fd = -1};
    list_append(&sockets->all, &udp->all);
    list_init(&udp->unflushed);
    list_init(&udp->due);
    return udp;
}

static eddy_udp *finish_making(eddy_udp *udp, bool failed)
{
    if (udp && !failed)
        return udp;
    if (udp)
        free_socket(udp);
    return eddy_fail_to_make("UDP socket");
}

/* Puts a socket to work that has just got its ends. */
static int start(eddy_udp *udp)
{
    const struct ends *ends = &udp->ends;
    bool ip = eddy_address_is_ip(&ends->local);
    udp->sender.outbox.largest_segment = ip && eddy_can_segment(ends->socket.fd) ? SIZE_MAX : 0;
    udp->sender.outbox.hears_refusals = ip && (ends->peer.length || ends->socket.inherited);
    udp->sender.outbox.redial = ends->dialled.length ? &ends->dialled : NULL;
    udp->sender.outbox.peers_fill_up = !ip && !ends->peer.length;
    int error = update_reader(udp);
    if (error)
        return eddy_ends_undo(&udp->ends, error);
    udp->sender.fd = ends->socket.fd;
    return 0;
}

eddy_udp *eddy_udp_bind(eddy_loop *loop, const char *address, const eddy_udp_options *options,
                        const eddy_udp_handlers *handlers, void *arg)
{
    eddy_udp_options settings;
    eddy_udp *udp = make(loop, &settings, options, handlers, arg);
    return finish_making(udp,
                         udp && (eddy_ends_bind(&udp->ends, address, &settings) || start(udp)));
}

eddy_udp *eddy_udp_open(eddy_loop *loop, int fd, const eddy_udp_options *options,
                        const eddy_udp_handlers *handlers, void *arg)
{
    eddy_udp_options settings;
    eddy_udp *udp = make(loop, &settings, options, handlers, arg);
    return finish_making(udp, udp && (eddy_ends_adopt(&udp->ends, fd, &settings) || start(udp)));
}

static int connect_to(void *arg, const eddy_address *peer, const eddy_udp_options *options)
{
    eddy_udp *udp = arg;
    int error = eddy_ends_connect(&udp->ends, peer, options);
    if (error || (error = start(udp)))
        return error;
    eddy_dial_free(udp->dial);
    udp->dial = NULL;
    udp->owes_connect = true;
    make_due(udp);
    flush_later(udp);
    return 0;
}

static void fail_to_connect(void *arg, int error)
{
    eddy_udp *udp = arg;
    /* This one error also stands for what was queued. */
    eddy_outbox_clear(&udp->sender.outbox);
    eddy_udp_close(udp);
    raise_error(udp, error, &udp->ends.peer);
}

static bool dial(eddy_udp *udp, const char *address, const eddy_udp_options *options)
{
    static const struct dial_events events = {connect_to, fail_to_connect};
    struct endpoint target;
    if (eddy_endpoint_parse_as(&target, address, SOCK_DGRAM))
        return false;
    if (target.address.length)
        return connect_to(udp, &target.address, options) == 0;
    return (udp->dial = eddy_dial_start(loop_of(udp), &target, options, &events, udp));
}

eddy_udp *eddy_udp_connect(eddy_loop *loop, const char *address, const eddy_udp_options *options,
                           const eddy_udp_handlers *handlers, void *arg)
{
    eddy_udp_options settings;
    eddy_udp *udp = make(loop, &settings, options, handlers, arg);
    return finish_making(udp, udp && !dial(udp, address, &settings));
}

const struct binding *eddy_udp_prepare_to_set(eddy_udp *udp)
{
    if (check_open(udp))
        return NULL;
    if (eddy_address_is_ip(&udp->ends.local)) {
        eddy_sender_flush(&udp->sender);
        return &udp->ends.socket;
    }
    if (udp->dial)
        eddy_fail(ENOTCONN, "the socket has yet to resolve %s", eddy_dial_target(udp->dial));
    else
        eddy_fail(EINVAL, "%s is a Unix socket, with no TTL or multicast", udp->ends.socket.text);
    return NULL;
}

size_t eddy_udp_queued(const eddy_udp *udp)
{
    return udp ? udp->sender.outbox.waiting : 0;
}

const char *eddy_udp_address(const eddy_udp *udp)
{
    return udp && udp->ends.local.length ? udp->ends.socket.text : "";
}

const eddy_address *eddy_udp_local(const eddy_udp *udp)
{
    return udp && udp->ends.local.length ? &udp->ends.local : NULL;
}

const eddy_address *eddy_udp_peer(const eddy_udp *udp)
{
    return udp && udp->ends.peer.length ? &udp->ends.peer : NULL;
}

size_t eddy_udp_receive_buffer(const eddy_udp *udp)
{
    return udp ? eddy_ends_receive_buffer(&udp->ends) : 0;
}

eddy_loop *eddy_udp_loop(const eddy_udp *udp)
{
    return udp ? loop_of(udp) : NULL;
}

void *eddy_udp_arg(const eddy_udp *udp)
{
    return udp ? udp->arg : NULL;
}

int eddy_udp_fd(const eddy_udp *udp)
{
    return udp ? eddy_binding_expose(&udp->ends.socket) : -1;
}

static void restart(eddy_loop *loop, void *state, bool forked)
{
    (void)loop;
    struct sockets *sockets = state;
    if (!forked)
        return;
    sockets->inbox.next = sockets->inbox.end;
    LIST_FOR_EACH (link, &sockets->all) {
        eddy_udp *udp = OWNER_OF(link, eddy_udp, all);
        forget_parents_datagrams(udp);
        /* That finds the queue empty, and so ends any waiting. */
        if (udp->state != CLOSED && list_is_empty(&udp->unflushed))
            list_append(&sockets->unflushed, &udp->unflushed);
    }
    eddy_request_phases(loop, EDDY_PHASE_FLUSH);
}

static void dump(eddy_loop *loop, void *state, FILE *out)
{
    (void)loop;
    LIST_FOR_EACH (link, &((struct sockets *)state)->all) {
        const eddy_udp *udp = OWNER_OF(link, eddy_udp, all);
        if (udp->state == CLOSED)
            continue;
        char text[EDDY_ADDRESS_SIZE], name[256];
        eddy_any_fn fn = (eddy_any_fn)udp->handlers.datagram;
        const char *doing = udp->paused ? "paused" : udp->dial ? "resolving" : "open";
        fprintf(out, "UDP socket fd %d (%s on %s", udp->ends.socket.fd,
                udp->state == FINISHING ? "finishing" : doing,
                udp->dial ? "no address" : udp->ends.socket.text);
        if (udp->ends.peer.length || udp->dial)
            fprintf(out, ", to %s", name_of(udp, &udp->ends.peer, text));
        fprintf(out, ", %zu queued): %s\n", udp->sender.outbox.waiting,
                fn ? eddy_function_name(fn, name, sizeof name) : "no handler");
    }
}

static void shut_down(eddy_loop *loop, void *state)
{
    (void)loop;
    LIST_FOR_EACH (link, &((struct sockets *)state)->all) {
        eddy_udp_close(OWNER_OF(link, eddy_udp, all));
    }
}

static void release(eddy_loop *loop, void *state)
{
    (void)loop;
    struct sockets *sockets = state;
    eddy_free(sockets->receiver);
    sockets->receiver = NULL;
}

static bool trim(eddy_loop *loop, void *state)
{
    struct sockets *sockets = state;
    bool again = sockets->had_large_input;
    LIST_FOR_EACH (link, &sockets->all) {
        eddy_udp *udp = OWNER_OF(link, eddy_udp, all);
        if (udp->used || udp->sender.outbox.cost || udp->sender.outbox.refusal)
            again = true;
        else
            eddy_outbox_clear(&udp->sender.outbox);
        udp->used = false;
    }
    if (list_is_empty(&sockets->all))
        release(loop, state);
    if (sockets->receiver && sockets->needs_trim && !sockets->had_large_input)
        eddy_receiver_trim(sockets->receiver);
    sockets->needs_trim = sockets->had_large_input;
    sockets->had_large_input = false;
    return again;
}

static const eddy_layer layer = {
    .size = sizeof layer,
    .state_size = sizeof(struct sockets),
    .io = io_phase,
    .close = close_phase,
    .flush = flush_all,
    .restarted = restart,
    .dump = dump,
    .shutdown = shut_down,
    .release = release,
    .trim = trim,
};
