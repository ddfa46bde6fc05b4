#include "stalls.h"

#include "core/platform.h"

#include <errno.h>
#include <inttypes.h>

enum {
    REPORTS_EACH_SECOND = 10
};

static bool within_rate_limit(stall_watch *watch, eddy_ns now)
{
    if (now >= watch->second_ends) {
        watch->second_ends = now + EDDY_SEC(1);
        watch->reports_this_second = 0;
    }
    if (watch->reports_this_second == REPORTS_EACH_SECOND) {
        watch->suppressed++;
        return false;
    }
    watch->reports_this_second++;
    return true;
}

static void report(eddy_loop *loop, stall_watch *watch, callback_info culprit, eddy_ns duration)
{
    char name[512];
    char id[64] = "";
    char suppressed[64] = "";
    char text[768];
    if (culprit.id_kind)
        snprintf(id, sizeof id, " (%s %" PRIu64 ")", culprit.id_kind, culprit.id);
    if (watch->suppressed)
        snprintf(suppressed, sizeof suppressed, " (%" PRIu64 " more not shown)", watch->suppressed);
    snprintf(text, sizeof text, "%s callback %s%s blocked the loop for %.1f ms%s", culprit.kind,
             eddy_function_name(culprit.fn, name, sizeof name), id, (double)duration / 1e6,
             suppressed);

    eddy_stall stall = {
        .size = sizeof stall,
        .kind = culprit.kind,
        .id_kind = culprit.id_kind,
        .id = culprit.id,
        .duration = duration,
        .fn = culprit.fn,
        .suppressed = watch->suppressed,
        .text = text,
    };
    watch->suppressed = 0;
    if (watch->fn)
        watch->fn(loop, &stall, watch->arg);
    else
        fprintf(stderr, "eddy: %s\n", text);
}

void eddy_stalls_begin(stall_watch *watch, callback_info callback)
{
    if (watch->depth++ < DEEPEST_FRAME)
        watch->frames[watch->depth - 1] =
            (stall_frame){.callback = callback, .start = watch->threshold > 0 ? real_now() : 0};
}

void eddy_stalls_end(eddy_loop *loop, stall_watch *watch)
{
    if (--watch->depth >= DEEPEST_FRAME)
        return;
    stall_frame frame = watch->frames[watch->depth];
    if (!frame.start || watch->threshold <= 0)
        return;
    eddy_ns now = real_now();
    eddy_ns duration = now - frame.start - frame.reported;

    /* Many short handlers can add up to a stall. That is their doing, and not their caller's. */
    callback_info culprit = frame.unreported > duration / 2 ? frame.slowest : frame.callback;
    if (duration > watch->threshold) {
        int saved = errno;
        if (within_rate_limit(watch, now))
            report(loop, watch, culprit, duration);
        errno = saved;
        frame.reported = real_now() - frame.start;
        duration = 0;
    }

    if (watch->depth == 0)
        return;
    stall_frame *outer = &watch->frames[watch->depth - 1];
    outer->reported += frame.reported;
    outer->unreported += duration;
    if (duration > outer->slowest_time) {
        outer->slowest = culprit;
        outer->slowest_time = duration;
    }
}
