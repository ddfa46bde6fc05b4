#include "dial.h"

#include "net/resolver.h"

#include <eddy/layer.h>

#include <errno.h>
#include <stdio.h>
#include <string.h>

struct dial {
    eddy_loop *loop;
    const struct dial_events *events;
    void *arg;
    eddy_lookup lookup;
    int family;
    eddy_udp_options options;
    char target[ENDPOINT_SIZE], local[ENDPOINT_SIZE];
    /* The failure that says most so far. */
    int error;
    char message[2 * ENDPOINT_SIZE];
};

static void resolved(eddy_loop *loop, const eddy_lookup_result *result, void *arg);

static int resolve(struct dial *dial, int family)
{
    eddy_lookup_options options = {.size = sizeof options, .family = family};
    dial->family = family;
    dial->lookup = eddy_lookup_addresses(dial->loop, dial->target, &options, resolved, dial);
    return dial->lookup ? 0 : -errno;
}

static void note_failure(struct dial *dial, int error, const char *message)
{
    if (dial->error && (dial->error != -ENOENT || error == -ENOENT))
        return;
    dial->error = error;
    snprintf(dial->message, sizeof dial->message, "%s", message);
}

static void resolved(eddy_loop *loop, const eddy_lookup_result *result, void *arg)
{
    (void)loop;
    struct dial *dial = arg;
    for (size_t i = 0; i < result->count; i++) {
        int error = dial->events->found(dial->arg, &result->addresses[i], &dial->options);
        if (!error)
            return;
        note_failure(dial, error, eddy_last_error());
    }
    if (result->error)
        note_failure(dial, result->error, result->message);
    if (dial->family == AF_INET && result->error != -ECANCELED) {
        int error = resolve(dial, AF_INET6);
        if (!error)
            return;
        note_failure(dial, error, eddy_last_error());
    }
    dial->events->failed(dial->arg, eddy_fail(-dial->error, "%s", dial->message));
}

struct dial *eddy_dial_start(eddy_loop *loop, const struct endpoint *target,
                             const eddy_udp_options *options, const struct dial_events *events,
                             void *arg)
{
    struct endpoint local;
    if (options->local_address &&
        eddy_endpoint_parse_as(&local, options->local_address, SOCK_DGRAM))
        return NULL;
    struct dial *dial = eddy_alloc(sizeof *dial);
    if (!dial)
        return NULL;
    *dial = (struct dial){.loop = loop, .events = events, .arg = arg, .options = *options};
    memcpy(dial->target, target->text, sizeof target->text);
    if (options->local_address)
        dial->options.local_address = memcpy(dial->local, local.text, sizeof local.text);
    if (resolve(dial, AF_INET) == 0)
        return dial;
    eddy_free(dial);
    return NULL;
}

const char *eddy_dial_target(const struct dial *dial)
{
    return dial->target;
}

void eddy_dial_stop(struct dial *dial)
{
    if (dial)
        eddy_forget_lookup(dial->loop, dial->lookup);
}

void eddy_dial_free(struct dial *dial)
{
    eddy_dial_stop(dial);
    eddy_free(dial);
}
