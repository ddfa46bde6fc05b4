/*
 * A look-up is what a caller waits for, and a query is what a resolver works on. A look-up waits
 * for one query in each family, and equal look-ups wait for the same ones.
 */
#include "resolver.h"

#include "system_resolver.h"

#include "base/hash.h"

#include <eddy/layer.h>

#include <inttypes.h>
#include <stdio.h>

#define DEFAULT_TIMEOUT EDDY_SEC(30)

enum {
    FAMILIES = 2,
    /* More than fit in the largest DNS message. */
    MOST_IN_ANSWER = 4096,
};

struct lookups {
    eddy_loop *loop;
    eddy_resolver resolver;
    void *arg;
    /* Open queries by their question, and look-ups by their id. */
    hash_table queries, ids;
    /* The open queries of `resolver`, and the look-ups before and after they have an outcome. */
    list_link asked, waiting, due;
    eddy_lookup last_id;
    /* How many of the resolver's operations are running. */
    unsigned calls;
};

/* It is freed once it has ended and no look-up waits for it. */
struct eddy_query {
    struct lookups *lookups;
    struct question question;
    hash_link by_question;
    list_link asked, waits;
    /* Set while the default resolver is at work on it. */
    struct system_query *task;
    bool ended;
    int error;
    char reason[REASON_SIZE], name[HOST_SIZE];
    eddy_address *addresses;
    size_t count;
};

struct wait {
    list_link link;
    eddy_query *query;
    struct lookup *lookup;
    /* Whether it is counted as work on another thread. */
    bool counted;
};

struct lookup {
    struct lookups *lookups;
    eddy_lookup id;
    hash_link by_id;
    list_link link;
    struct endpoint endpoint;
    int family;
    bool reverse, due, cancelled;
    eddy_ns timeout;
    eddy_timer timer;
    struct wait waits[FAMILIES];
    /* One of the two is set. */
    eddy_lookup_fn fn;
    eddy_answer_fn answer_fn;
    void *arg;
};

static const eddy_layer layer;

static struct lookups *lookups_of(eddy_loop *loop)
{
    struct lookups *lookups = eddy_layer_state(loop, &layer);
    if (lookups && !lookups->loop) {
        lookups->loop = loop;
        list_init(&lookups->asked);
        list_init(&lookups->waiting);
        list_init(&lookups->due);
    }
    return lookups;
}

static void make_due(struct lookup *lookup)
{
    struct lookups *lookups = lookup->lookups;
    if (lookup->due)
        return;
    lookup->due = true;
    list_remove(&lookup->link);
    list_append(&lookups->due, &lookup->link);
    eddy_request_phases(lookups->loop,
                        eddy_loop_is_closing(lookups->loop) ? EDDY_PHASE_CLOSE : EDDY_PHASE_IO);
}

static void make_due_if_answered(struct lookup *lookup)
{
    for (unsigned i = 0; i < FAMILIES; i++)
        if (lookup->waits[i].query && !lookup->waits[i].query->ended)
            return;
    make_due(lookup);
}

static void count_wait(struct wait *wait, bool counted)
{
    eddy_count_pending(wait->lookup->lookups->loop, EDDY_PENDING_JOB, counted - wait->counted);
    wait->counted = counted;
}

/* Queries */

static void free_query(eddy_query *query)
{
    eddy_free(query->addresses);
    eddy_free(query);
}

void eddy_query_add_address(eddy_query *query, const struct sockaddr *address, size_t length)
{
    eddy_address added;
    if (!query || query->count == MOST_IN_ANSWER ||
        eddy_address_from_sockaddr(&added, address, length) ||
        added.any.sa_family != query->question.family)
        return;
    eddy_address_set_port(&added, 0);
    for (size_t i = 0; i < query->count; i++)
        if (eddy_address_compare(&added, &query->addresses[i]) == 0)
            return;
    /* The array is full whenever its count is 0 or a power of two. */
    if (!(query->count & (query->count - 1))) {
        eddy_address *more =
            eddy_resize(query->addresses, query->count ? 2 * query->count : 1, sizeof *more);
        if (!more) {
            query->error = -ENOMEM;
            return;
        }
        query->addresses = more;
    }
    query->addresses[query->count++] = added;
}

void eddy_query_set_name(eddy_query *query, const char *name)
{
    if (query && name && !query->question.family && eddy_is_host_name(name))
        snprintf(query->name, sizeof query->name, "%s", name);
}

static void explain(eddy_query *query, const char *reason)
{
    if (!reason && query->error == -ENOENT)
        reason = query->question.family ? "it has no address" : "it has no name";
    if (!reason) {
        eddy_fail_system(-query->error, "the look-up failed");
        reason = eddy_last_error();
    }
    snprintf(query->reason, sizeof query->reason, "%s", reason);
}

void eddy_query_end(eddy_query *query, int error, const char *reason)
{
    if (!query)
        return;
    hash_remove(&query->lookups->queries, &query->by_question);
    list_remove(&query->asked);
    query->ended = true;
    query->task = NULL;
    if (list_is_empty(&query->waits)) {
        free_query(query);
        return;
    }
    if (error)
        query->error = error < 0 ? error : -error;
    else if (!query->error && !query->count && !*query->name)
        query->error = -ENOENT;
    if (query->error) {
        query->count = 0;
        explain(query, error ? reason : NULL);
    }
    LIST_FOR_EACH (link, &query->waits) {
        struct wait *wait = OWNER_OF(link, struct wait, link);
        count_wait(wait, false);
        make_due_if_answered(wait->lookup);
    }
}

static bool is_replaced(const struct lookups *lookups, const struct question *question)
{
    return question->family ? lookups->resolver.find_addresses != NULL
                            : lookups->resolver.find_name != NULL;
}

/* Returns the open query for `question`, or makes one that has yet to be asked. */
static eddy_query *query_for(struct lookups *lookups, const struct question *question, bool *made)
{
    uint64_t hash = hash_bytes((uintptr_t)lookups, question->name, strlen(question->name));
    HASH_FOR_EACH (link, &lookups->queries, hash) {
        eddy_query *query = OWNER_OF(link, eddy_query, by_question);
        if (query->question.family == question->family &&
            strcmp(query->question.name, question->name) == 0 &&
            !(query->task && is_replaced(lookups, question)))
            return query;
    }
    eddy_query *query = eddy_alloc(sizeof *query);
    if (!query || hash_add(&lookups->queries, &query->by_question, hash)) {
        eddy_free(query);
        return NULL;
    }
    query->lookups = lookups;
    query->question = *question;
    list_init(&query->asked);
    list_init(&query->waits);
    *made = true;
    return query;
}

static void ask_replacement(eddy_query *query)
{
    struct lookups *lookups = query->lookups;
    const eddy_resolver *resolver = &lookups->resolver;
    const struct question *question = &query->question;
    list_append(&lookups->asked, &query->asked);
    eddy_any_fn fn =
        question->family ? (eddy_any_fn)resolver->find_addresses : (eddy_any_fn)resolver->find_name;
    bool timed =
        eddy_handler_begin(lookups->loop, "resolver", "family", (uint64_t)question->family, fn);
    lookups->calls++;
    if (question->family)
        resolver->find_addresses(query, question->name, question->family, lookups->arg);
    else
        resolver->find_name(query, &question->address, lookups->arg);
    lookups->calls--;
    if (timed)
        eddy_handler_end(lookups->loop);
}

static void ask(eddy_query *query)
{
    if (is_replaced(query->lookups, &query->question))
        ask_replacement(query);
    else if (!(query->task =
                   eddy_system_query_start(query->lookups->loop, query, &query->question)))
        eddy_query_end(query, -errno, eddy_last_error());
}

static void leave(struct wait *wait)
{
    eddy_query *query = wait->query;
    if (!query)
        return;
    count_wait(wait, false);
    wait->query = NULL;
    list_remove(&wait->link);
    struct lookups *lookups = query->lookups;
    if (!list_is_empty(&query->waits))
        return;
    if (query->ended) {
        free_query(query);
    } else if (query->task) {
        eddy_system_query_abandon(query->task);
    } else if (list_is_empty(&query->asked)) {
        eddy_query_end(query, -ECANCELED, NULL);
    } else if (lookups->resolver.abandoned) {
        lookups->calls++;
        lookups->resolver.abandoned(query, lookups->arg);
        lookups->calls--;
    }
}

/* Look-ups */

/* After this its id is dead, and only free_lookup() remains. */
static void retire(struct lookup *lookup)
{
    struct lookups *lookups = lookup->lookups;
    hash_remove(&lookups->ids, &lookup->by_id);
    list_remove(&lookup->link);
    /* A query that ends from now on must not list it again. */
    lookup->due = true;
    eddy_cancel_timer(lookups->loop, lookup->timer);
    eddy_count_pending(lookups->loop, EDDY_PENDING_OBJECT, -1);
}

static void free_lookup(struct lookup *lookup)
{
    for (unsigned i = 0; i < FAMILIES; i++)
        leave(&lookup->waits[i]);
    eddy_free(lookup);
}

/* Returns 0 if there is an answer, and otherwise the failure that says most. */
static int judge(const struct lookup *lookup, char reason[REASON_SIZE])
{
    if (lookup->cancelled) {
        snprintf(reason, REASON_SIZE, "the look-up was cancelled");
        return -ECANCELED;
    }
    if (!lookup->waits[0].query) {
        snprintf(reason, REASON_SIZE, "it is of another family");
        return !lookup->family || lookup->family == lookup->endpoint.address.any.sa_family
                   ? 0
                   : -ENOENT;
    }
    int error = 0;
    for (unsigned i = 0; i < FAMILIES && lookup->waits[i].query; i++) {
        const eddy_query *query = lookup->waits[i].query;
        if (query->ended && !query->error)
            return 0;
        if (error && error != -ENOENT)
            continue;
        error = query->ended ? query->error : -ETIMEDOUT;
        if (query->ended)
            snprintf(reason, REASON_SIZE, "%s", query->reason);
        else
            snprintf(reason, REASON_SIZE, "timed out after %g s",
                     (double)lookup->timeout / (double)EDDY_SEC(1));
    }
    return error;
}

/* Copies up to `most` addresses, and returns how many there are. */
static size_t gather(const struct lookup *lookup, eddy_address *addresses, size_t most)
{
    size_t count = 0;
    if (!lookup->waits[0].query && count++ < most)
        addresses[0] = lookup->endpoint.address;
    for (unsigned i = 0; i < FAMILIES; i++) {
        const eddy_query *query = lookup->waits[i].query;
        for (size_t at = 0; query && query->ended && at < query->count; at++, count++)
            if (count < most) {
                addresses[count] = query->addresses[at];
                eddy_address_set_port(&addresses[count], lookup->endpoint.port);
            }
    }
    return count;
}

static void tell_program(const struct lookup *lookup, struct answer *answer)
{
    eddy_loop *loop = lookup->lookups->loop;
    eddy_address *all = NULL;
    if (answer->count > MOST_ADDRESSES) {
        if ((all = eddy_resize(NULL, answer->count, sizeof *all)))
            gather(lookup, all, answer->count);
        else
            *answer = (struct answer){.error = -ENOMEM, .reason = "out of memory"};
    }
    char message[ENDPOINT_SIZE + REASON_SIZE + 32] = "";
    if (answer->error)
        snprintf(message, sizeof message, "can't look up %s: %s", lookup->endpoint.text,
                 answer->reason);
    eddy_lookup_result result = {
        .size = sizeof result,
        .error = answer->error,
        .message = message,
        .addresses = all ? all : answer->addresses,
        .count = answer->count,
        .name = lookup->reverse && !answer->error ? lookup->waits[0].query->name : "",
    };
    bool timed =
        eddy_handler_begin(loop, "look-up result", "look-up", lookup->id, (eddy_any_fn)lookup->fn);
    lookup->fn(loop, &result, lookup->arg);
    if (timed)
        eddy_handler_end(loop);
    eddy_free(all);
}

static void deliver(struct lookup *lookup)
{
    retire(lookup);
    struct answer answer = {0};
    answer.error = judge(lookup, answer.reason);
    if (!answer.error)
        answer.count = gather(lookup, answer.addresses, MOST_ADDRESSES);
    if (lookup->fn) {
        tell_program(lookup, &answer);
    } else {
        answer.count = answer.count < MOST_ADDRESSES ? answer.count : MOST_ADDRESSES;
        lookup->answer_fn(lookup->family, &answer, lookup->arg);
    }
    free_lookup(lookup);
}

static void deliver_due(eddy_loop *loop, void *state)
{
    (void)loop;
    list_link due;
    list_move(&due, &((struct lookups *)state)->due);
    while (!list_is_empty(&due))
        deliver(OWNER_OF(list_shift(&due), struct lookup, link));
}

static void timed_out(eddy_loop *loop, eddy_timer timer, void *arg)
{
    (void)loop;
    (void)timer;
    make_due(arg);
}

static struct question question_of(const struct lookup *lookup, unsigned index)
{
    struct question question = {.address = lookup->endpoint.address};
    if (!lookup->reverse)
        question.family = lookup->family ? lookup->family : index ? AF_INET6 : AF_INET;
    for (size_t i = 0; lookup->endpoint.host[i]; i++) {
        char letter = lookup->endpoint.host[i];
        question.name[i] = (char)(letter >= 'A' && letter <= 'Z' ? letter - 'A' + 'a' : letter);
    }
    return question;
}

/* Every query is joined before any is asked, since a resolver may answer on the spot. */
static bool join_queries(struct lookup *lookup)
{
    unsigned count = lookup->family || lookup->reverse ? 1 : FAMILIES;
    if (lookup->endpoint.address.length && !lookup->reverse)
        count = 0;
    bool made[FAMILIES] = {false};
    for (unsigned i = 0; i < count; i++) {
        struct question question = question_of(lookup, i);
        struct wait *wait = &lookup->waits[i];
        wait->lookup = lookup;
        if (!(wait->query = query_for(lookup->lookups, &question, &made[i])))
            return false;
        list_append(&wait->query->waits, &wait->link);
    }
    for (unsigned i = 0; i < count; i++) {
        if (made[i])
            ask(lookup->waits[i].query);
        count_wait(&lookup->waits[i], lookup->waits[i].query->task != NULL);
    }
    make_due_if_answered(lookup);
    return true;
}

static eddy_lookup start(eddy_loop *loop, const struct lookup *model)
{
    if (eddy_loop_is_closing(loop)) {
        eddy_fail(ECANCELED, "can't look up %s: the loop is being freed", model->endpoint.text);
        return 0;
    }
    /* Otherwise it might wait for one of the parent's threads. */
    if (eddy_loop_is_inherited(loop) && eddy_loop_after_fork(loop) < 0)
        return 0;
    struct lookups *lookups = lookups_of(loop);
    struct lookup *lookup = lookups ? eddy_alloc(sizeof *lookup) : NULL;
    if (!lookup)
        return 0;
    *lookup = *model;
    lookup->lookups = lookups;
    eddy_lookup id = lookup->id = ++lookups->last_id;
    if (hash_add(&lookups->ids, &lookup->by_id, hash_number(id))) {
        eddy_free(lookup);
        return 0;
    }
    list_append(&lookups->waiting, &lookup->link);
    eddy_count_pending(loop, EDDY_PENDING_OBJECT, 1);
    if ((lookup->timeout == EDDY_FOREVER ||
         (lookup->timer = eddy_add_time_limit(loop, lookup->timeout, timed_out, lookup))) &&
        join_queries(lookup))
        return id;
    int error = errno;
    eddy_forget_lookup(loop, id);
    errno = error;
    return 0;
}

static int configure(eddy_loop *loop, struct lookup *model, const eddy_lookup_options *given)
{
    if (!loop)
        return eddy_fail_null("loop");
    if (!model->fn)
        return eddy_fail(EINVAL, "a look-up needs a callback");
    eddy_lookup_options options;
    int error = eddy_copy_sized(&options, sizeof options, given, "eddy_lookup_options");
    if (error)
        return error;
    if (options.family && options.family != AF_INET && options.family != AF_INET6)
        return eddy_fail(EINVAL, "a look-up's family is AF_INET, AF_INET6 or 0, not %d",
                         options.family);
    model->family = options.family;
    model->timeout = options.timeout > 0 ? options.timeout : DEFAULT_TIMEOUT;
    return 0;
}

eddy_lookup eddy_lookup_addresses(eddy_loop *loop, const char *host,
                                  const eddy_lookup_options *options, eddy_lookup_fn fn, void *arg)
{
    struct lookup model = {.fn = fn, .arg = arg};
    if (configure(loop, &model, options) || eddy_endpoint_parse_as(&model.endpoint, host, 0))
        return 0;
    return start(loop, &model);
}

eddy_lookup eddy_lookup_name(eddy_loop *loop, const eddy_address *address,
                             const eddy_lookup_options *options, eddy_lookup_fn fn, void *arg)
{
    struct lookup model = {.reverse = true, .fn = fn, .arg = arg};
    struct endpoint *endpoint = &model.endpoint;
    if (configure(loop, &model, options))
        return 0;
    if (!eddy_address_is_ip(address)) {
        eddy_fail(EINVAL, "only an IP address has a name to look up");
        return 0;
    }
    endpoint->address = *address;
    eddy_address_unmap(&endpoint->address);
    eddy_address_set_port(&endpoint->address, 0);
    eddy_address_format_host(address, endpoint->host, sizeof endpoint->host);
    snprintf(endpoint->text, sizeof endpoint->text, "%s", endpoint->host);
    return start(loop, &model);
}

eddy_lookup eddy_resolve(eddy_loop *loop, const struct endpoint *endpoint, int family,
                         eddy_answer_fn fn, void *arg)
{
    return start(loop, &(struct lookup){.endpoint = *endpoint,
                                        .family = family,
                                        .timeout = EDDY_FOREVER,
                                        .answer_fn = fn,
                                        .arg = arg});
}

static struct lookup *find(eddy_loop *loop, eddy_lookup id)
{
    struct lookups *lookups = loop && id ? lookups_of(loop) : NULL;
    if (!lookups)
        return NULL;
    HASH_FOR_EACH (link, &lookups->ids, hash_number(id)) {
        if (OWNER_OF(link, struct lookup, by_id)->id == id)
            return OWNER_OF(link, struct lookup, by_id);
    }
    return NULL;
}

static void cancel(struct lookup *lookup)
{
    lookup->cancelled = true;
    make_due(lookup);
}

bool eddy_cancel_lookup(eddy_loop *loop, eddy_lookup id)
{
    struct lookup *lookup = find(loop, id);
    if (!lookup || !lookup->fn || lookup->cancelled)
        return false;
    cancel(lookup);
    return true;
}

void eddy_forget_lookup(eddy_loop *loop, eddy_lookup id)
{
    struct lookup *lookup = find(loop, id);
    if (!lookup)
        return;
    retire(lookup);
    free_lookup(lookup);
}

bool eddy_answer_is_denial(const struct answer *answer)
{
    return !answer->error || answer->error == -ENOENT;
}

int eddy_answer_fail(const struct answer *answer, const char *action,
                     const struct endpoint *endpoint)
{
    return eddy_fail(answer->error ? -answer->error : ENOENT, "can't %s %s: %s", action,
                     endpoint->text, answer->error ? answer->reason : "it has no address");
}

/* The loop's resolver */

static void release_resolver(struct lookups *lookups)
{
    void (*release)(void *arg) = lookups->resolver.release;
    lookups->resolver = (eddy_resolver){0};
    lookups->calls++;
    if (release)
        release(lookups->arg);
    lookups->calls--;
    while (!list_is_empty(&lookups->asked))
        eddy_query_end(OWNER_OF(list_shift(&lookups->asked), eddy_query, asked), -ECANCELED,
                       "the resolver was replaced");
}

int eddy_set_resolver(eddy_loop *loop, const eddy_resolver *resolver, void *arg)
{
    if (!loop)
        return eddy_fail_null("loop");
    if (eddy_loop_is_closing(loop))
        return eddy_fail(ECANCELED, "can't set a resolver: the loop is being freed");
    eddy_resolver copy;
    int error = eddy_copy_sized(&copy, sizeof copy, resolver, "eddy_resolver");
    if (error)
        return error;
    struct lookups *lookups = lookups_of(loop);
    if (!lookups)
        return -errno;
    if (lookups->calls)
        return eddy_fail(EBUSY, "a resolver can't be replaced from inside its own operations");
    release_resolver(lookups);
    lookups->resolver = copy;
    lookups->arg = arg;
    return 0;
}

static void cancel_all(struct lookups *lookups)
{
    LIST_FOR_EACH (link, &lookups->due) {
        OWNER_OF(link, struct lookup, link)->cancelled = true;
    }
    while (!list_is_empty(&lookups->waiting))
        cancel(OWNER_OF(lookups->waiting.next, struct lookup, link));
}

static void restart(eddy_loop *loop, void *state, bool forked)
{
    (void)loop;
    if (forked)
        cancel_all(state);
}

static void shut_down(eddy_loop *loop, void *state)
{
    struct lookups *lookups = state;
    cancel_all(lookups);
    release_resolver(lookups);
    if (!list_is_empty(&lookups->due))
        eddy_request_phases(loop, EDDY_PHASE_CLOSE);
}

static void dump_each(const list_link *head, FILE *out)
{
    LIST_FOR_EACH (link, head) {
        const struct lookup *lookup = OWNER_OF(link, struct lookup, link);
        char name[256];
        fprintf(out, "look-up %" PRIu64 " of %s: %s\n", lookup->id, lookup->endpoint.text,
                lookup->fn ? eddy_function_name((eddy_any_fn)lookup->fn, name, sizeof name)
                           : "for a connection");
    }
}

static void dump(eddy_loop *loop, void *state, FILE *out)
{
    (void)loop;
    const struct lookups *lookups = state;
    dump_each(&lookups->due, out);
    dump_each(&lookups->waiting, out);
}

static const eddy_layer layer = {
    .size = sizeof layer,
    .state_size = sizeof(struct lookups),
    .io = deliver_due,
    .close = deliver_due,
    .restarted = restart,
    .dump = dump,
    .shutdown = shut_down,
};
