/*
 * The clients of the TLS rows; see http/paced.h. An echo is of 64 bytes, and any other exchange is
 * an HTTP request. New connections make a "full" or a "resumed" handshake.
 */
#include "../http/paced.h"
#include "harness.h"
#include "sockets.h"

#include <openssl/err.h>
#include <openssl/ssl.h>

#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

/* With the greeting in it, an echo is an answer too. */
static const char request[] = "GET / HTTP/1.1\r\nHost: a\r\nX: Hello, World!\r\n\r\n";
static const char message[64] = "There and back again";

static SSL_CTX *context;
static SSL *connections[MOST_CLIENTS];
static SSL_SESSION *sessions[MOST_CLIENTS];
static bool echoes, resumes;

static void require(bool condition, const char *what)
{
    if (!condition)
        fail("%s: %s", what, ERR_error_string(ERR_get_error(), NULL));
}

static void shake_hands(size_t i)
{
    SSL *ssl = connections[i] = SSL_new(context);
    require(ssl && SSL_set_fd(ssl, open_client(server_port)) && SSL_set_session(ssl, sessions[i]) &&
                SSL_connect(ssl) == 1,
            "can't connect");
    require(SSL_session_reused(ssl) == (sessions[i] != NULL), "a session wasn't resumed");
}

static void ask(size_t i)
{
    int size = echoes ? sizeof message : sizeof request - 1;
    require(SSL_write(connections[i], echoes ? message : request, size) == size, "can't send");
}

static void check(size_t i)
{
    char text[1024] = "";
    if (echoes)
        require(SSL_read(connections[i], text, sizeof text) == sizeof message &&
                    memcmp(text, message, sizeof message) == 0,
                "no echo");
    for (int size = 0, more; !echoes && !strstr(text, "Hello, World!"); size += more)
        require((more = SSL_read(connections[i], text + size, (int)sizeof text - 1 - size)) > 0,
                "no answer");
}

/* In good order and with no reset, as a real client leaves. */
static void leave(size_t i)
{
    int fd = SSL_get_fd(connections[i]);
    SSL_SESSION_free(sessions[i]);
    sessions[i] = resumes ? SSL_get1_session(connections[i]) : NULL;
    SSL_shutdown(connections[i]);
    setsockopt(fd, SOL_SOCKET, SO_LINGER, &(struct linger){0}, sizeof(struct linger));
    close(fd);
    SSL_free(connections[i]);
}

int main(int argc, char **argv)
{
    if (argc != 5)
        fail("usage: tls-load echo|full|resumed|idle PORT CONNECTIONS COUNT");
    echoes = strcmp(argv[1], "echo") == 0;
    resumes = strcmp(argv[1], "resumed") == 0;
    require((context = SSL_CTX_new(TLS_client_method())), "OpenSSL can't start");
    SSL_CTX_set_read_ahead(context, 1);
    run_paced(&(struct protocol){shake_hands, ask, check, leave}, argv, 1);
    return 0;
}
