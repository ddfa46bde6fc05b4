/* Resuming sessions. */
#include "rig.h"

#include <sys/socket.h>
#include <sys/time.h>
#include <time.h>

static time_t hours_ahead, minutes_ahead;

/* OpenSSL's clock from 3.2 on. It has a name of its own here, since systems' prototypes differ. */
int shifted_time_of_day(struct timeval *result, void *zone) __asm__("gettimeofday");

int shifted_time_of_day(struct timeval *result, void *zone)
{
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    result->tv_sec = now.tv_sec + (hours_ahead * 60 + minutes_ahead) * 60;
    result->tv_usec = now.tv_nsec / 1000;
    return 0;
}

/* Stands in for libc's, which sessions and their keys go by. */
time_t time(time_t *result) // NOLINT(readability-inconsistent-declaration-parameter-name)
{
    struct timeval now;
    shifted_time_of_day(&now, NULL);
    if (result)
        *result = now.tv_sec;
    return now.tv_sec;
}

static bool resumes(struct rig *rig, const char *name)
{
    CHECK_OK(try_connection(rig, CONNECT(.server_name = name)));
    CHECK_EQ(eddy_tls_is_resumed(rig->client), eddy_tls_is_resumed(rig->server));
    CHECK_STR(subject_of_peer(rig->client), "CN=localhost");
    return eddy_tls_is_resumed(rig->client);
}

TEST_ONCE(sessions, are_resumed_again_and_again)
{
    for (int is_tls12 = 0; is_tls12 < 2; is_tls12++) {
        struct rig *rig = new_rig(NULL, NULL);
        if (is_tls12)
            use_tls12(rig->client_context);
        CHECK(!resumes(rig, "localhost"));
        for (int i = 0; i < 5; i++) {
            CHECK(resumes(rig, "localhost"));
            CHECK_STR(eddy_tls_server_name(rig->server), "localhost");
            /* OpenSSL would spoil the session of a connection that ends like this. */
            eddy_stream_abort(rig->client);
        }
        free_rig(rig);
    }
}

TEST_ONCE(sessions, belong_to_one_name_and_one_trust)
{
    struct rig *rig = new_rig(NULL, NULL);
    CHECK(!resumes(rig, "localhost"));
    CHECK_EQ(try_connection(rig, CONNECT(.server_name = "other.test")), -EACCES);
    CHECK(!resumes(rig, NULL));
    CHECK(resumes(rig, "LOCALHOST"));

    const struct certificate *stranger = CERTIFICATE(.is_self_signed = true);
    rig->client_context = client_context(rig->loop, OPTIONS(.trust_text = stranger->chain_text));
    CHECK_EQ(try_connection(rig, CONNECT(.server_name = "localhost")), -EACCES);

    /* One connection's exception isn't handed on to the next. */
    start_client(rig, NULL);
    SSL_set_verify(eddy_tls_ssl(rig->client), SSL_VERIFY_NONE, NULL);
    RUN_UNTIL(rig->loop, rig->at_server.connects);
    CHECK_EQ(try_connection(rig, NULL), -EACCES);
    free_rig(rig);
}

static void count_resumed(eddy_stream *stream, void *arg)
{
    int *counts = arg;
    counts[eddy_tls_is_resumed(stream)]++;
}

static const eddy_stream_handlers counting = {.size = sizeof counting, .connect = count_resumed};

TEST_ONCE(sessions, belong_to_one_port)
{
    struct rig *rig = new_rig(NULL, NULL);
    CHECK(!resumes(rig, NULL));
    int counts[2] = {0};
    eddy_server *other = eddy_tls_listen(rig->loop, "0", rig->server_context, NULL);
    CHECK(eddy_tls_connect(rig->loop, eddy_server_address(other), rig->client_context, NULL,
                           &counting, counts));
    RUN_UNTIL(rig->loop, counts[0] + counts[1]);
    CHECK_EQ(counts[true], 0);
    free_rig(rig);
}

TEST_ONCE(sessions, of_tls13_are_used_once)
{
    struct rig *rig = new_rig(NULL, NULL);
    CHECK(!resumes(rig, NULL));
    eddy_server_pause(rig->listener);
    int counts[2] = {0};
    eddy_stream *streams[3];
    for (int i = 0; i < 3; i++)
        CHECK((streams[i] = eddy_tls_connect(rig->loop, eddy_server_address(rig->listener),
                                             rig->client_context, NULL, &counting, counts)));
    RUN_UNTIL(rig->loop, !SSL_in_before(eddy_tls_ssl(streams[2])));
    eddy_server_resume(rig->listener);
    rig->handlers = &(eddy_stream_handlers){.size = sizeof(eddy_stream_handlers)};
    RUN_UNTIL(rig->loop, counts[0] + counts[1] == 3);
    CHECK_EQ(counts[true], 2);
    free_rig(rig);
}

TEST_ONCE(sessions, are_bounded_in_number_and_age)
{
    struct rig *rig = new_rig(OPTIONS(.groups = "X25519"),
                              OPTIONS(.groups = "X25519", .insecure_skips_verification = true));
    CHECK(SSL_CTX_set_num_tickets(eddy_tls_ssl_ctx(rig->server_context), 100));
    CHECK(!resumes(rig, "a") && !resumes(rig, "b") && !resumes(rig, "c") && !resumes(rig, "d"));
    CHECK(resumes(rig, "a"));
    CHECK(!resumes(rig, "e") && !resumes(rig, "f"));
    CHECK(!resumes(rig, "b"));
    hours_ahead = 3;
    CHECK(!resumes(rig, "f"));
    free_rig(rig);
}

TEST_ONCE(sessions, can_be_turned_off_on_either_side)
{
    for (int i = 0; i < 4; i++) {
        struct rig *rig =
            new_rig(OPTIONS(.never_resumes = i & 1), OPTIONS(.never_resumes = ~i & 1));
        if (i & 2)
            use_tls12(rig->client_context);
        CHECK(!resumes(rig, NULL) && !resumes(rig, NULL));
        free_rig(rig);
    }
}

TEST_ONCE(sessions, outlive_one_change_of_key_but_not_two)
{
    struct rig *rig = new_rig(NULL, NULL);
    SSL_CTX_set_timeout(eddy_tls_ssl_ctx(rig->server_context), 20L * 60 * 60);
    SSL_CTX_set_timeout(eddy_tls_ssl_ctx(rig->client_context), 20L * 60 * 60);
    CHECK(!resumes(rig, NULL) && !resumes(rig, "localhost"));
    hours_ahead = 3;
    CHECK(resumes(rig, NULL));
    hours_ahead = 5;
    CHECK(resumes(rig, NULL));
    CHECK(!resumes(rig, "localhost"));
    free_rig(rig);
}

struct shared {
    eddy_tls_context *server, *client;
    eddy_tls_certificate source;
};

static void send_one_byte(eddy_stream *stream, void *arg)
{
    eddy_stream_write(stream, "a", 1);
    eddy_stream_end(stream);
}

/* Each connection is on a new loop. Returns whether it was resumed. */
static bool connect_over_a_pair(const struct shared *shared)
{
    static const eddy_stream_handlers greeting = {.size = sizeof greeting,
                                                  .connect = send_one_byte};
    eddy_loop *loop = eddy_loop_new(NULL);
    struct record seen = {0};
    int fds[2];
    CHECK_OK(socketpair(AF_UNIX, SOCK_STREAM, 0, fds));
    eddy_stream *client = eddy_stream_open(loop, fds[0], EDDY_STREAM_DUPLEX, &recording, &seen);
    CHECK_OK(eddy_tls_start_client(client, "localhost", shared->client, NULL));
    CHECK_OK(eddy_tls_start_server(
        eddy_stream_open(loop, fds[1], EDDY_STREAM_DUPLEX, &greeting, NULL), shared->server));
    RUN_UNTIL(loop, seen.connects);
    bool is_resumed = eddy_tls_is_resumed(client);
    RUN_UNTIL(loop, seen.ends);
    CHECK_OK(eddy_loop_free(loop));
    return is_resumed;
}

static void *connect_often(void *arg)
{
    struct shared *shared = arg;
    for (int i = 0; i < 8; i++) {
        CHECK(connect_over_a_pair(shared));
        CHECK_OK(eddy_tls_set_certificates(shared->server, &shared->source, 1));
        eddy_tls_context *fresh =
            eddy_tls_client_context(OPTIONS(.insecure_skips_verification = true));
        CHECK(!connect_over_a_pair(&(struct shared){.server = shared->server, .client = fresh}));
        eddy_tls_context_release(fresh);
    }
    return NULL;
}

THREADED_TEST_ONCE(sessions, are_shared_by_threads)
{
    struct rig *rig = new_rig(NULL, NULL);
    struct shared shared = {rig->server_context, rig->client_context,
                            files_of(loopback_certificate())};
    CHECK(!connect_over_a_pair(&shared));
    pthread_t other = start_thread(connect_often, &shared);
    connect_often(&shared);
    join_thread(other);
    free_rig(rig);
}

/* Something in the certificate's chain must expire 24 hours from now. */
static void check_sessions_end_with(const struct certificate *certificate)
{
    eddy_tls_certificate source = files_of(certificate);
    for (int i = 0; i < 6; i++) {
        bool is_for_server = i & 1, is_tls12 = i >= 2, has_tickets = i < 4;
        struct rig *rig =
            new_rig(OPTIONS(.certificates = &source, .certificate_count = !is_for_server,
                            .trust_text = is_for_server ? test_authority()->chain_text : NULL),
                    OPTIONS(.certificates = &source, .certificate_count = is_for_server,
                            .insecure_skips_verification = is_for_server));
        if (is_tls12)
            use_tls12(rig->client_context);
        if (!has_tickets)
            SSL_CTX_set_options(eddy_tls_ssl_ctx(rig->client_context), SSL_OP_NO_TICKET);
        hours_ahead = 23;
        minutes_ahead = 0;
        CHECK(!resumes(rig, NULL));
        minutes_ahead = 50;
        CHECK(resumes(rig, NULL));
        /* Another client wouldn't hold its session back. */
        SSL_SESSION *session = SSL_SESSION_dup(SSL_get_session(eddy_tls_ssl(rig->client)));
        CHECK(SSL_SESSION_set_timeout(session, 2L * 60 * 60));
        minutes_ahead = 70;
        start_client(rig, NULL);
        CHECK(!is_for_server || SSL_set_session(eddy_tls_ssl(rig->client), session));
        SSL_SESSION_free(session);
        RUN_UNTIL(rig->loop, rig->at_server.connects || rig->at_server.closes);
        CHECK_EQ(rig->at_server.error, -EACCES);
        CHECK_CONTAINS(rig->at_server.message, "expired");
        free_rig(rig);
    }
}

TEST_ONCE(sessions, end_when_the_peers_certificate_expires)
{
    hours_ahead = 10;
    loopback_certificate();
    hours_ahead = 0;
    check_sessions_end_with(CERTIFICATE(.subject = "localhost", .names = LOOPBACK_NAMES));
}

TEST_ONCE(sessions, end_when_an_intermediate_expires)
{
    hours_ahead = 10;
    loopback_certificate();
    hours_ahead = 0;
    const struct certificate *middle = CERTIFICATE(.subject = "middle", .is_authority = true);
    hours_ahead = 10;
    check_sessions_end_with(
        CERTIFICATE(.subject = "localhost", .names = LOOPBACK_NAMES, .issuer = middle));
}

TEST_ONCE(sessions, are_not_renewed_for_more_than_a_day)
{
    struct rig *rig = new_rig(NULL, NULL);
    hours_ahead = -20;
    CHECK(!resumes(rig, NULL));
    for (minutes_ahead = 100; minutes_ahead < 24L * 60; minutes_ahead += 100)
        CHECK(resumes(rig, NULL));
    CHECK(!resumes(rig, NULL));
    free_rig(rig);
}

TEST_ONCE(sessions, are_not_resumed_under_another_name)
{
    for (int has_tickets = 0; has_tickets < 2; has_tickets++) {
        struct rig *rig = new_rig(NULL, OPTIONS(.insecure_skips_verification = true));
        use_tls12(rig->client_context);
        if (!has_tickets)
            SSL_CTX_set_options(eddy_tls_ssl_ctx(rig->client_context), SSL_OP_NO_TICKET);
        CHECK(!resumes(rig, "a.test") && resumes(rig, "a.test"));
        SSL_SESSION *session = SSL_SESSION_dup(SSL_get_session(eddy_tls_ssl(rig->client)));
        start_client(rig, CONNECT(.server_name = "b.test"));
        CHECK(SSL_set_session(eddy_tls_ssl(rig->client), session));
        SSL_SESSION_free(session);
        RUN_UNTIL(rig->loop, rig->at_server.connects);
        CHECK(!eddy_tls_is_resumed(rig->server));
        CHECK_STR(eddy_tls_server_name(rig->server), "b.test");
        free_rig(rig);
    }
}
