#include "support/test.h"

#include "../net/mock_resolver.h"

#include <eddy/resolver.h>

#include <netdb.h>
#include <stdio.h>
#include <sys/resource.h>

#define LOOKUP_OPTIONS(...)                                                                        \
    (&(eddy_lookup_options){.size = sizeof(eddy_lookup_options), __VA_ARGS__})

struct outcome {
    int calls, error;
    size_t count;
    /* The addresses, the name or the message. */
    char text[400];
};

static struct outcome first, second;

static void note(eddy_loop *loop, const eddy_lookup_result *result, void *arg)
{
    (void)loop;
    struct outcome *outcome = arg;
    outcome->calls++;
    outcome->error = result->error;
    outcome->count = result->count;
    snprintf(outcome->text, sizeof outcome->text, "%s%s", result->message, result->name);
    for (size_t i = 0; i < result->count && i < 4; i++) {
        size_t used = strlen(outcome->text);
        if (i)
            outcome->text[used++] = ' ';
        CHECK_OK(eddy_address_format(&result->addresses[i], outcome->text + used,
                                     sizeof outcome->text - used));
    }
}

static eddy_lookup begin(eddy_loop *loop, const char *host, struct outcome *outcome)
{
    eddy_lookup lookup =
        eddy_lookup_addresses(loop, host, LOOKUP_OPTIONS(.family = AF_INET), note, outcome);
    CHECK(lookup);
    return lookup;
}

static const char *addresses_of(eddy_loop *loop, const char *host,
                                const eddy_lookup_options *options)
{
    first = (struct outcome){0};
    CHECK(eddy_lookup_addresses(loop, host, options, note, &first) && !first.calls);
    CHECK_OK(eddy_run(loop));
    CHECK_EQ(first.calls, 1);
    return first.text;
}

static const char *name_of(eddy_loop *loop, const char *text)
{
    eddy_address address;
    CHECK_OK(eddy_address_parse(&address, text));
    CHECK(eddy_lookup_name(loop, &address, NULL, note, &first));
    CHECK_OK(eddy_run(loop));
    return first.text;
}

static void await_lookups(int count)
{
    while (mock_lookups < count)
        work_for(EDDY_US(200));
}

/* A thread that the loop has left behind frees its own memory. */
static void free_and_open_gate(eddy_loop *loop, int gate)
{
    CHECK_OK(eddy_loop_free(loop));
    write_text(gate, "x");
    while (live_blocks())
        work_for(EDDY_US(200));
}

THREADED_TEST(lookup, finds_addresses_and_names)
{
    mock_ipv4 = (struct mock_family){.addresses = {"127.0.0.2", "127.0.0.3", "127.0.0.2"}};
    mock_ipv6.addresses[0] = "::1";
    CHECK_STR(addresses_of(loop, " Mock.Test:80\n", NULL), "127.0.0.2:80 127.0.0.3:80 [::1]:80");
    CHECK_STR(addresses_of(loop, "mock.test", LOOKUP_OPTIONS(.family = AF_INET6)), "[::1]:0");
    CHECK_STR(addresses_of(loop, "::2", NULL), "[::2]:0");
    CHECK_CONTAINS(addresses_of(loop, "::2", LOOKUP_OPTIONS(.family = AF_INET)), "another family");
    CHECK_EQ(mock_lookups, 3);
    CHECK_STR(name_of(loop, "[::ffff:127.0.0.1]:80"), "localhost");
    CHECK_CONTAINS(name_of(loop, "127.0.0.2"), "can't look up 127.0.0.2: ");
    CHECK_EQ(first.error, -ENOENT);
}

THREADED_TEST(lookup, a_failure_to_answer_outweighs_a_denial)
{
    CHECK_CONTAINS(addresses_of(loop, "mock.test", NULL), "can't look up mock.test: ");
    CHECK_EQ(first.error, -ENOENT);
    mock_ipv6.status = EAI_AGAIN;
    addresses_of(loop, "mock.test", NULL);
    CHECK_EQ(first.error, -EAGAIN);
    mock_ipv4.addresses[0] = "127.0.0.1";
    CHECK_STR(addresses_of(loop, "mock.test", NULL), "127.0.0.1:0");
}

THREADED_TEST(lookup, a_lack_of_descriptors_is_not_taken_for_a_denial)
{
    addresses_of(loop, "mock.test", NULL);
    CHECK_EQ(first.error, -ENOENT);
    struct rlimit usual;
    CHECK_OK(getrlimit(RLIMIT_NOFILE, &usual));
    int lowest_free = dup(STDERR_FILENO);
    close(lowest_free);
    CHECK_OK(setrlimit(RLIMIT_NOFILE, &(struct rlimit){(rlim_t)lowest_free, usual.rlim_max}));
    addresses_of(loop, "mock.test", NULL);
    CHECK_OK(setrlimit(RLIMIT_NOFILE, &usual));
    CHECK_EQ(first.error, -EMFILE);
}

THREADED_TEST(lookup, equal_ones_share_a_query_even_after_it_was_abandoned)
{
    struct pipe_ends gate = open_pipe();
    mock_ipv4 = (struct mock_family){.addresses = {"127.0.0.1"}, .gate = gate.reader};
    eddy_lookup lookup = begin(loop, "mock.test:1", &first);
    await_lookups(1);
    CHECK_CONTAINS(dump_of(loop), "of mock.test:1");
    CHECK(eddy_cancel_lookup(loop, lookup) && !eddy_cancel_lookup(loop, lookup) && !first.calls);
    CHECK_OK(eddy_run(loop));
    CHECK(first.calls == 1 && first.error == -ECANCELED && !eddy_cancel_lookup(loop, lookup));

    begin(loop, "MOCK.test:2", &first);
    begin(loop, "mock.test:3", &second);
    write_text(gate.writer, "x");
    CHECK_OK(eddy_run(loop));
    CHECK_STR(first.text, "127.0.0.1:2");
    CHECK_STR(second.text, "127.0.0.1:3");
    CHECK_EQ(mock_lookups, 1);
    addresses_of(loop, "mock.test", LOOKUP_OPTIONS(.family = AF_INET));
    CHECK_EQ(mock_lookups, 2);
}

THREADED_TEST_ONCE(lookup, abandoned_ones_hold_up_no_others)
{
    eddy_loop *loop = eddy_loop_new(NULL);
    struct pipe_ends gate = open_pipe();
    mock_ipv4.gate = gate.reader;
    for (int i = 1; i <= 40; i++) {
        char name[32];
        snprintf(name, sizeof name, "%d.mock.test", i);
        eddy_lookup lookup = begin(loop, name, &second);
        await_lookups(i);
        CHECK(eddy_cancel_lookup(loop, lookup));
        CHECK_OK(eddy_run(loop));
    }
    CHECK_STR(addresses_of(loop, "localhost", NULL), "127.0.0.1:0 [::1]:0");
    free_and_open_gate(loop, gate.writer);
}

THREADED_TEST(lookup, freeing_the_loop_cancels_without_waiting)
{
    struct pipe_ends gate = open_pipe();
    mock_ipv4.gate = gate.reader;
    begin(loop, "mock.test", &first);
    begin(loop, "127.0.0.1", &second);
    await_lookups(1);
    free_and_open_gate(loop, gate.writer);
    CHECK(first.calls == 1 && first.error == -ECANCELED);
    CHECK(second.calls == 1 && second.error == -ECANCELED);
}

TEST(lookup, a_forked_child_asks_for_itself)
{
    require_fork(loop);
    struct pipe_ends gate = open_pipe();
    mock_ipv4 = (struct mock_family){.addresses = {"127.0.0.1"}, .gate = gate.reader};
    begin(loop, "mock.test", &second);
    await_lookups(1);
    pid_t child = fork_child();
    if (!child) {
        mock_ipv4.gate = 0;
        CHECK_STR(addresses_of(loop, "mock.test", NULL), "127.0.0.1:0");
        CHECK(second.calls == 1 && second.error == -ECANCELED);
        _exit(eddy_loop_free(loop));
    }
    CHECK_OK(wait_for_child(child));
    write_text(gate.writer, "x");
    CHECK_OK(eddy_run(loop));
    CHECK_STR(second.text, "127.0.0.1:0");
}

TEST(lookup, misuse_is_refused)
{
    CHECK(!eddy_lookup_addresses(loop, "a b", NULL, note, &first) && errno == EINVAL);
    CHECK(!eddy_lookup_addresses(loop, NULL, NULL, note, &first) && errno == EINVAL);
    CHECK(!eddy_lookup_addresses(loop, "mock.test", NULL, NULL, NULL) && errno == EINVAL);
    CHECK(!eddy_lookup_addresses(loop, "mock.test", LOOKUP_OPTIONS(.family = AF_UNIX), note, NULL));
    CHECK(!eddy_lookup_addresses(NULL, "mock.test", NULL, note, &first));
    CHECK(!eddy_lookup_name(loop, NULL, NULL, note, &first) && errno == EINVAL);
    CHECK(!eddy_cancel_lookup(loop, 7) && !eddy_cancel_lookup(NULL, 7));
    CHECK_EQ(eddy_set_resolver(loop, &(eddy_resolver){0}, NULL), -EINVAL);
    CHECK(!tick_now(loop));
}

static eddy_query *slow_query;

static void add_hosts(eddy_query *query, int count)
{
    eddy_address address;
    CHECK_OK(eddy_address_parse(&address, "127.0.0.1:9"));
    for (int i = 0; i < count; i++) {
        address.v4.sin_addr.s_addr = htonl(INADDR_LOOPBACK + (uint32_t)i);
        eddy_query_add_address(query, &address.any, address.length);
    }
    eddy_query_end(query, 0, NULL);
}

/* It answers at once, except for the IPv6 addresses of "slow". */
static void find_addresses(eddy_query *query, const char *name, int family, void *arg)
{
    CHECK_EQ(eddy_set_resolver(arg, NULL, NULL), -EBUSY);
    trace("%s/%d", name, family == AF_INET ? 4 : 6);
    if (strcmp(name, "slow") == 0 && family == AF_INET6)
        slow_query = query;
    else
        add_hosts(query, strcmp(name, "many") == 0 ? 40 : 1);
}

static void find_name(eddy_query *query, const eddy_address *address, void *arg)
{
    (void)arg;
    eddy_query_set_name(query, address->any.sa_family == AF_INET ? "four.test" : "two\nlines");
    eddy_query_end(query, 0, NULL);
}

static void abandoned(eddy_query *query, void *arg)
{
    (void)arg;
    CHECK(query == slow_query);
    trace("abandoned");
}

static void release(void *arg)
{
    (void)arg;
    trace("release");
}

static const eddy_resolver own = {sizeof own, find_addresses, find_name, abandoned, release};

TEST(resolver, answers_look_ups_in_place_of_the_systems)
{
    CHECK_OK(eddy_set_resolver(loop, &own, loop));
    CHECK_STR(addresses_of(loop, "Mock.test:80", NULL), "127.0.0.1:80");
    addresses_of(loop, "many", LOOKUP_OPTIONS(.family = AF_INET));
    CHECK_EQ(first.count, 40);
    CHECK_STR(name_of(loop, "10.0.0.1"), "four.test");
    CHECK_CONTAINS(name_of(loop, "::1"), "it has no name");
    CHECK_OK(eddy_loop_free(loop));
    CHECK_TRACE("mock.test/4 mock.test/6 many/4 release");
    CHECK_EQ(mock_lookups, 0);
}

static void count_connect(eddy_stream *stream, void *arg)
{
    ++*(int *)arg;
    eddy_stream_close(stream);
}

TEST(resolver, serves_the_connector)
{
    static const eddy_stream_handlers handlers = {.size = sizeof handlers,
                                                  .connect = count_connect};
    CHECK_OK(eddy_set_resolver(loop, &own, loop));
    int port = 0, connects = 0;
    listen_on_loopback(&port);
    char address[32];
    snprintf(address, sizeof address, "slow:%d", port);
    CHECK(eddy_connect(loop, address, NULL, &handlers, &connects));
    CHECK_OK(eddy_run(loop));
    CHECK_EQ(connects, 1);
    CHECK_TRACE("slow/6 slow/4 abandoned");
}

TEST(resolver, a_slow_query_is_timed_out_shared_and_ended_by_a_replacement)
{
    CHECK_OK(eddy_use_virtual_clock(loop));
    CHECK_OK(eddy_set_resolver(loop, &own, loop));
    const eddy_lookup_options *ipv6 = LOOKUP_OPTIONS(.family = AF_INET6, .timeout = EDDY_SEC(2));
    CHECK_STR(addresses_of(loop, "slow", NULL), "127.0.0.1:0");
    CHECK_STR(addresses_of(loop, "slow", ipv6), "can't look up slow: timed out after 2 s");
    CHECK_EQ(first.error, -ETIMEDOUT);
    CHECK(eddy_lookup_addresses(loop, "slow", ipv6, note, &second));
    CHECK_OK(eddy_set_resolver(loop, NULL, NULL));
    CHECK_TRACE("slow/4 slow/6 abandoned abandoned release");
    CHECK_OK(eddy_run(loop));
    CHECK(second.calls == 1 && second.error == -ECANCELED);
}

static void check_failing_allocations(const eddy_resolver *resolver, const char *host, size_t count)
{
    bool failed = true;
    for (size_t successes = 0; failed; successes++) {
        eddy_loop *loop = eddy_loop_new(NULL);
        CHECK_OK(eddy_set_resolver(loop, resolver, loop));
        first = (struct outcome){0};
        fail_one_allocation(successes);
        eddy_lookup lookup = eddy_lookup_addresses(loop, host, NULL, note, &first);
        CHECK(lookup || errno == ENOMEM);
        while (eddy_run(loop) < 0)
            continue;
        failed = stop_failing_allocations();
        CHECK_EQ(first.calls, lookup != 0);
        CHECK(first.count == count || (failed && (!lookup || first.error == -ENOMEM)));
        CHECK_OK(eddy_loop_free(loop));
        take_trace();
    }
}

THREADED_TEST_ONCE(lookup, every_allocation_may_fail)
{
    mock_ipv4 = (struct mock_family){.addresses = {"127.0.0.1", "127.0.0.2", "127.0.0.3"}};
    check_failing_allocations(NULL, "mock.test", 3);
    check_failing_allocations(&own, "many", 40);
    while (live_blocks())
        work_for(EDDY_US(200));
}
