#include "udp_server.h"

#include <eddy/udp.h>

static void echo(eddy_udp *udp, const eddy_datagram *datagram, void *arg)
{
    (void)arg;
    checked(eddy_udp_reply(udp, datagram, datagram->data, datagram->size));
}

static void send_burst(eddy_udp *udp, const eddy_datagram *datagram, void *arg)
{
    for (size_t i = 0; i < BURST; i++)
        checked(eddy_udp_reply(udp, datagram, (char *)arg + i * PACKET_SIZE, PACKET_SIZE));
}

uint16_t udp_server_open(event_loop *loop, char *burst)
{
    eddy_udp_handlers handlers = {.size = sizeof handlers, .datagram = burst ? send_burst : echo};
    eddy_udp *udp = eddy_udp_bind(loop, "127.0.0.1:0", NULL, &handlers, burst);
    if (!udp)
        fail("%s", eddy_last_error());
    return (uint16_t)eddy_address_port(eddy_udp_local(udp));
}
