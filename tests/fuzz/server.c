/*
 * A connection to the server: a line of choices, and then what the client sends. The server must
 * find the requests that measure() does, frame every answer and give each notice once.
 */
#include "wire.h"

#include <eddy/http.h>

#include <sys/socket.h>

enum {
    MOST_EXCHANGES = 256,
    MOST_LARGE_WRITES = 2,
};

struct exchange {
    eddy_http_request *request;
    struct message sent;
    size_t received, written;
    uint32_t received_sum, written_sum;
    bool is_head, has_ended, has_switched, went_well;
    bool is_owed_close, is_owed_body;
};

static struct scene {
    struct exchange exchanges[MOST_EXCHANGES];
    size_t count;
    const char *next_request, *input_end;
    int large_writes, closes;
    bool is_disturbed;
} scene;

static void act(struct exchange *exchange);

static bool is_live(const struct exchange *exchange)
{
    return !exchange->has_ended || exchange->is_owed_close || exchange->is_owed_body;
}

static void take_body(struct exchange *exchange, const char *data, size_t size, bool is_last)
{
    const struct message *sent = &exchange->sent;
    exchange->received_sum = add_to_sum(exchange->received_sum, data, size);
    exchange->received += size;
    REQUIRE(!is_last || (sent->verdict == IS_WHOLE && sent->body_size == exchange->received &&
                         sent->body_sum == exchange->received_sum));
}

static void on_event(eddy_http_request *request, void *arg)
{
    struct exchange *exchange = arg;
    REQUIRE(exchange->is_owed_close && exchange->request == request);
    act(exchange);
}

static void on_data(eddy_http_request *request, const char *data, size_t size, void *arg)
{
    REQUIRE(size > 0);
    take_body(arg, data, size, false);
    on_event(request, arg);
}

static void on_end(eddy_http_request *request, void *arg)
{
    take_body(arg, "", 0, true);
    on_event(request, arg);
}

static void on_close(eddy_http_request *request, int error, void *arg)
{
    struct exchange *exchange = arg;
    REQUIRE((error < 0 || exchange->has_ended) && !exchange->is_owed_body);
    exchange->went_well = !error;
    on_event(request, arg);
    exchange->is_owed_close = false;
}

static void on_body(eddy_http_request *request, eddy_http_response *response, const char *body,
                    size_t size, void *arg)
{
    struct exchange *exchange = arg;
    REQUIRE(exchange->is_owed_body && (!body || !body[size]));
    take_body(exchange, body, size, body != NULL);
    act(exchange);
    exchange->is_owed_body = false;
}

static void write_piece(struct exchange *exchange, bool is_last)
{
    static const char piece[300000] = "HTTP/1.1 200 OK\r\n\r\n";
    static const size_t sizes[] = {3, 0, 19, 5000, 3, sizeof piece};
    size_t size = sizes[choose(sizeof sizes / sizeof *sizes)];
    if (size > 19 && scene.large_writes++ >= MOST_LARGE_WRITES)
        size = 1;
    eddy_http_response *response = eddy_http_response_of(exchange->request);
    if ((is_last ? eddy_http_end : eddy_http_write)(response, piece, size) >= 0) {
        exchange->written += size;
        exchange->written_sum = add_to_sum(exchange->written_sum, piece, size);
    }
    exchange->has_ended |= is_last;
}

static void write_head(eddy_http_response *response)
{
    static const int statuses[] = {200, 204, 205, 304, 404, 103, 100, 99};
    static const char *const headers[][3] = {
        {NULL},
        {"Content-Length", "3"},
        {"Connection", "close"},
        {"Transfer-Encoding", "chunked"},
        {"A", "b\r\n\r\n"},
    };
    int status = statuses[choose(sizeof statuses / sizeof *statuses)];
    eddy_http_write_head(response, status, headers[choose(sizeof headers / sizeof *headers)]);
}

static const eddy_http_handlers handlers[] = {
    {sizeof *handlers, NULL, NULL, on_event, on_event, on_close},
    {sizeof *handlers, on_data, on_end, on_event, on_event, on_close},
};

static void act(struct exchange *exchange)
{
    static const eddy_stream_handlers ignoring = {.size = sizeof ignoring};
    eddy_http_request *request = exchange->request;
    eddy_http_response *response = eddy_http_response_of(request);
    switch (choose(16)) {
    case 0:
    case 1:
        write_piece(exchange, true);
        break;
    case 2:
        write_piece(exchange, false);
        break;
    case 3:
        exchange->is_owed_close |= !eddy_http_set_handlers(request, &handlers[1], exchange);
        break;
    case 4:
        exchange->is_owed_body |= !eddy_http_read_body(request, on_body, exchange);
        break;
    case 5:
        eddy_http_pause(request);
        break;
    case 6:
        eddy_http_resume(request);
        break;
    case 7:
        write_head(response);
        break;
    case 8:
        eddy_http_add_trailer(response, "T", "v");
        break;
    case 9:
        if (eddy_http_upgrade(response, "x", NULL, &ignoring, NULL))
            exchange->has_ended = exchange->has_switched = true;
        break;
    case 10:
        eddy_http_abort(response);
        exchange->has_ended = true;
        break;
    default:
        break;
    }
}

static void on_request(eddy_http_request *request, eddy_http_response *response, void *arg)
{
    REQUIRE(scene.count < MOST_EXCHANGES);
    struct exchange *exchange = &scene.exchanges[scene.count];
    /* The last one has had its notices, though a response without a body may be yet to end. */
    if (scene.count++)
        REQUIRE(!exchange[-1].is_owed_close && !exchange[-1].is_owed_body &&
                exchange[-1].sent.verdict == IS_WHOLE);
    const char *method = eddy_http_method(request), *target = eddy_http_target(request);
    *exchange = (struct exchange){.request = request,
                                  .sent = measure(scene.next_request, scene.input_end, A_REQUEST),
                                  .is_head = strcmp(method, "HEAD") == 0};
    scene.next_request = exchange->sent.end;
    const char *line = exchange->sent.head;
    REQUIRE(exchange->sent.head_size && strncmp(line, method, strlen(method)) == 0);
    REQUIRE(strncmp(line + strlen(method) + 1, target, strlen(target)) == 0);
    REQUIRE(eddy_http_decoded_path(request) && !strpbrk(eddy_http_host(request), " /@"));
    eddy_http_query(request, "a");
    REQUIRE(eddy_http_set_handlers(request, &handlers[0], exchange) == 0);
    exchange->is_owed_close = true;
    act(exchange);
}

static void on_server_close(eddy_http_server *server, void *arg)
{
    *(eddy_http_server **)arg = NULL;
    scene.closes++;
}

/* Returns true if another answer may follow. */
static bool check_answer(const struct exchange *exchange, const char **at, const char *end)
{
    struct message answer;
    do {
        answer = measure(*at, end, exchange->is_head ? A_RESPONSE_TO_HEAD : A_RESPONSE);
        REQUIRE(answer.head == *at && answer.verdict != IS_BROKEN);
        *at = answer.end;
    } while (answer.status == 100 || answer.status == 103);

    if (exchange->went_well && !scene.is_disturbed) {
        int status = answer.status;
        REQUIRE(answer.verdict == IS_WHOLE);
        REQUIRE(exchange->has_switched || head_has(&answer, "\r\nDate: "));
        if (exchange->is_head || status == 204 || status == 205 || status == 304)
            REQUIRE(!answer.body_size);
        else
            REQUIRE(answer.body_size == exchange->written &&
                    answer.body_sum == exchange->written_sum);
    }
    if (answer.verdict == IS_CUT)
        return false;
    bool is_last = exchange->has_switched || head_has(&answer, "\r\nConnection: close\r\n");
    REQUIRE(!is_last || (*at == end && exchange == &scene.exchanges[scene.count - 1]));
    return !is_last;
}

static void check_answers(const char *at, const char *end)
{
    for (size_t i = 0; i < scene.count; i++)
        if (!check_answer(&scene.exchanges[i], &at, end))
            return;
    if (at == end)
        return;
    struct message refusal = measure(at, end, A_RESPONSE);
    REQUIRE(refusal.head == at && refusal.verdict != IS_BROKEN);
    REQUIRE(!refusal.head_size || (refusal.status >= 400 && refusal.end == end));
}

static void play(eddy_loop *loop, eddy_http_server **http, struct wire *client, const char *text,
                 size_t size)
{
    for (int round = 0, after_input = 0; round < 400 && after_input < 8; round++) {
        after_input += !size;
        send_part(client, &text, &size);
        settle(loop);
        if (scene.count && is_live(&scene.exchanges[scene.count - 1]))
            act(&scene.exchanges[scene.count - 1]);
        unsigned choice = choose(64);
        if (choice == 61)
            eddy_http_server_shutdown(*http, EDDY_SEC(20));
        else if (choice == 62)
            shutdown(client->fd, SHUT_WR);
        else if (choice == 63)
            REQUIRE(eddy_advance_clock(loop, EDDY_SEC(31)) == 0);
        else if (choice % 4 != 3)
            listen_to(client);
        scene.is_disturbed |= choice == 63;
    }
}

/* Once the client has ended and every response has too, the server must close by itself. */
static void wind_down(eddy_loop *loop, struct wire *client)
{
    shutdown(client->fd, SHUT_WR);
    for (int round = 0; !client->has_ended; round++) {
        REQUIRE(round < 4 * MOST_EXCHANGES);
        if (scene.count && is_live(&scene.exchanges[scene.count - 1])) {
            eddy_http_resume(scene.exchanges[scene.count - 1].request);
            write_piece(&scene.exchanges[scene.count - 1], true);
        }
        settle(loop);
        listen_to(client);
    }
}

void try_input(const char *text, size_t size)
{
    /* No request is shorter than 16 bytes. */
    size = size < 16 * MOST_EXCHANGES ? size : 16 * MOST_EXCHANGES;
    take_choices(&text, &size);
    scene = (struct scene){.next_request = text, .input_end = text + size};
    eddy_http_server_options options = {.size = sizeof options};
    if (choose(4) == 3)
        options = (eddy_http_server_options){
            sizeof options,         .max_target = 16,          .max_headers = 3,
            .max_header_bytes = 96, .max_chunk_extensions = 8, .max_body = 8};
    eddy_loop *loop = new_loop();
    eddy_http_server *http = eddy_http_server_new(eddy_listen(loop, own_address(), NULL), &options);
    REQUIRE(eddy_http_server_on_request(http, on_request, NULL) == 0);
    REQUIRE(eddy_http_server_on_close(http, on_server_close, &http) == 0);

    struct wire client = {.fd = connect_to_own_address()};
    play(loop, &http, &client, text, size);
    wind_down(loop, &client);
    REQUIRE(eddy_loop_free(loop) == 0 && scene.closes == 1);
    for (size_t i = 0; i < scene.count; i++)
        REQUIRE(!scene.exchanges[i].is_owed_close && !scene.exchanges[i].is_owed_body);
    const char *heard = client.text ? client.text : "";
    check_answers(heard, heard + client.size);
    close_wire(&client);
}
