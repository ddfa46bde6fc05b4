#include "base/sized.h"
#include "core/loop_state.h"
#include "stalls.h"

#include <errno.h>
#include <string.h>

struct loop_observer {
    stall_watch stalls;
    bool counting;
    eddy_counters counters;
    /* When the current stretch of the tick began, or 0 if counting started in the middle of it. */
    eddy_ns mark;
    eddy_ns busy_in_tick;
};

static const struct {
    const char *name, *id_kind;
    size_t counter;
} kinds[] = {
    [CALL_DEFERRED] = {"deferred", NULL, offsetof(eddy_counters, deferred)},
    [CALL_POSTED] = {"posted", NULL, offsetof(eddy_counters, posted)},
    [CALL_TIMER] = {"timer", "timer", offsetof(eddy_counters, timers)},
    [CALL_READER] = {"reader", "fd", offsetof(eddy_counters, readers)},
    [CALL_WRITER] = {"writer", "fd", offsetof(eddy_counters, writers)},
    [CALL_SIGNAL] = {"signal", "signal", offsetof(eddy_counters, signals)},
    [CALL_IMMEDIATE] = {"immediate", NULL, offsetof(eddy_counters, immediates)},
    [CALL_HOOK] = {"hook", NULL, offsetof(eddy_counters, hooks)},
    [CALL_IDLE] = {"idle", NULL, offsetof(eddy_counters, hooks)},
};

/* Once made, the observer lasts as long as the loop, because a callback may turn it off. */
static loop_observer *observer_of(eddy_loop *loop, const char *action)
{
    if (!loop) {
        eddy_reject_null(loop, action);
        return NULL;
    }
    if (!loop->observer)
        loop->observer = eddy_alloc(sizeof *loop->observer);
    return loop->observer;
}

static void update_observing(eddy_loop *loop)
{
    loop->observing = loop->observer->counting || loop->observer->stalls.threshold > 0;
}

int eddy_report_stalls(eddy_loop *loop, eddy_ns threshold, eddy_stall_fn fn, void *arg)
{
    loop_observer *observer = observer_of(loop, "report stalls");
    if (!observer)
        return -errno;
    observer->stalls.threshold = threshold;
    observer->stalls.fn = fn;
    observer->stalls.arg = arg;
    update_observing(loop);
    return 0;
}

/* Not strtod(), which takes its decimal point from the locale. Returns -1 for other text. */
static double parse_decimal(const char *text)
{
    static const char spaces[] = " \t\n\v\f\r";
    double value = 0;
    double unit = 1;
    for (text += strspn(text, spaces); *text >= '0' && *text <= '9'; text++)
        value = 10 * value + (*text - '0');
    if (*text == '.') {
        for (text++; *text >= '0' && *text <= '9'; text++) {
            unit /= 10;
            value += unit * (*text - '0');
        }
    }
    return text[strspn(text, spaces)] ? -1 : value;
}

int eddy_observer_from_environment(eddy_loop *loop)
{
    const char *text = eddy_trusted_getenv("EDDY_STALL_MS");
    if (!text)
        return 0;
    double milliseconds = parse_decimal(text);
    if (milliseconds < 0 || milliseconds >= 1e12)
        return eddy_fail(EINVAL, "EDDY_STALL_MS is \"%.40s\", not a number of milliseconds", text);
    return milliseconds > 0 ? eddy_report_stalls(loop, EDDY_MS(milliseconds), NULL, NULL) : 0;
}

int eddy_enable_counters(eddy_loop *loop, bool enabled)
{
    loop_observer *observer = observer_of(loop, "enable counters");
    if (!observer)
        return -errno;
    if (enabled)
        observer->counters = (eddy_counters){.size = sizeof(eddy_counters)};
    observer->counting = enabled;
    observer->mark = 0;
    observer->busy_in_tick = 0;
    update_observing(loop);
    return 0;
}

int eddy_read_counters(const eddy_loop *loop, eddy_counters *counters)
{
    if (!loop)
        return eddy_reject_null(loop, "read the counters");
    if (!loop->observer || !loop->observer->counters.size)
        return eddy_fail(EINVAL, "the counters are off: call eddy_enable_counters() first");
    if (!counters || counters->size < sizeof counters->size || counters->size > LARGEST_STRUCT)
        return eddy_fail(EINVAL, "eddy_counters.size must be set to sizeof(eddy_counters)");
    size_t size = counters->size;
    memset(counters, 0, size);
    memcpy(counters, &loop->observer->counters, size < sizeof *counters ? size : sizeof *counters);
    counters->size = size;
    return 0;
}

void eddy_observe(eddy_loop *loop, callback_kind kind, uint64_t id, eddy_any_fn fn)
{
    loop_observer *observer = loop->observer;
    *(uint64_t *)(void *)((char *)&observer->counters + kinds[kind].counter) += observer->counting;
    eddy_stalls_begin(&observer->stalls,
                      (callback_info){kinds[kind].name, kinds[kind].id_kind, id, fn});
}

void eddy_observe_timer(eddy_loop *loop, eddy_timer id, eddy_timer_fn fn, eddy_ns deadline)
{
    eddy_counters *counters = &loop->observer->counters;
    eddy_ns lateness = loop->observer->counting ? loop_now(loop) - deadline : 0;
    if (lateness > 0)
        counters->timer_lateness = saturating_sum(counters->timer_lateness, lateness);
    if (lateness > counters->worst_timer_lateness)
        counters->worst_timer_lateness = lateness;
    eddy_observe(loop, CALL_TIMER, id, (eddy_any_fn)fn);
}

bool eddy_handler_begin(eddy_loop *loop, const char *kind, const char *id_kind, uint64_t id,
                        eddy_any_fn fn)
{
    if (unlikely(!loop))
        return false;
    timers_begin_callback(&loop->timers);
    if (likely(!loop->observing))
        return false;
    loop->observer->counters.handlers += loop->observer->counting;
    eddy_stalls_begin(&loop->observer->stalls,
                      (callback_info){kind ? kind : "handler", id_kind, id, fn});
    return true;
}

void eddy_handler_end(eddy_loop *loop)
{
    if (loop && loop->observer && loop->observer->stalls.depth)
        eddy_stalls_end(loop, &loop->observer->stalls);
}

void eddy_observe_tick(eddy_loop *loop, tick_point point)
{
    loop_observer *observer = loop->observer;
    eddy_counters *counters = &observer->counters;
    if (!observer->counting)
        return;
    eddy_ns now = real_now();
    eddy_ns stretch = observer->mark ? now - observer->mark : 0;
    observer->mark = now;

    if (point == TICK_BEGINS) {
        counters->ticks++;
        observer->busy_in_tick = 0;
    } else if (point == WAIT_ENDS) {
        counters->idle += stretch;
    } else {
        counters->busy += stretch;
        observer->busy_in_tick += stretch;
        if (observer->busy_in_tick > counters->longest_tick)
            counters->longest_tick = observer->busy_in_tick;
    }
}
