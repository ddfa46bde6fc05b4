/* As libev's manual advises: note the time, and move the timer only when it fires. */
#include "streams.h"

static event_loop *loop;
static ev_tstamp longest;

struct idleness {
    ev_timer timer;
    ev_tstamp since;
};

static void check(event_loop *from, ev_timer *timer, int events)
{
    (void)events;
    ev_tstamp left = ((struct idleness *)timer)->since + longest - ev_now(from);
    timer->repeat = left > 0 ? left : longest;
    ev_timer_again(from, timer);
}

void limit_idleness(event_loop *server_loop, struct connection *connection, int64_t limit)
{
    struct idleness *idleness = allocate(1, sizeof *idleness);
    loop = server_loop;
    longest = delay_once(limit);
    ((ev_io *)connection)->data = idleness;
    ev_timer_init(&idleness->timer, check, longest, longest);
    ev_timer_start(loop, &idleness->timer);
}

void note_activity(struct connection *connection)
{
    ((struct idleness *)((ev_io *)connection)->data)->since = ev_now(loop);
}
