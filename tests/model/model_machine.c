/* The contract, written as plainly as possible: arrays and linear searches. */
#include "machine.h"

#include <errno.h>
#include <string.h>

typedef struct {
    bool is_open, is_device, at_end;
    int bytes;
    /* 0 is no listener. Tags are never reused. */
    int tags[SIDES];
    bool fetched[SIDES];
} model_file;

typedef struct {
    bool alive, armed, periodic, is_limit;
    eddy_ns deadline, interval;
    int arming;
    /* For a time limit that has come due, its place in the order of those; otherwise 0. */
    int expiry;
} model_timer;

typedef struct {
    int tags[MOST_CALLS];
    int next, end;
} model_queue;

static struct {
    model_file files[SLOTS];
    model_timer timers[MOST_TIMERS];
    model_queue queues[QUEUES];
    int timer_count, armings, expiries;
    eddy_ns now;
    bool busy, stopped, ran_callback;
} m;

static void start(void)
{
    memset(&m, 0, sizeof m);
}

static void finish(void)
{
}

static void open_file(int slot, file_kind kind)
{
    model_file *file = &m.files[slot];
    file->is_open = true;
    file->is_device = kind == NULL_DEVICE;
    file->at_end = false;
    file->bytes = 0;
}

static void close_file(int slot, bool keep_duplicate)
{
    (void)keep_duplicate;
    m.files[slot].is_open = false;
}

static void traffic(int slot, traffic_kind kind)
{
    model_file *file = &m.files[slot];
    if (kind == SEND_BYTE)
        file->bytes++;
    else if (kind == TAKE_BYTE)
        file->bytes -= file->bytes > 0;
    else
        file->at_end = true;
}

static bool is_ready(const model_file *file, side which)
{
    return which == WRITE_SIDE || file->is_device || file->at_end || file->bytes > 0;
}

static int add_listener(int slot, side which, int tag)
{
    model_file *file = &m.files[slot];
    if (!file->is_open)
        return -EBADF;
    file->tags[which] = tag;
    file->fetched[which] &= is_ready(file, which);
    return 0;
}

static void unlisten(int slot, bool reader, bool writer)
{
    for (side which = READ_SIDE; which < SIDES; which++) {
        if (which == READ_SIDE ? reader : writer) {
            m.files[slot].tags[which] = 0;
            m.files[slot].fetched[which] = false;
        }
    }
}

static bool restart_timer(int timer, eddy_ns delay)
{
    model_timer *each = &m.timers[timer];
    each->interval = delay > 0 ? delay : 0;
    each->deadline = m.now + each->interval;
    each->arming = m.armings++;
    each->armed = each->alive;
    each->expiry = 0;
    return each->alive;
}

static void add_timer(int timer, eddy_ns delay, timer_kind kind)
{
    m.timers[m.timer_count++] =
        (model_timer){.alive = true, .periodic = kind == PERIODIC, .is_limit = kind == TIME_LIMIT};
    restart_timer(timer, delay);
}

static bool cancel_timer(int timer)
{
    bool was_alive = m.timers[timer].alive;
    m.timers[timer].alive = m.timers[timer].armed = false;
    return was_alive;
}

static eddy_ns timer_left(int timer)
{
    const model_timer *each = &m.timers[timer];
    if (!each->alive)
        return -ENOENT;
    return each->armed && each->deadline > m.now ? each->deadline - m.now : 0;
}

static void enqueue(queue_kind queue, int tag)
{
    m.queues[queue].tags[m.queues[queue].end++] = tag;
}

static void advance(eddy_ns time)
{
    m.now += time;
}

static eddy_ns now(void)
{
    return m.now;
}

static void stop(void)
{
    m.stopped = true;
}

static bool has_calls(void)
{
    bool any = false;
    for (int queue = 0; queue < QUEUES; queue++)
        any |= m.queues[queue].next < m.queues[queue].end;
    return any;
}

static model_timer *first_timer(int armed_before)
{
    model_timer *first = NULL;
    for (model_timer *each = m.timers; each < m.timers + m.timer_count; each++)
        if (each->armed && each->arming < armed_before &&
            (!first || each->deadline < first->deadline ||
             (each->deadline == first->deadline && each->arming < first->arming)))
            first = each;
    return first;
}

static model_timer *first_expired(int last_expiry)
{
    model_timer *first = NULL;
    for (model_timer *each = m.timers; each < m.timers + m.timer_count; each++)
        if (each->alive && each->expiry && each->expiry <= last_expiry &&
            (!first || each->expiry < first->expiry))
            first = each;
    return first;
}

static bool has_work(void)
{
    bool any = has_calls() || first_timer(m.armings) || first_expired(m.expiries);
    for (int slot = 0; slot < SLOTS; slot++)
        any |= m.files[slot].tags[READ_SIDE] || m.files[slot].tags[WRITE_SIDE];
    return any;
}

static void wait_for_events(eddy_ns max_wait)
{
    bool is_due = has_calls() || first_expired(m.expiries);
    for (model_file *file = m.files; file < m.files + SLOTS; file++)
        for (side which = READ_SIDE; which < SIDES; which++)
            is_due |= file->fetched[which] = file->tags[which] && is_ready(file, which);
    m.ran_callback = false;
    const model_timer *timer = first_timer(m.armings);
    if (!is_due && timer && timer->deadline > m.now)
        m.now += timer->deadline - m.now < max_wait ? timer->deadline - m.now : max_wait;
}

static void run_calls(queue_kind queue, int end)
{
    while (m.queues[queue].next < end) {
        m.ran_callback = true;
        program_on_call(m.queues[queue].tags[m.queues[queue].next++]);
    }
}

static void fire(model_timer *timer)
{
    m.ran_callback = true;
    timer->expiry = 0;
    program_on_timer((int)(timer - m.timers));
    timer->alive = timer->armed;
}

static void run_timers(void)
{
    eddy_ns began = m.now;
    int armings = m.armings;
    for (model_timer *timer; (timer = first_timer(armings)) && timer->deadline <= began;) {
        timer->armed = timer->periodic;
        timer->arming = m.armings++;
        if (timer->interval == 0)
            timer->deadline = m.now;
        else
            timer->deadline += ((m.now - timer->deadline) / timer->interval + 1) * timer->interval;
        if (timer->is_limit)
            timer->expiry = ++m.expiries;
        else
            fire(timer);
    }
}

static void run_listeners(void)
{
    for (int slot = 0; slot < SLOTS; slot++) {
        for (side which = READ_SIDE; which < SIDES; which++) {
            model_file *file = &m.files[slot];
            int tag = file->tags[which];
            if (!file->fetched[which])
                continue;
            file->fetched[which] = false;
            m.ran_callback = true;
            if (!program_on_io(slot, which, tag) && file->tags[which] == tag)
                file->tags[which] = 0;
        }
    }
}

static void run_phases(eddy_ns max_wait)
{
    int expired_before_wait = m.expiries;
    wait_for_events(max_wait);
    int posts = m.queues[POSTED].end;
    run_calls(DEFERRED, m.queues[DEFERRED].end);
    run_calls(POSTED, posts);
    run_timers();
    run_listeners();
    for (model_timer *limit; (limit = first_expired(expired_before_wait));)
        fire(limit);
    run_calls(IMMEDIATE, m.queues[IMMEDIATE].end);
}

static int tick(eddy_ns max_wait)
{
    if (m.busy)
        return -EBUSY;
    m.busy = true;
    run_phases(max_wait);
    if (max_wait > 0 && !m.ran_callback && first_expired(m.expiries))
        run_phases(0);
    m.busy = false;
    return has_work();
}

static int run(void)
{
    if (m.busy)
        return -EBUSY;
    for (m.stopped = false; !m.stopped && has_work();)
        tick(EDDY_FOREVER);
    return 0;
}

const machine model_machine = {start,        finish,   open_file, close_file,    traffic,
                               add_listener, unlisten, add_timer, restart_timer, cancel_timer,
                               timer_left,   enqueue,  advance,   now,           stop,
                               tick,         run};
