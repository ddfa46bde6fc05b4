/* Sends each datagram back, from the address that it came to. */
#include <eddy/udp.h>

#include <stdio.h>

static void on_datagram(eddy_udp *udp, const eddy_datagram *datagram, void *arg)
{
    (void)arg;
    if (eddy_udp_reply(udp, datagram, datagram->data, datagram->size) < 0)
        fprintf(stderr, "udp_echo: %s\n", eddy_last_error());
}

static void on_error(eddy_udp *udp, int error, const char *message, const eddy_address *peer,
                     void *arg)
{
    (void)udp;
    (void)error;
    (void)peer;
    (void)arg;
    fprintf(stderr, "udp_echo: %s\n", message);
}

int main(int argc, char **argv)
{
    static const eddy_udp_handlers echo = {
        .size = sizeof echo, .datagram = on_datagram, .error = on_error};
    if (argc != 2) {
        fputs("usage: udp_echo PORT\n", stderr);
        return 2;
    }
    eddy_loop *loop = eddy_default_loop();
    eddy_udp *udp = eddy_udp_bind(loop, argv[1], NULL, &echo, NULL);
    if (udp) {
        fprintf(stderr, "listening on %s\n", eddy_udp_address(udp));
        if (eddy_run(loop) == 0)
            return 0;
    }
    fprintf(stderr, "udp_echo: %s\n", eddy_last_error());
    return 1;
}
