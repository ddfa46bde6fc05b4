/* Seeded random clients against random handlers. Whatever they do, the server keeps its rules. */
#include "rig.h"

#include "support/seeds.h"

#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>

enum {
    CLIENTS = 4,
    SLOTS = 64,
};

/* What the client of one connection has done. Its requests have its index as their host. */
static struct visit {
    char text[400];
    size_t ends[4], sent, emitted;
    bool has_left;
} visits[2000];

/* What the program knows of a request. The slot is free again once it is owed nothing. */
struct exchange {
    eddy_http_request *request;
    const struct visit *visit;
    size_t number, end;
    bool ended, aborted, owed_close, owed_body, owed_end, owed_news;
};

static struct exchange exchanges[SLOTS];
static uint64_t seed;
static size_t visit_count, emitted;
static int notices;

static void act(struct exchange *exchange);

static bool is_live(const struct exchange *exchange)
{
    return exchange->request && (!exchange->ended || exchange->owed_close || exchange->owed_body);
}

static void on_event(eddy_http_request *request, void *arg)
{
    struct exchange *exchange = arg;
    CHECK(exchange->owed_close && exchange->request == request);
    act(exchange);
}

static void on_data(eddy_http_request *request, const char *data, size_t size, void *arg)
{
    CHECK_GE(size, 1);
    on_event(request, arg);
}

static void on_end(eddy_http_request *request, void *arg)
{
    ((struct exchange *)arg)->owed_end = false;
    on_event(request, arg);
}

static void on_hangup(eddy_http_request *request, void *arg)
{
    ((struct exchange *)arg)->owed_news = false;
    on_event(request, arg);
}

/* Neither a time limit nor the client's going may cost the program a body that had arrived. */
static void check_lost_body(const struct exchange *exchange)
{
    if (exchange->visit->sent < exchange->end || exchange->aborted || is_filtered())
        return;
    CHECK(errno != ECONNRESET && errno != EPIPE);
    CHECK(errno != ETIMEDOUT || !strstr(eddy_last_error(), "body"));
}

static void on_close(eddy_http_request *request, int error, void *arg)
{
    struct exchange *exchange = arg;
    if (exchange->owed_end) {
        CHECK_LE(error, -1);
        check_lost_body(exchange);
    }
    exchange->owed_news = false;
    CHECK(error < 0 || exchange->ended);
    CHECK(!exchange->owed_body);
    on_event(request, arg);
    exchange->owed_close = false;
    notices++;
}

static void on_body(eddy_http_request *request, eddy_http_response *response, const char *body,
                    size_t size, void *arg)
{
    struct exchange *exchange = arg;
    CHECK(exchange->owed_body && (!body || body[size] == '\0'));
    if (!body)
        check_lost_body(exchange);
    act(exchange);
    exchange->owed_body = false;
}

static void set_handlers(struct exchange *exchange, const eddy_http_handlers *handlers)
{
    if (eddy_http_set_handlers(exchange->request, handlers, exchange))
        return;
    /* Only the first table is sure to come before the events. */
    exchange->owed_end = handlers->end && (exchange->owed_end || !exchange->owed_close);
    exchange->owed_news |= !exchange->owed_close;
    exchange->owed_close = true;
}

/* No shutdown closes an upgraded connection, so it must not keep the last run going. */
static bool upgrade(eddy_http_response *response)
{
    static const eddy_stream_handlers ignoring = {.size = sizeof ignoring};
    eddy_stream *stream = eddy_http_upgrade(response, "x", NULL, &ignoring, NULL);
    eddy_stream_reference(stream, false);
    return stream;
}

static void act(struct exchange *exchange)
{
    static const eddy_http_handlers handlers[] = {
        {sizeof *handlers, on_data, on_end, on_event, on_hangup, on_close},
        {sizeof *handlers, NULL, NULL, on_event, on_hangup, on_close},
    };
    static const char filler[200000];
    eddy_http_request *request = exchange->request;
    eddy_http_response *response = eddy_http_response_of(request);
    CHECK_EQ(*eddy_http_target(request), '/');
    switch (random_below(&seed, 14)) {
    case 0:
    case 1:
        set_handlers(exchange, &handlers[random_below(&seed, 2)]);
        break;
    case 2:
        exchange->owed_body |= !eddy_http_read_body(request, on_body, exchange);
        break;
    case 3:
        eddy_http_pause(request);
        break;
    case 4:
        eddy_http_resume(request);
        break;
    case 5:
        eddy_http_write(response, filler, random_below(&seed, 8) ? 3 : sizeof filler);
        break;
    case 6:
        eddy_http_write_head(response, 200 + 4 * (int)random_below(&seed, 2),
                             random_below(&seed, 2) ? NULL
                                                    : EDDY_HTTP_HEADERS("Content-Length", "3"));
        break;
    case 7:
        exchange->ended |= upgrade(response);
        break;
    case 8:
        eddy_http_abort(response);
        exchange->ended = exchange->aborted = true;
        break;
    case 9:
    case 10:
    case 11:
        eddy_http_end(response, filler, 3);
        exchange->ended = true;
        break;
    default:
        break;
    }
}

static void on_request(eddy_http_request *request, eddy_http_response *response, void *arg)
{
    struct exchange *slot = NULL;
    for (struct exchange *each = exchanges; each < exchanges + SLOTS; each++) {
        CHECK(!is_live(each) || each->request != request);
        slot = is_live(each) ? slot : each;
    }
    CHECK(slot);
    struct visit *visit = &visits[strtol(eddy_http_host(request), NULL, 10)];
    *slot =
        (struct exchange){.request = request, .visit = visit, .end = visit->ends[visit->emitted++]};
    slot->number = ++emitted;
    for (uint32_t count = random_below(&seed, 4); count; count--)
        act(slot);
}

struct client {
    int fd;
    struct visit *visit;
};

static struct visit *begin_visit(void)
{
    static const char *const scripts[][4] = {
        {GET("/"), GET("/"), HEAD_OF("HEAD /") "\r\n", LAST("/")},
        {POST_OF(4) "abcd", CHUNKED_POST "1\r\na\r\n2\r\nbc\r\n0\r\nT: v\r\n\r\n", GET("/")},
        {HEAD_OF("PUT /") "Expect: 100-continue\r\nContent-Length: 2\r\n\r\nab",
         POST_OF(9) "1234~"},
        {HEAD_OF("GET /") "Connection: upgrade\r\nUpgrade: x\r\n\r\n", GET("/")},
        {CHUNKED_POST "1\r\na\r\nbroken~"},
        {"GET / HTTP/1.0\r\nHost: h\r\n\r\n"},
    };
    const char *const *script = scripts[random_below(&seed, sizeof scripts / sizeof *scripts)];
    CHECK_LE(visit_count + 1, sizeof visits / sizeof *visits);
    struct visit *visit = &visits[visit_count];
    size_t size = 0;
    for (size_t i = 0; i < 4 && script[i]; i++) {
        const char *host = strstr(script[i], "Host: h") + strlen("Host: ");
        size += (size_t)snprintf(visit->text + size, sizeof visit->text - size, "%.*s%zu%s",
                                 (int)(host - script[i]), script[i], visit_count, host + 1);
        /* A tilde ends a request that can never be whole. */
        visit->ends[i] = strchr(script[i], '~') ? SIZE_MAX : size;
    }
    visit_count++;
    return visit;
}

static void drive(struct client *client)
{
    struct visit *visit = client->visit;
    uint32_t choice = random_below(&seed, 16);
    if (!visit) {
        client->fd = client_saying("");
        client->visit = begin_visit();
    } else if (choice == 0 || (choice < 4 && !visit->text[visit->sent])) {
        reset(client->fd);
        /* A relay may keep its own socket open for longer. */
        visit->has_left = !is_filtered();
        client->visit = NULL;
    } else if (choice == 1) {
        shutdown(client->fd, SHUT_WR);
    } else if (choice < 8) {
        static char ignored[1 << 20];
        (void)!read(client->fd, ignored, sizeof ignored);
    } else {
        const char *unsent = visit->text + visit->sent;
        ssize_t sent =
            send(client->fd, unsent, strnlen(unsent, random_below(&seed, 200)), MSG_NOSIGNAL);
        visit->sent += sent > 0 ? (size_t)sent : 0;
    }
}

/* Within two seconds, every open response hears that its client has gone. */
static void check_leavers(void)
{
    bool is_due[SLOTS];
    for (size_t i = 0; i < SLOTS; i++)
        is_due[i] = exchanges[i].owed_news && exchanges[i].visit->has_left;
    size_t newest = emitted;
    for (int i = 0; i < 4; i++)
        pass_time(EDDY_MS(500));
    for (size_t i = 0; i < SLOTS; i++) {
        const struct exchange *each = &exchanges[i];
        CHECK(!is_due[i] || each->number > newest || !each->owed_news || each->ended);
    }
}

TEST(random, clients_and_handlers_keep_the_lifetime_rules)
{
    seed = first_seed();
    CHECK_OK(eddy_use_virtual_clock(loop));
    serve(loop, on_request, OPTIONS(.max_body = 8));
    struct client clients[CLIENTS] = {0};
    for (int round = 0; round < 10000; round++) {
        drive(&clients[random_below(&seed, CLIENTS)]);
        for (struct exchange *each = exchanges; each < exchanges + SLOTS; each++) {
            if (is_live(each) && !random_below(&seed, 4))
                act(each);
        }
        if (!random_below(&seed, 50))
            CHECK_OK(eddy_advance_clock(loop, EDDY_SEC(31)));
        if (!random_below(&seed, 20))
            check_leavers();
        tick_now(loop);
    }
    eddy_http_server_shutdown(rig.http, EDDY_SEC(1));
    CHECK_OK(eddy_run(loop));
    CHECK_GE(notices, 50);
    for (struct exchange *each = exchanges; each < exchanges + SLOTS; each++) {
        CHECK(!each->owed_close && !each->owed_body);
        if (is_live(each))
            eddy_http_abort(eddy_http_response_of(each->request));
    }
    CHECK_LACKS(dump_of(loop), "http ");
}

static void answer_late(eddy_loop *loop, eddy_timer timer, void *request)
{
    echo_body(request, eddy_http_response_of(request), NULL);
}

static void answer_now_or_later(eddy_http_request *request, eddy_http_response *response, void *arg)
{
    if (random_below(&seed, 2))
        CHECK(eddy_add_timer(rig.loop, 0, answer_late, request));
    else
        echo_body(request, response, NULL);
}

TEST(random, shutdown_answers_every_request_that_has_arrived)
{
    static const char *const requests[] = {GET("/"), POST_OF(2) "ab",
                                           CHUNKED_POST "1\r\na\r\n0\r\n\r\n"};
    require_no_filters("input that arrives while the loop stands still");
    seed = first_seed();
    CHECK_OK(eddy_use_virtual_clock(loop));
    for (int round = 0; round < 100; round++) {
        serve(loop, answer_now_or_later, NULL);
        int clients[CLIENTS], asked[CLIENTS] = {0};
        for (int step = 0; step < 12; step++) {
            uint32_t i = step < CLIENTS ? (uint32_t)step : random_below(&seed, CLIENTS);
            if (!asked[i]++)
                await_fd(clients[i] = connect_to_loopback(eddy_server_port(rig.socket)), POLLOUT);
            say_unseen(clients[i], requests[random_below(&seed, 3)]);
            if (!random_below(&seed, 8))
                tick_now(loop);
        }
        eddy_http_server_shutdown(rig.http, EDDY_SEC(1));
        for (int i = 0; i < CLIENTS; i++) {
            for (const char *at = hear_all(clients[i]); (at = strstr(at, " 200 OK")); at++)
                asked[i]--;
            CHECK_EQ(asked[i], 0);
            close(clients[i]);
        }
    }
}
