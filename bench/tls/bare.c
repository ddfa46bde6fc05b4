/* The floor: OpenSSL on a bare epoll loop. With $RELEASE_BUFFERS it is the floor for memory. */
#include "../http/bare_loop.h"
#include "serving.h"

#include <openssl/err.h>

#include <stdlib.h>
#include <unistd.h>

static SSL_CTX *context;
static SSL *connections[MOST_FDS];

static void on_open(int fd)
{
    connections[fd] = SSL_new(context);
    if (!connections[fd] || !SSL_set_fd(connections[fd], fd))
        fail("OpenSSL can't take a connection");
    SSL_set_accept_state(connections[fd]);
}

static bool serve(SSL *ssl)
{
    static char input[16384];
    do {
        int size = SSL_read(ssl, input, sizeof input);
        if (size <= 0)
            return SSL_get_error(ssl, size) == SSL_ERROR_WANT_READ;
        if (SSL_write(ssl, answer_size ? answer : input, answer_size ? (int)answer_size : size) <=
            0)
            return false;
    } while (SSL_has_pending(ssl));
    return true;
}

static void on_readable(int fd)
{
    if (serve(connections[fd]))
        return;
    close(fd);
    SSL_free(connections[fd]);
    ERR_clear_error();
}

int main(int argc, char **argv)
{
    context = set_up(argc, argv);
    /* One system call reads a record, and not one for its header and another for the rest. */
    SSL_CTX_set_read_ahead(context, 1);
    if (getenv("RELEASE_BUFFERS"))
        SSL_CTX_set_mode(context, SSL_MODE_RELEASE_BUFFERS);
    serve_forever(false);
}
