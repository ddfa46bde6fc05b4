/* A loop on each of several threads: starting them in turn, sharing their servers, and stopping. */
#include "address.h"
#include "server.h"

#include "base/descriptor.h"
#include "base/list.h"
#include "base/thread.h"
#include "transport/system.h"

#include <eddy/layer.h>
#include <eddy/threads.h>

#include <sched.h>
#include <string.h>

enum {
    MOST_THREADS = 4096
};

struct eddy_thread {
    struct group *group;
    /* NULL unless it may be notified. */
    eddy_loop *loop;
    pthread_t id;
};

/* One thread's server for an address. */
struct share {
    list_link link;
    const eddy_thread *thread;
    /* NULL once it has closed. */
    eddy_server *server;
    bool is_original;
    char address[];
};

struct group {
    eddy_setup_fn setup;
    void *arg;
    size_t count;
    /* Only set-ups add to it. */
    list_link shares;
    pthread_mutex_t lock;
    pthread_cond_t was_set_up, may_go_on;
    /* How many threads have been set up, and how many of those have yet to finish running. */
    size_t ready, running;
    bool has_started, is_stopping;
    int error;
    char message[512];
    eddy_thread threads[];
};

#ifdef __linux__
/* Here a port can be opened to sharing after it is bound, and the kernel spreads the load. */
#define SHARES_PORTS true

static long count_processors(void)
{
    cpu_set_t usable;
    return sched_getaffinity(0, sizeof usable, &usable) == 0 ? CPU_COUNT(&usable)
                                                             : sysconf(_SC_NPROCESSORS_ONLN);
}
#else
#define SHARES_PORTS false

static long count_processors(void)
{
    return sysconf(_SC_NPROCESSORS_ONLN);
}
#endif

/* Stopping. A notification, unlike a post, can't fail. */

static bool is_stopping(struct group *group)
{
    pthread_mutex_lock(&group->lock);
    bool answer = group->is_stopping;
    pthread_mutex_unlock(&group->lock);
    return answer;
}

static void notified(eddy_loop *loop, void *state)
{
    if (is_stopping(*(struct group **)state))
        eddy_stop(loop);
}

void eddy_stop_threads(eddy_thread *thread)
{
    if (!thread)
        return;
    struct group *group = thread->group;
    pthread_mutex_lock(&group->lock);
    for (size_t i = 0; i < group->count && !group->is_stopping; i++)
        eddy_notify(group->threads[i].loop);
    group->is_stopping = true;
    pthread_mutex_unlock(&group->lock);
}

static void note_result(eddy_thread *thread, int result)
{
    struct group *group = thread->group;
    if (result >= 0)
        return;
    pthread_mutex_lock(&group->lock);
    if (!group->error) {
        group->error = result;
        snprintf(group->message, sizeof group->message, "%s",
                 *eddy_last_error() ? eddy_last_error() : strerror(-result));
    }
    pthread_mutex_unlock(&group->lock);
    eddy_stop_threads(thread);
}

/* A thread's life. */

static void set_loop(eddy_thread *thread, eddy_loop *loop)
{
    pthread_mutex_lock(&thread->group->lock);
    thread->loop = loop;
    pthread_mutex_unlock(&thread->group->lock);
}

static void set_up(eddy_thread *thread)
{
    static const eddy_layer operations = {
        .size = sizeof operations, .state_size = sizeof(struct group *), .notified = notified};
    struct group *group = thread->group;
    eddy_loop *loop = eddy_loop_new(NULL);
    struct group **state = loop ? eddy_layer_state(loop, &operations) : NULL;
    int result = state ? 0 : -errno;
    if (state)
        *state = group;
    set_loop(thread, loop);
    note_result(thread, state ? group->setup(thread, group->arg) : result);

    pthread_mutex_lock(&group->lock);
    group->ready++;
    group->running++;
    pthread_cond_signal(&group->was_set_up);
    pthread_mutex_unlock(&group->lock);
}

static void run(eddy_thread *thread)
{
    struct group *group = thread->group;
    eddy_loop *loop = thread->loop;
    pthread_mutex_lock(&group->lock);
    while (!group->has_started)
        pthread_cond_wait(&group->may_go_on, &group->lock);
    pthread_mutex_unlock(&group->lock);

    if (!is_stopping(group))
        note_result(thread, eddy_run(loop));
    /* The kernel would go on giving connections to a loop that has stopped. */
    LIST_FOR_EACH (link, &group->shares) {
        struct share *share = OWNER_OF(link, struct share, link);
        if (share->thread == thread)
            eddy_server_close(share->server);
    }

    pthread_mutex_lock(&group->lock);
    if (!--group->running)
        pthread_cond_broadcast(&group->may_go_on);
    while (group->running)
        pthread_cond_wait(&group->may_go_on, &group->lock);
    group->is_stopping = true;
    pthread_mutex_unlock(&group->lock);
    note_result(thread, eddy_loop_free(loop));
    set_loop(thread, NULL);
}

static void *live(void *thread)
{
    set_up(thread);
    run(thread);
    return NULL;
}

/* Returns how many threads there are then, the caller's included. */
static size_t start_all(struct group *group)
{
    size_t started = 1;
    set_up(group->threads);
    for (; started < group->count && !is_stopping(group); started++) {
        eddy_thread *thread = &group->threads[started];
        int error = eddy_thread_start(&thread->id, 0, live, thread);
        if (error) {
            note_result(thread, eddy_fail_system(-error, "can't start thread %zu of %zu",
                                                 started + 1, group->count));
            break;
        }
        pthread_mutex_lock(&group->lock);
        while (group->ready == started)
            pthread_cond_wait(&group->was_set_up, &group->lock);
        pthread_mutex_unlock(&group->lock);
    }
    /* A Ctrl-C between two set-ups would otherwise stop some loops, and leave the rest serving. */
    for (size_t i = 1; i < started; i++)
        eddy_copy_signals(group->threads[i].loop, group->threads[i - 1].loop);
    pthread_mutex_lock(&group->lock);
    group->has_started = true;
    pthread_cond_broadcast(&group->may_go_on);
    pthread_mutex_unlock(&group->lock);
    return started;
}

static void free_group(struct group *group)
{
    while (!list_is_empty(&group->shares))
        eddy_free(OWNER_OF(list_shift(&group->shares), struct share, link));
    pthread_cond_destroy(&group->was_set_up);
    pthread_cond_destroy(&group->may_go_on);
    pthread_mutex_destroy(&group->lock);
    eddy_free(group);
}

int eddy_run_threads(size_t count, eddy_setup_fn setup, void *arg)
{
    if (!setup)
        return eddy_fail(EINVAL, "can't run threads: the set-up is NULL");
    if (count > MOST_THREADS)
        return eddy_fail(EINVAL, "can't run %zu threads: the most is %d", count, MOST_THREADS);
    if (!count) {
        long processors = count_processors();
        count = processors > 0 ? (size_t)processors : 1;
    }
    struct group *group = eddy_alloc(sizeof *group + count * sizeof *group->threads);
    if (!group)
        return -ENOMEM;
    *group = (struct group){.setup = setup,
                            .arg = arg,
                            .count = count,
                            .lock = PTHREAD_MUTEX_INITIALIZER,
                            .was_set_up = PTHREAD_COND_INITIALIZER,
                            .may_go_on = PTHREAD_COND_INITIALIZER};
    list_init(&group->shares);
    for (size_t i = 0; i < count; i++)
        group->threads[i].group = group;

    size_t started = start_all(group);
    run(group->threads);
    for (size_t i = 1; i < started; i++)
        pthread_join(group->threads[i].id, NULL);
    int error = group->error ? eddy_fail(-group->error, "%s", group->message) : 0;
    free_group(group);
    return error;
}

/* Sharing a server. */

/* A thread's second server for an address, such as port 0, joins the second that was made. */
static const eddy_server *find_original(const eddy_thread *thread, const char *address)
{
    size_t own = 0;
    LIST_FOR_EACH (link, &thread->group->shares) {
        const struct share *share = OWNER_OF(link, struct share, link);
        own += share->thread == thread && strcmp(share->address, address) == 0;
    }
    LIST_FOR_EACH (link, &thread->group->shares) {
        const struct share *share = OWNER_OF(link, struct share, link);
        if (share->is_original && strcmp(share->address, address) == 0 && !own--)
            return share->server;
    }
    return NULL;
}

/* An inherited socket isn't ours to change. Its address is the only one that isn't bound here. */
static bool has_own_port(const eddy_server *original, const char *address)
{
    struct endpoint endpoint;
    return eddy_server_port(original) &&
           eddy_endpoint_parse_as(&endpoint, address, SOCK_STREAM) == 0 &&
           eddy_endpoint_descriptor(&endpoint) < 0;
}

/* The original was bound alone, so a port that another program has is still refused. */
static eddy_server *join(eddy_loop *loop, const eddy_server *original, const char *address,
                         const eddy_server_options *given)
{
    eddy_server_options options;
    if (eddy_copy_sized(&options, sizeof options, given, "eddy_server_options"))
        return NULL;
    options.size = sizeof options;
    options.reuse_port = true;
    if (SHARES_PORTS && has_own_port(original, address) &&
        eddy_socket_share_port(eddy_server_socket(original)) == 0)
        return eddy_listen(loop, eddy_server_address(original), &options);

    int fd = fd_duplicate(eddy_server_socket(original));
    if (fd < 0) {
        eddy_fail_system(errno, "can't share %s", eddy_server_address(original));
        return NULL;
    }
    eddy_server *server = eddy_listen_fd(loop, fd, given);
    if (!server)
        close(fd);
    return server;
}

static void forget_server(eddy_server *server, void *share)
{
    (void)server;
    ((struct share *)share)->server = NULL;
}

static bool is_being_set_up(eddy_thread *thread)
{
    pthread_mutex_lock(&thread->group->lock);
    bool answer = thread->group->ready == eddy_thread_index(thread);
    pthread_mutex_unlock(&thread->group->lock);
    return answer;
}

eddy_server *eddy_thread_listen(eddy_thread *thread, const char *address,
                                const eddy_server_options *options)
{
    if (!thread || !address)
        return eddy_listen(eddy_thread_loop(thread), address, options);
    if (!is_being_set_up(thread)) {
        eddy_fail(EINVAL, "can't listen on %s: threads share a server only in their set-up",
                  address);
        return eddy_fail_to_make("socket server");
    }
    size_t size = strlen(address) + 1;
    struct share *share = eddy_alloc(sizeof *share + size);
    if (!share)
        return eddy_fail_to_make("socket server");
    const eddy_server *original = find_original(thread, address);
    eddy_server *server = original ? join(thread->loop, original, address, options)
                                   : eddy_listen(thread->loop, address, options);
    if (!server || eddy_server_on_close(server, forget_server, share)) {
        int error = errno;
        eddy_server_close(server);
        eddy_free(share);
        errno = error;
        return eddy_fail_to_make("socket server");
    }
    *share = (struct share){.thread = thread, .server = server, .is_original = !original};
    memcpy(share->address, address, size);
    list_append(&thread->group->shares, &share->link);
    return server;
}

/* Facts. */

eddy_loop *eddy_thread_loop(const eddy_thread *thread)
{
    if (thread)
        return thread->loop;
    eddy_fail_null("thread");
    return eddy_fail_to_make("loop");
}

size_t eddy_thread_index(const eddy_thread *thread)
{
    return thread ? (size_t)(thread - thread->group->threads) : 0;
}

size_t eddy_thread_count(const eddy_thread *thread)
{
    return thread ? thread->group->count : 0;
}
