#include "system_resolver.h"

#include "base/list.h"
#include "work/work_lookup.h"

#include <eddy/layer.h>

#include <errno.h>
#include <fcntl.h>
#include <netdb.h>
#include <pthread.h>
#include <stdatomic.h>
#include <string.h>
#include <unistd.h>

enum stage {
    WAITING,
    RUNNING,
    OVER,
};

/* What the system said: 0 or an EAI_* code, and the errno that goes with EAI_SYSTEM. */
struct outcome {
    int status, system_error;
};

/* It has its own copy of everything, because its thread may outlive the query and the loop. */
struct system_query {
    /* One for the query, and one for the pool. */
    atomic_int users;
    pid_t pid;
    struct question question;

    /* The loop's. `job` is 0 once it is done or abandoned. */
    eddy_loop *loop;
    eddy_query *query;
    eddy_job job;
    list_link link;

    /* The thread's, until the stage is OVER. */
    struct outcome outcome;
    struct addrinfo *found;
    char name[HOST_SIZE];

    pthread_mutex_t lock;
    enum stage stage;
    /* The pool says nothing about an abandoned job, so its thread wakes the loop itself. */
    bool wakes_loop;
};

struct tasks {
    list_link pooled, abandoned;
};

static const eddy_layer layer;

/* Out of descriptors, the system says "no such name", "try again" or "invalid argument". */
static struct outcome outcome_of(int status)
{
    struct outcome outcome = {status, errno};
    if (!status)
        return outcome;
    int probe = open("/dev/null", O_RDONLY | O_CLOEXEC);
    if (probe >= 0)
        close(probe);
    else if (errno == EMFILE || errno == ENFILE)
        outcome = (struct outcome){EAI_SYSTEM, errno};
    return outcome;
}

static struct outcome find_addresses(const char *name, int family, struct addrinfo **found)
{
    struct addrinfo hints = {.ai_family = family, .ai_socktype = SOCK_STREAM};
    int status = getaddrinfo(name, NULL, &hints, found);
    if (status)
        *found = NULL;
    return outcome_of(status);
}

static struct outcome find_name(const eddy_address *address, char name[HOST_SIZE])
{
    int status = getnameinfo(&address->any, address->length, name, HOST_SIZE, NULL, 0, NI_NAMEREQD);
    return outcome_of(status);
}

static int error_of(struct outcome outcome)
{
    switch (outcome.status) {
    case 0:
        return 0;
    case EAI_AGAIN:
        return -EAGAIN;
    case EAI_MEMORY:
        return -ENOMEM;
    case EAI_FAIL:
        return -EIO;
    case EAI_SYSTEM:
        return outcome.system_error ? -outcome.system_error : -EIO;
    default:
        return -ENOENT;
    }
}

int eddy_resolve_now(struct endpoint *endpoint, const char *action)
{
    struct addrinfo *found;
    struct outcome outcome = find_addresses(endpoint->host, AF_INET, &found);
    if (!found)
        outcome = find_addresses(endpoint->host, AF_INET6, &found);
    if (!found && outcome.status == EAI_SYSTEM)
        return eddy_fail_system(-error_of(outcome), "can't %s %s: the look-up failed", action,
                                endpoint->text);
    if (!found) {
        outcome.status = outcome.status ? outcome.status : EAI_NONAME;
        return eddy_fail(-error_of(outcome), "can't %s %s: %s", action, endpoint->text,
                         gai_strerror(outcome.status));
    }
    int error = eddy_address_from_sockaddr(&endpoint->address, found->ai_addr, found->ai_addrlen);
    freeaddrinfo(found);
    return error ? error : eddy_address_set_port(&endpoint->address, endpoint->port);
}

static void let_go(void *arg)
{
    struct system_query *task = arg;
    if (atomic_fetch_sub(&task->users, 1) > 1)
        return;
    /* A fork may have copied these halfway through a change. */
    if (task->pid == getpid()) {
        if (task->found)
            freeaddrinfo(task->found);
        pthread_mutex_destroy(&task->lock);
    }
    eddy_free(task);
}

static void look_up(void *arg)
{
    struct system_query *task = arg;
    const struct question *question = &task->question;
    pthread_mutex_lock(&task->lock);
    bool wanted = task->stage == WAITING;
    task->stage = RUNNING;
    pthread_mutex_unlock(&task->lock);
    if (!wanted)
        return;
    task->outcome = question->family
                        ? find_addresses(question->name, question->family, &task->found)
                        : find_name(&question->address, task->name);
    pthread_mutex_lock(&task->lock);
    task->stage = OVER;
    if (task->wakes_loop)
        eddy_notify(task->loop);
    pthread_mutex_unlock(&task->lock);
}

/* Returns the stage. One that hasn't begun never will, and in a forked child none is running. */
static enum stage check(struct system_query *task, bool wakes_loop)
{
    if (task->pid != getpid())
        return WAITING;
    pthread_mutex_lock(&task->lock);
    enum stage stage = task->stage;
    if (stage == WAITING)
        task->stage = RUNNING;
    task->wakes_loop = wakes_loop;
    pthread_mutex_unlock(&task->lock);
    return stage;
}

static void end(struct system_query *task, bool answered)
{
    eddy_abandon_lookup(task->loop, task->job);
    list_remove(&task->link);
    if (answered) {
        int status = task->outcome.status;
        for (const struct addrinfo *at = task->found; at; at = at->ai_next)
            eddy_query_add_address(task->query, at->ai_addr, at->ai_addrlen);
        if (!status)
            eddy_query_set_name(task->query, task->name);
        eddy_query_end(task->query, error_of(task->outcome),
                       status && status != EAI_SYSTEM ? gai_strerror(status) : NULL);
    } else {
        eddy_query_end(task->query, -ECANCELED, NULL);
    }
    let_go(task);
}

static void looked_up(eddy_loop *loop, int status, void *arg)
{
    (void)loop;
    struct system_query *task = arg;
    task->job = 0;
    /* The query still holds it. */
    atomic_fetch_sub(&task->users, 1);
    end(task, status == 0);
}

struct system_query *eddy_system_query_start(eddy_loop *loop, eddy_query *query,
                                             const struct question *question)
{
    struct tasks *tasks = eddy_layer_state(loop, &layer);
    if (tasks && !tasks->pooled.next) {
        list_init(&tasks->pooled);
        list_init(&tasks->abandoned);
    }
    struct system_query *task = tasks ? eddy_alloc(sizeof *task) : NULL;
    if (!task)
        return NULL;
    *task = (struct system_query){.users = 2,
                                  .pid = getpid(),
                                  .question = *question,
                                  .loop = loop,
                                  .query = query,
                                  .lock = PTHREAD_MUTEX_INITIALIZER};
    task->job = eddy_add_lookup(loop, look_up, looked_up, let_go, task);
    if (!task->job) {
        eddy_free(task);
        return NULL;
    }
    list_append(&tasks->pooled, &task->link);
    return task;
}

void eddy_system_query_abandon(struct system_query *task)
{
    enum stage stage = check(task, true);
    if (stage != RUNNING) {
        end(task, stage == OVER);
        return;
    }
    struct tasks *tasks = eddy_layer_state(task->loop, &layer);
    eddy_abandon_lookup(task->loop, task->job);
    task->job = 0;
    list_remove(&task->link);
    list_append(&tasks->abandoned, &task->link);
}

/* There are no more of these than the pool has threads. */
static void collect_abandoned(eddy_loop *loop, void *state)
{
    (void)loop;
    list_link *head = &((struct tasks *)state)->abandoned;
    for (list_link *link = head->next, *next; link != head; link = next) {
        struct system_query *task = OWNER_OF(link, struct system_query, link);
        next = link->next;
        if (check(task, true) == OVER)
            end(task, true);
    }
}

static void cancel_each(list_link *head)
{
    while (!list_is_empty(head)) {
        struct system_query *task = OWNER_OF(list_shift(head), struct system_query, link);
        check(task, false);
        end(task, false);
    }
}

static void cancel_all(eddy_loop *loop, void *state)
{
    (void)loop;
    struct tasks *tasks = state;
    cancel_each(&tasks->pooled);
    cancel_each(&tasks->abandoned);
}

static void restart(eddy_loop *loop, void *state, bool forked)
{
    if (forked)
        cancel_all(loop, state);
}

static const eddy_layer layer = {
    .size = sizeof layer,
    .state_size = sizeof(struct tasks),
    .notified = collect_abandoned,
    .restarted = restart,
    .shutdown = cancel_all,
};
