#include "rig.h"

#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>

static void log_datagram(eddy_udp *udp, const eddy_datagram *datagram, void *arg)
{
    struct log *log = arg;
    CHECK(!log->closes && datagram->data);
    log->datagrams++;
    log->last = *datagram;
    size_t used = strlen(log->text);
    snprintf(log->text + used, sizeof log->text - used, "[%.*s]",
             datagram->size < 16 ? (int)datagram->size : 16, datagram->data);
    if (log->echoes)
        CHECK_GE(eddy_udp_reply(udp, datagram, datagram->data, datagram->size), 0);
    if (log->then)
        log->then(udp);
}

static void log_drain(eddy_udp *udp, void *arg)
{
    CHECK_EQ(eddy_udp_queued(udp), 0);
    ((struct log *)arg)->drains++;
}

static void log_error(eddy_udp *udp, int error, const char *message, const eddy_address *peer,
                      void *arg)
{
    struct log *log = arg;
    CHECK(!log->closes && error < 0 && eddy_udp_arg(udp) == arg);
    log->errors++;
    log->error = error;
    log->peer = peer ? *peer : (eddy_address){0};
    snprintf(log->message, sizeof log->message, "%s", message);
}

static void log_close(eddy_udp *udp, void *arg)
{
    CHECK_EQ(eddy_udp_send(udp, "", 0), -EPIPE);
    eddy_udp_close(udp);
    CHECK_EQ(((struct log *)arg)->closes++, 0);
}

static void log_connect(eddy_udp *udp, void *arg)
{
    CHECK(eddy_udp_peer(udp) && eddy_udp_local(udp));
    CHECK_EQ(((struct log *)arg)->connects++, 0);
}

const eddy_udp_handlers logging = {sizeof logging, log_datagram, log_drain,
                                   log_error,      log_close,    log_connect};

eddy_udp *bind_logged(eddy_loop *loop, const char *address, const eddy_udp_options *options,
                      struct log *log)
{
    eddy_udp *udp = eddy_udp_bind(loop, address, options, &logging, log);
    if (!udp && *address == '[' && (errno == EAFNOSUPPORT || errno == EADDRNOTAVAIL))
        skip_test("%s", eddy_last_error());
    CHECK(udp);
    return udp;
}

eddy_udp *connect_logged(eddy_loop *loop, const char *address, struct log *log)
{
    eddy_udp *udp = eddy_udp_connect(loop, address, NULL, &logging, log);
    CHECK(udp && !log->connects);
    return udp;
}

eddy_address address_from(const char *text)
{
    eddy_address address;
    CHECK_OK(eddy_address_parse(&address, text));
    return address;
}

const char *text_of(const eddy_address *address)
{
    static char text[EDDY_ADDRESS_SIZE];
    CHECK_OK(eddy_address_format(address, text, sizeof text));
    return text;
}

const char *port_on(const char *host, const eddy_udp *udp)
{
    static char text[EDDY_ADDRESS_SIZE];
    snprintf(text, sizeof text, "%s:%d", host, eddy_address_port(eddy_udp_local(udp)));
    return text;
}

static char folder[] = "/tmp/eddy-udp-XXXXXX";
static int names;

static void remove_folder(void)
{
    char path[64];
    for (int i = 0; i < names; i++) {
        snprintf(path, sizeof path, "%s/%d", folder, i);
        unlink(path);
    }
    rmdir(folder);
}

const char *new_unix_address(void)
{
    static char text[64];
    if (!names)
        CHECK(mkdtemp(folder) && atexit(remove_folder) == 0);
    snprintf(text, sizeof text, "unix:%s/%d", folder, names++);
    return text;
}

struct plain open_plain(const char *address)
{
    struct plain plain = {.address = address_from(address)};
    plain.fd = close_after_test(socket(plain.address.any.sa_family, SOCK_DGRAM, 0));
    CHECK_OK(bind(plain.fd, &plain.address.any, plain.address.length));
    CHECK_OK(getsockname(plain.fd, &plain.address.any, &plain.address.length));
    return plain;
}

void plain_send(struct plain from, const eddy_address *to, const char *text)
{
    CHECK_EQ(sendto(from.fd, text, strlen(text), MSG_DONTWAIT, &to->any, to->length), strlen(text));
}

const char *plain_receive(struct plain plain)
{
    static char text[2048];
    ssize_t size = recv(plain.fd, text, sizeof text - 1, MSG_DONTWAIT);
    if (size < 0)
        return NULL;
    text[size] = '\0';
    return text;
}

bool has_datagram(int fd)
{
    return poll(&(struct pollfd){.fd = fd, .events = POLLIN}, 1, 0) == 1;
}
