/* libuv with recvmmsg(). It sends in batches, or in the "each" variant with uv_udp_try_send(). */
#include "udp_server.h"

#include <string.h>

enum {
    /* libuv reads up to 20 messages at once, each into 64 KiB. */
    SLOTS = 20,
    MOST_REPLIES = SLOTS * BURST,
};

static char *packets;

#if UV_VERSION_HEX >= 0x013200
static uv_buf_t pieces[MOST_REPLIES], *piece_lists[MOST_REPLIES];
static unsigned piece_counts[MOST_REPLIES], waiting;
static struct sockaddr_in peers[MOST_REPLIES];
static struct sockaddr *peer_list[MOST_REPLIES];

static void add_to_batch(uv_udp_t *udp, uv_buf_t piece, const struct sockaddr *to)
{
    (void)udp;
    pieces[waiting] = piece;
    piece_lists[waiting] = &pieces[waiting];
    piece_counts[waiting] = 1;
    peer_list[waiting] = memcpy(&peers[waiting], to, sizeof *peers);
    waiting++;
}

/* One call takes 20. */
static void end_batch(uv_udp_t *udp)
{
    for (unsigned at = 0; at < waiting;) {
        unsigned count = waiting - at < SLOTS ? waiting - at : SLOTS;
        int sent =
            uv_udp_try_send2(udp, count, piece_lists + at, piece_counts + at, peer_list + at, 0);
        checked(sent);
        at += (unsigned)sent;
    }
    waiting = 0;
}
#else
struct request {
    uv_udp_send_t send;
    struct request *next;
    char bytes[PACKET_SIZE];
};

static struct request *spare;

static void on_sent(uv_udp_send_t *send, int status)
{
    checked(status);
    struct request *request = (struct request *)send;
    request->next = spare;
    spare = request;
}

/* Before 1.50, only queued sends leave together. */
static void add_to_batch(uv_udp_t *udp, uv_buf_t piece, const struct sockaddr *to)
{
    struct request *request = spare ? spare : allocate(1, sizeof *request);
    spare = request->next;
    if (!packets)
        piece.base = memcpy(request->bytes, piece.base, piece.len);
    checked(uv_udp_send(&request->send, udp, &piece, 1, to, on_sent));
}

static void end_batch(uv_udp_t *udp)
{
    (void)udp;
}
#endif

static void reply(uv_udp_t *udp, char *data, size_t size, const struct sockaddr *to)
{
    uv_buf_t piece = uv_buf_init(data, (unsigned)size);
    if (writes_one_by_one)
        checked(uv_udp_try_send(udp, &piece, 1, to));
    else
        add_to_batch(udp, piece, to);
}

static void lend_buffer(uv_handle_t *handle, size_t suggested, uv_buf_t *buffer)
{
    static char bytes[SLOTS * 65536];
    (void)handle;
    (void)suggested;
    *buffer = uv_buf_init(bytes, sizeof bytes);
}

static void on_datagram(uv_udp_t *udp, ssize_t size, const uv_buf_t *buffer,
                        const struct sockaddr *from, unsigned flags)
{
    (void)flags;
    checked((int)size);
    if (!from)
        end_batch(udp);
    else if (!packets)
        reply(udp, buffer->base, (size_t)size, from);
    else
        for (size_t i = 0; i < BURST; i++)
            reply(udp, packets + i * PACKET_SIZE, PACKET_SIZE, from);
}

uint16_t udp_server_open(event_loop *loop, char *burst)
{
    static uv_udp_t udp;
    struct sockaddr_in address;
    int size = sizeof address;
    packets = burst;
    checked(uv_ip4_addr("127.0.0.1", 0, &address));
    checked(uv_udp_init_ex(loop, &udp, AF_INET | UV_UDP_RECVMMSG));
    checked(uv_udp_bind(&udp, (struct sockaddr *)&address, 0));
    checked(uv_udp_getsockname(&udp, (struct sockaddr *)&address, &size));
    checked(uv_udp_recv_start(&udp, lend_buffer, on_datagram));
    return ntohs(address.sin_port);
}
