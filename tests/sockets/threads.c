/* A loop on each of several threads. */
#include "rig.h"

#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>

enum {
    THREADS = 3,
    MOST_CLIENTS = 3000,
};

static eddy_thread *threads[THREADS];
static size_t set_up_count;
static atomic_int calls, frees;

static void count_run(eddy_loop *loop, void *arg)
{
    (void)loop, (void)arg;
    CHECK_EQ(set_up_count, THREADS);
    calls++;
}

static void count_free(eddy_loop *loop, void *arg)
{
    (void)loop, (void)arg;
    frees++;
}

static int take_turn(eddy_thread *thread, void *failing)
{
    static pthread_t ids[THREADS];
    size_t index = eddy_thread_index(thread);
    CHECK_EQ(index, set_up_count++);
    CHECK_EQ(eddy_thread_count(thread), THREADS);
    ids[index] = pthread_self();
    CHECK(!index || !pthread_equal(ids[index], ids[index - 1]));
    CHECK_OK(eddy_on_free(eddy_thread_loop(thread), count_free, NULL));
    CHECK_OK(eddy_defer(eddy_thread_loop(thread), count_run, NULL));
    return failing && index == 1 ? eddy_fail(ENOENT, "no luck on thread %zu", index) : 0;
}

THREADED_TEST(threads, are_set_up_in_turn_and_end_when_their_work_does)
{
    (void)loop;
    CHECK_OK(eddy_run_threads(THREADS, take_turn, NULL));
    CHECK(calls == THREADS && frees == THREADS);
}

static void hear_once(eddy_loop *loop, int signo, void *arg)
{
    eddy_remove_signal(loop, signo, hear_once, arg);
    calls++;
}

static void stop_soon(eddy_loop *loop, void *arg)
{
    (void)arg;
    eddy_stop(loop);
}

/* The thread in the middle doesn't listen, and mustn't break the chain. */
static int signal_while_starting(eddy_thread *thread, void *arg)
{
    eddy_loop *loop = eddy_thread_loop(thread);
    if (eddy_thread_index(thread) != 1)
        CHECK_OK(eddy_add_signal(loop, SIGUSR1, hear_once, arg));
    if (eddy_thread_index(thread) == 0)
        CHECK_OK(raise(SIGUSR1));
    return eddy_immediate(loop, stop_soon, NULL);
}

THREADED_TEST(threads, all_hear_a_signal_that_comes_between_set_ups)
{
    (void)loop;
    CHECK_OK(eddy_run_threads(THREADS, signal_while_starting, NULL));
    CHECK_EQ(calls, THREADS - 1);
}

THREADED_TEST_ONCE(threads, a_failed_start_is_reported_and_nothing_runs)
{
    CHECK_EQ(eddy_run_threads(THREADS, take_turn, label("failing")), -ENOENT);
    CHECK_STR(eddy_last_error(), "no luck on thread 1");
    CHECK(set_up_count == 2 && calls == 0 && frees == 2);
    CHECK_EQ(eddy_run_threads(1, NULL, NULL), -EINVAL);
    CHECK_EQ(eddy_run_threads(SIZE_MAX, take_turn, NULL), -EINVAL);
    setenv("EDDY_BACKEND", "nonesuch", 1);
    CHECK_EQ(eddy_run_threads(0, take_turn, NULL), -ENOENT);
    CHECK_CONTAINS(eddy_last_error(), "nonesuch");
}

static char bound[EDDY_ADDRESS_SIZE];
static pthread_t client;

/* All but the first answer once and stop, so that the next connection must find another. */
static void answer(eddy_stream *stream, void *thread)
{
    eddy_stream_printf(stream, "%zu", eddy_thread_index(thread));
    eddy_stream_finish(stream);
    CHECK(!eddy_thread_listen(thread, "0", NULL) && errno == EINVAL);
    if (eddy_thread_index(thread))
        eddy_stop(eddy_thread_loop(thread));
}

static void *meet_every_thread(void *arg)
{
    (void)arg;
    for (unsigned met = 0, tries = 0; met != (1U << THREADS) - 1; tries++) {
        CHECK_LE(tries, MOST_CLIENTS);
        eddy_address target;
        CHECK_OK(eddy_address_parse(&target, bound));
        int fd = socket(target.any.sa_family, SOCK_STREAM, 0);
        char digit;
        /* A connection may be reset by the closing of a thread that has had its turn. */
        if (connect(fd, &target.any, target.length) == 0 && read(fd, &digit, 1) == 1)
            met |= 1U << (digit - '0');
        close(fd);
    }
    eddy_stop_threads(threads[1]);
    return NULL;
}

static void join_client(eddy_loop *loop, void *arg)
{
    (void)loop, (void)arg;
    join_thread(client);
}

static eddy_server *first_server;

static void answer_and_rest(eddy_stream *stream, void *thread)
{
    answer(stream, thread);
    /* On a socket that all share, the first thread might otherwise always be quickest. */
    if (!eddy_thread_index(thread) && !eddy_server_port(first_server))
        eddy_server_pause(first_server);
}

static int serve(eddy_thread *thread, void *address)
{
    size_t index = eddy_thread_index(thread);
    threads[index] = thread;
    eddy_hold(eddy_thread_loop(thread));
    eddy_server *server = eddy_thread_listen(thread, address, NULL);
    CHECK_OK(eddy_server_on_connection(server, answer_and_rest, thread));
    if (!index) {
        first_server = server;
        snprintf(bound, sizeof bound, "%s", eddy_server_address(server));
        CHECK_OK(eddy_on_free(eddy_thread_loop(thread), join_client, NULL));
    }
    CHECK_STR(eddy_server_address(server), bound);
    if (index == THREADS - 1)
        client = start_thread(meet_every_thread, NULL);
    return 0;
}

THREADED_TEST(threads, share_port_zero)
{
    (void)loop;
    CHECK_OK(eddy_run_threads(THREADS, serve, label("0")));
}

THREADED_TEST(threads, share_a_unix_socket_and_remove_its_file)
{
    (void)loop;
    char address[EDDY_ADDRESS_SIZE];
    snprintf(address, sizeof address, "unix:%s", scratch_path());
    CHECK_OK(eddy_run_threads(THREADS, serve, address));
    remove_scratch_folder();
}

static int only_listen(eddy_thread *thread, void *address)
{
    eddy_server *server = eddy_thread_listen(thread, address, NULL);
    if (eddy_thread_index(thread) == THREADS - 1)
        eddy_stop_threads(thread);
    return eddy_server_on_connection(server, echo_back, NULL);
}

THREADED_TEST_ONCE(threads, share_an_inherited_socket_and_leave_its_options_alone)
{
    int listener = listen_on_loopback(&(int){0});
    char address[32];
    snprintf(address, sizeof address, "fd:%d", dup(listener));
    CHECK_OK(eddy_run_threads(THREADS, only_listen, address));
    CHECK_EQ(socket_option(listener, SOL_SOCKET, SO_REUSEPORT), 0);
}

static int listen_twice(eddy_thread *thread, void *arg)
{
    static int ports[2];
    for (int i = 0; i < 2; i++) {
        int port = eddy_server_port(eddy_thread_listen(thread, "0", NULL));
        ports[i] = ports[i] ? ports[i] : port;
        CHECK(port && port == ports[i]);
    }
    CHECK_NE(ports[0], ports[1]);
    if (eddy_thread_index(thread) == 1) {
        char address[32];
        snprintf(address, sizeof address, "%d", ports[0]);
        *(int *)arg = eddy_run_threads(THREADS, only_listen, address);
        eddy_stop_threads(thread);
    }
    return 0;
}

THREADED_TEST_ONCE(threads, keep_their_ports_apart_and_to_themselves)
{
    int second_group = 0;
    CHECK_OK(eddy_run_threads(2, listen_twice, &second_group));
    CHECK_EQ(second_group, -EADDRINUSE);
}

THREADED_TEST_ONCE(threads, any_allocation_may_fail)
{
    char address[EDDY_ADDRESS_SIZE];
    snprintf(address, sizeof address, "unix:%s", scratch_path());
    for (size_t successes = 0;; successes++) {
        fail_one_allocation(successes);
        int result = eddy_run_threads(THREADS, only_listen, address);
        if (!stop_failing_allocations()) {
            CHECK(result == 0 && successes > THREADS);
            break;
        }
        CHECK(result == 0 || result == -ENOMEM);
    }
    remove_scratch_folder();
}
