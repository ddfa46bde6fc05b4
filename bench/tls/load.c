/*
 * The loads that wrk can't make, on 127.0.0.1. Each prints "ready" and waits for a line before it
 * starts, and prints "done" and waits for another before it closes anything.
 *
 *   echo     COUNT round trips of 64 bytes, spread over the connections
 *   full     COUNT new connections, CONNECTIONS at a time, each with one HTTP request
 *   resumed  the same, with each resuming a session
 *   idle     leaves the connections open after one HTTP request each
 */
#include <openssl/err.h>
#include <openssl/ssl.h>

#include <arpa/inet.h>
#include <netinet/tcp.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    MOST_CONNECTIONS = 10000,
    MESSAGE_SIZE = 64,
};

static SSL_CTX *context;
static SSL *connections[MOST_CONNECTIONS];
static SSL_SESSION *sessions[MOST_CONNECTIONS];
static long port, width, count;

static void require(bool condition, const char *what)
{
    if (condition)
        return;
    fprintf(stderr, "tls-load: %s\n", what);
    ERR_print_errors_fp(stderr);
    exit(1);
}

static void announce(const char *word)
{
    puts(word);
    fflush(stdout);
    getchar();
}

static SSL *open_connection(SSL_SESSION *session)
{
    struct sockaddr_in address = {.sin_family = AF_INET,
                                  .sin_port = htons((in_port_t)port),
                                  .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    int on = 1, fd = socket(AF_INET, SOCK_STREAM, 0);
    SSL *ssl = SSL_new(context);
    require(fd >= 0 && setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on) == 0 &&
                connect(fd, (struct sockaddr *)&address, sizeof address) == 0 && ssl &&
                SSL_set_fd(ssl, fd) && SSL_set_session(ssl, session) && SSL_connect(ssl) == 1,
            "can't connect");
    require(SSL_session_reused(ssl) == (session != NULL), "a session wasn't resumed");
    return ssl;
}

static void ask(SSL *ssl)
{
    /* With the greeting in it, an echo is an answer too. */
    static const char request[] = "GET / HTTP/1.1\r\nHost: a\r\nX: Hello, World!\r\n\r\n";
    require(SSL_write(ssl, request, sizeof request - 1) > 0, "can't send");
}

static void await_greeting(SSL *ssl)
{
    char text[1024] = "";
    for (int size = 0, more; !strstr(text, "Hello, World!"); size += more)
        require((more = SSL_read(ssl, text + size, (int)sizeof text - 1 - size)) > 0, "no answer");
}

static void echo_on_each(void)
{
    static const char message[MESSAGE_SIZE] = "There and back again";
    for (long i = 0; i < width; i++)
        require(SSL_write(connections[i], message, MESSAGE_SIZE) == MESSAGE_SIZE, "can't send");
    for (long i = 0; i < width; i++) {
        char text[MESSAGE_SIZE];
        require(SSL_read(connections[i], text, MESSAGE_SIZE) == MESSAGE_SIZE &&
                    memcmp(text, message, MESSAGE_SIZE) == 0,
                "no echo");
    }
}

static void run_echo(void)
{
    for (long i = 0; i < width; i++)
        connections[i] = open_connection(NULL);
    echo_on_each();
    announce("ready");
    for (long done = 0; done < count; done += width)
        echo_on_each();
}

static void visit_on_each(bool keeps_sessions)
{
    for (long i = 0; i < width; i++)
        ask(connections[i] = open_connection(sessions[i]));
    for (long i = 0; i < width; i++) {
        await_greeting(connections[i]);
        SSL_SESSION_free(sessions[i]);
        sessions[i] = keeps_sessions ? SSL_get1_session(connections[i]) : NULL;
        SSL_shutdown(connections[i]);
        close(SSL_get_fd(connections[i]));
        SSL_free(connections[i]);
    }
}

static void run_handshakes(bool resumes)
{
    visit_on_each(resumes);
    announce("ready");
    for (long done = 0; done < count; done += width)
        visit_on_each(resumes);
}

/* The first few come before the count starts, and pay for what a server makes only once. */
static void run_idle(void)
{
    for (long i = -64; i < width; i++) {
        if (i == 0)
            announce("ready");
        SSL *ssl = open_connection(NULL);
        ask(ssl);
        await_greeting(ssl);
        SSL_free(ssl);
    }
}

int main(int argc, char **argv)
{
    static const char usage[] = "usage: tls-load echo|full|resumed|idle PORT CONNECTIONS COUNT";
    require(argc == 5, usage);
    port = strtol(argv[2], NULL, 10);
    width = strtol(argv[3], NULL, 10);
    count = strtol(argv[4], NULL, 10);
    require(width > 0 && width <= MOST_CONNECTIONS && count % width == 0, usage);
    require((context = SSL_CTX_new(TLS_client_method())), "OpenSSL can't start");
    SSL_CTX_set_read_ahead(context, 1);
    alarm(60);
    if (strcmp(argv[1], "echo") == 0)
        run_echo();
    else if (strcmp(argv[1], "idle") == 0)
        run_idle();
    else if (strcmp(argv[1], "full") == 0 || strcmp(argv[1], "resumed") == 0)
        run_handshakes(strcmp(argv[1], "resumed") == 0);
    else
        require(false, usage);
    announce("done");
    return 0;
}
