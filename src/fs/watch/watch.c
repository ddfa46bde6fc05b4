/* A watch's life in the loop. Its tree goes to the pool for each step, and comes back with reports.
 */
#include "tree.h"

#include <eddy/embed.h>
#include <eddy/layer.h>
#include <eddy/work.h>

#include <limits.h>
#include <unistd.h>

enum {
    REPORTS_PER_TICK = 256
};

/* The layer's state. */
struct watch_set {
    eddy_loop *loop;
    /* Every watch, and those that have something to do. */
    list_link watches, due;
    mark_table *table;
    /* The process that the table and the trees belong to. */
    pid_t process;
    bool is_reading;
};

struct eddy_watch {
    list_link link, due;
    struct watch_set *set;
    uint64_t id;
    eddy_watch_handlers handlers;
    void *arg;
    tree_plan plan;
    eddy_ns interval;
    /* Always there, and at EDDY_FOREVER when not needed, so that trying again can't fail. */
    eddy_timer timer;

    /* While there is a job, these three are the job's. */
    eddy_job job;
    watch_tree *tree;
    tree_outcome outcome;
    bool is_poll;

    bool polls_all, reports_existing, is_referenced;
    /* Reasons for another round. */
    bool has_news, is_poll_due;
    /* The first round is over, and the program has heard so. */
    bool has_scanned, is_ready;
    /* The tree was made anew after `ready`. */
    bool has_restarted;
    bool is_timer_armed, is_polling, has_told_of_delay, is_closing;
    char strings[];
};

/* Runs one of the program's handlers, if it has it, so that stall reports name it. */
#define CALL_HANDLER(watch, name, ...)                                                             \
    do {                                                                                           \
        if (!(watch)->handlers.name)                                                               \
            break;                                                                                 \
        bool observed = eddy_handler_begin((watch)->set->loop, "watch " #name, "watch",            \
                                           (watch)->id, (eddy_any_fn)(watch)->handlers.name);      \
        (watch)->handlers.name(__VA_ARGS__, (watch)->arg);                                         \
        if (observed)                                                                              \
            eddy_handler_end((watch)->set->loop);                                                  \
    } while (0)

static void make_due(eddy_watch *watch)
{
    if (list_is_empty(&watch->due))
        list_append(&watch->set->due, &watch->due);
    eddy_request_phases(watch->set->loop, watch->is_closing ? EDDY_PHASE_CLOSE : EDDY_PHASE_IO);
}

static void arm_timer(eddy_watch *watch, eddy_ns delay)
{
    if (!watch->is_timer_armed)
        eddy_restart_timer(watch->set->loop, watch->timer, delay);
    watch->is_timer_armed = true;
}

static void on_timer(eddy_loop *loop, eddy_timer timer, void *arg)
{
    eddy_watch *watch = arg;
    eddy_restart_timer(loop, timer, EDDY_FOREVER);
    watch->is_timer_armed = false;
    watch->is_poll_due = true;
    make_due(watch);
}

static void drop_reports(eddy_watch *watch)
{
    while (!list_is_empty(&watch->outcome.reports))
        eddy_free(OWNER_OF(list_shift(&watch->outcome.reports), tree_report, link));
}

static void clear_outcome(eddy_watch *watch)
{
    watch->outcome = (tree_outcome){0};
    list_init(&watch->outcome.reports);
}

/* The source of events */

static void wake(void *owner)
{
    eddy_watch *watch = owner;
    watch->has_news = true;
    make_due(watch);
}

static bool on_news(eddy_loop *loop, int fd, void *arg)
{
    (void)fd;
    struct watch_set *set = arg;
    if (!eddy_loop_is_inherited(loop))
        eddy_marks_sort_news(set->table, wake);
    return true;
}

static int start_reading(struct watch_set *set)
{
    if (set->is_reading)
        return 0;
    if (!set->table && !(set->table = eddy_marks_new()))
        return -errno;
    int fd = eddy_marks_fd(set->table), error = eddy_add_reader(set->loop, fd, on_news, set);
    if (error)
        return error;
    eddy_reference_fd(set->loop, fd, false);
    set->is_reading = true;
    return 0;
}

static void stop_reading(struct watch_set *set)
{
    if (set->is_reading)
        eddy_remove_fd(set->loop, eddy_marks_fd(set->table));
    set->is_reading = false;
}

/* A child must neither take its parent's events nor remove its marks, so it starts afresh. */
static void notice_fork(struct watch_set *set)
{
    if (!set->loop || set->process == getpid())
        return;
    set->process = getpid();
    stop_reading(set);
    if (set->table)
        eddy_marks_disown(set->table);
    /* A thread that the child lacks may have been halfway through a change, or held the lock. */
    bool is_intact = true;
    LIST_FOR_EACH (link, &set->watches) {
        is_intact &= !OWNER_OF(link, eddy_watch, link)->job;
    }
    LIST_FOR_EACH (link, &set->watches) {
        eddy_watch *watch = OWNER_OF(link, eddy_watch, link);
        if (is_intact)
            eddy_tree_free(watch->tree);
        if (!watch->job)
            drop_reports(watch);
        clear_outcome(watch);
        watch->tree = NULL;
        watch->has_scanned = false;
        watch->has_restarted = watch->is_ready;
        make_due(watch);
    }
    if (is_intact)
        eddy_marks_free(set->table);
    set->table = NULL;
}

/* Closing an inotify descriptor just after its last use takes milliseconds, so that is put off. */
static void rest_if_unused(struct watch_set *set)
{
    if (!list_is_empty(&set->watches))
        return;
    stop_reading(set);
    eddy_request_trim(set->loop);
}

/* Jobs */

static void take_step(void *arg)
{
    eddy_watch *watch = arg;
    eddy_tree_step(watch->tree, watch->is_poll, &watch->outcome);
}

static void free_tree(void *arg)
{
    eddy_watch *watch = arg;
    drop_reports(watch);
    eddy_tree_free(watch->tree);
    watch->tree = NULL;
}

static void on_job_done(eddy_loop *loop, int status, void *arg)
{
    (void)loop;
    eddy_watch *watch = arg;
    notice_fork(watch->set);
    watch->job = 0;
    if (status == 0 && watch->tree && !watch->outcome.is_unfinished) {
        watch->has_scanned = true;
        watch->is_polling = watch->outcome.wants_poll;
        if (watch->is_polling)
            arm_timer(watch, watch->interval);
    }
    make_due(watch);
}

static int start_step(eddy_watch *watch)
{
    struct watch_set *set = watch->set;
    if (!watch->tree) {
        int error = watch->polls_all ? 0 : start_reading(set);
        if (error)
            return error;
        watch->tree = eddy_tree_new(&watch->plan, watch->polls_all ? NULL : set->table, watch,
                                    watch->is_ready || !watch->reports_existing);
        if (!watch->tree)
            return -ENOMEM;
    }
    bool begins_round = !watch->outcome.is_unfinished;
    watch->is_poll = watch->is_poll_due;
    watch->job = eddy_add_job(set->loop, take_step, on_job_done, watch);
    if (!watch->job)
        return -errno;
    if (begins_round)
        watch->has_news = watch->is_poll_due = false;
    watch->has_told_of_delay = false;
    return 0;
}

/* Telling the program */

static void tell_of_change(eddy_watch *watch, eddy_change change)
{
    change.size = sizeof change;
    CALL_HANDLER(watch, change, watch, &change);
}

static void tell_of_report(eddy_watch *watch, tree_report *report)
{
    if (report->error)
        CALL_HANDLER(watch, error, watch, report->error, report->text);
    else
        tell_of_change(watch, (eddy_change){.path = report->text,
                                            .relative = report->text + report->relative,
                                            .kind = report->kind,
                                            .is_folder = report->is_folder});
    eddy_free(report);
}

/* Runs at most one handler. Returns false if there was nothing to tell. */
static bool tell_next(eddy_watch *watch)
{
    tree_outcome *outcome = &watch->outcome;
    if (!list_is_empty(&outcome->reports)) {
        tell_of_report(watch, OWNER_OF(list_shift(&outcome->reports), tree_report, link));
    } else if (watch->has_scanned && !watch->is_ready) {
        watch->is_ready = true;
        CALL_HANDLER(watch, ready, watch);
    } else if (outcome->has_gap || (watch->has_scanned && watch->has_restarted)) {
        outcome->has_gap = watch->has_restarted = false;
        tell_of_change(watch, (eddy_change){.path = watch->plan.shown,
                                            .relative = "",
                                            .kind = EDDY_CHANGE_LOOK_AGAIN,
                                            .is_folder = outcome->is_folder});
    } else {
        return false;
    }
    return true;
}

static void put_off_step(eddy_watch *watch, int error)
{
    arm_timer(watch, watch->interval < EDDY_SEC(1) ? watch->interval : EDDY_SEC(1));
    if (watch->has_told_of_delay)
        return;
    watch->has_told_of_delay = true;
    char message[PATH_MAX + 256];
    snprintf(message, sizeof message, "can't watch \"%s\" for now: %s", watch->plan.shown,
             eddy_last_error());
    CALL_HANDLER(watch, error, watch, error, message);
}

static void finish_closing(eddy_watch *watch)
{
    struct watch_set *set = watch->set;
    /* Taking thousands of marks out of the kernel is no work for the loop's thread. */
    if (watch->tree && !eddy_loop_is_closing(set->loop) &&
        (watch->job = eddy_add_job(set->loop, free_tree, on_job_done, watch)))
        return;
    free_tree(watch);
    list_remove(&watch->link);
    list_remove(&watch->due);
    eddy_count_pending(set->loop, EDDY_PENDING_OBJECT, -1);
    rest_if_unused(set);
    CALL_HANDLER(watch, close, watch);
    eddy_free(watch);
}

/* The next step waits until the last has been told of, so reports never pile up. */
static void advance(eddy_watch *watch)
{
    eddy_loop *loop = watch->set->loop;
    if (watch->job)
        return;
    if (watch->is_closing) {
        finish_closing(watch);
        return;
    }
    for (int told = 1; tell_next(watch); told++)
        if (told == REPORTS_PER_TICK || watch->is_closing || eddy_loop_is_inherited(loop)) {
            make_due(watch);
            return;
        }
    if (!watch->tree || watch->outcome.is_unfinished || watch->has_news || watch->is_poll_due) {
        int error = start_step(watch);
        if (error)
            put_off_step(watch, error);
    }
}

/* The layer */

static void advance_due(eddy_loop *loop, void *state)
{
    struct watch_set *set = state;
    if (!set->loop || list_is_empty(&set->due))
        return;
    list_link due;
    list_move(&due, &set->due);
    while (!list_is_empty(&due)) {
        eddy_watch *watch = OWNER_OF(list_shift(&due), eddy_watch, due);
        /* A handler has forked, and this is the child. It goes on in its next tick. */
        if (eddy_loop_is_inherited(loop) && !eddy_loop_is_closing(loop))
            make_due(watch);
        else
            advance(watch);
    }
}

static void on_restart(eddy_loop *loop, void *state, bool forked)
{
    (void)loop;
    if (forked)
        notice_fork(state);
}

static void dump(eddy_loop *loop, void *state, FILE *out)
{
    (void)loop;
    struct watch_set *set = state;
    if (!set->loop)
        return;
    LIST_FOR_EACH (link, &set->watches) {
        const eddy_watch *watch = OWNER_OF(link, eddy_watch, link);
        char name[512];
        const char *status = watch->is_polling ? "polling" : "waiting for events";
        if (watch->is_closing || !watch->is_ready)
            status = watch->is_closing ? "closing" : "starting";
        fprintf(out, "watch %ju (", (uintmax_t)watch->id);
        /* A name may hold a line end. */
        for (const char *at = watch->plan.shown; *at; at++)
            fputc((unsigned char)*at < ' ' ? '?' : *at, out);
        fprintf(out, "), %s: %s%s\n", status,
                eddy_function_name((eddy_any_fn)watch->handlers.change, name, sizeof name),
                watch->is_referenced ? "" : " (unreferenced)");
    }
}

static void shut_down(eddy_loop *loop, void *state)
{
    (void)loop;
    struct watch_set *set = state;
    if (!set->loop)
        return;
    notice_fork(set);
    LIST_FOR_EACH (link, &set->watches) {
        eddy_watch_close(OWNER_OF(link, eddy_watch, link));
    }
}

static void release(eddy_loop *loop, void *state)
{
    (void)loop;
    struct watch_set *set = state;
    notice_fork(set);
    eddy_marks_free(set->table);
    set->table = NULL;
}

static bool trim(eddy_loop *loop, void *state)
{
    struct watch_set *set = state;
    if (set->table && list_is_empty(&set->watches))
        release(loop, set);
    return false;
}

static const eddy_layer layer = {
    .size = sizeof layer,
    .state_size = sizeof(struct watch_set),
    .io = advance_due,
    .close = advance_due,
    .restarted = on_restart,
    .dump = dump,
    .shutdown = shut_down,
    .release = release,
    .trim = trim,
};

/* Making a watch */

static struct watch_set *set_of(eddy_loop *loop)
{
    if (eddy_loop_is_closing(loop)) {
        eddy_fail(ECANCELED, "the loop is being freed");
        return NULL;
    }
    if (eddy_loop_is_inherited(loop) && eddy_loop_after_fork(loop) < 0)
        return NULL;
    struct watch_set *set = eddy_layer_state(loop, &layer);
    if (set && !set->loop) {
        set->loop = loop;
        set->process = getpid();
        list_init(&set->watches);
        list_init(&set->due);
    }
    return set;
}

static int check_options(const eddy_watch_options *options, size_t *pattern_bytes)
{
    static const bool zeroes[sizeof options->reserved];
    if (memcmp(options->reserved, zeroes, sizeof zeroes) != 0)
        return eddy_fail(EINVAL, "eddy_watch_options sets a field that this library doesn't know");
    if (options->poll_interval < 0)
        return eddy_fail(EINVAL, "the poll interval is negative");
    for (const char *const *pattern = options->ignore; pattern && *pattern; pattern++) {
        if (!**pattern || strchr(*pattern, '/'))
            return eddy_fail(EINVAL, "the pattern \"%s\" can't match a name: it %s", *pattern,
                             **pattern ? "has a slash" : "is empty");
        *pattern_bytes += strlen(*pattern) + 1;
    }
    return 0;
}

/* Stores the path as seen from the root, so that a later chdir() doesn't change what it means. */
static int make_absolute(const char *path, size_t length, char absolute[static PATH_MAX])
{
    size_t used = 0;
    if (*path != '/') {
        if (!getcwd(absolute, PATH_MAX))
            return eddy_fail_system(errno == ERANGE ? ENAMETOOLONG : errno, "getcwd");
        used = strlen(absolute);
        absolute[used++] = '/';
    }
    if (used + length >= PATH_MAX)
        return eddy_fail(ENAMETOOLONG, "the whole path has more than %d bytes", PATH_MAX - 1);
    memcpy(absolute + used, path, length);
    absolute[used + length] = '\0';
    return 0;
}

/* Copies a string to `*end`, in zeroed memory, and moves that past it. */
static const char *keep(char **end, const char *text, size_t length)
{
    const char *copy = memcpy(*end, text, length);
    *end += length + 1;
    return copy;
}

static eddy_watch *new_watch(const char *path, const eddy_watch_options *given)
{
    eddy_watch_options options;
    size_t length = strlen(path), pattern_bytes = 1;
    while (length > 1 && path[length - 1] == '/')
        length--;
    char absolute[PATH_MAX];
    if (eddy_copy_sized(&options, sizeof options, given, "eddy_watch_options") ||
        check_options(&options, &pattern_bytes) || make_absolute(path, length, absolute))
        return NULL;
    eddy_watch *watch = eddy_alloc(sizeof *watch + length + strlen(absolute) + 2 + pattern_bytes);
    if (!watch)
        return NULL;
    char *end = watch->strings;
    watch->plan.shown = keep(&end, path, length);
    watch->plan.absolute = keep(&end, absolute, strlen(absolute));
    watch->plan.ignored = end;
    for (const char *const *pattern = options.ignore; pattern && *pattern; pattern++)
        keep(&end, *pattern, strlen(*pattern));
    watch->plan.is_recursive = options.recursive;
    watch->interval = options.poll_interval ? options.poll_interval : EDDY_SEC(1);
    watch->polls_all = options.poll;
    watch->reports_existing = options.report_existing;
    list_init(&watch->due);
    clear_outcome(watch);
    return watch;
}

static int start(eddy_watch *watch, eddy_loop *loop, const eddy_watch_handlers *handlers)
{
    int error =
        eddy_copy_sized(&watch->handlers, sizeof watch->handlers, handlers, "eddy_watch_handlers");
    if (error)
        return error;
    struct watch_set *set = watch->set = set_of(loop);
    if (!set)
        return -errno;
    watch->id = watch->timer = eddy_add_periodic_timer(loop, EDDY_FOREVER, on_timer, watch);
    if (!watch->timer)
        return -errno;
    eddy_reference_timer(loop, watch->timer, false);
    error = start_step(watch);
    if (error) {
        eddy_tree_free(watch->tree);
        eddy_cancel_timer(loop, watch->timer);
        rest_if_unused(set);
        return error;
    }
    list_append(&set->watches, &watch->link);
    eddy_watch_reference(watch, true);
    return 0;
}

eddy_watch *eddy_watch_path(eddy_loop *loop, const char *path, const eddy_watch_options *options,
                            const eddy_watch_handlers *handlers, void *arg)
{
    if (!loop) {
        eddy_fail_null("loop");
        return eddy_fail_to_make("watch");
    }
    if (!path || !*path) {
        eddy_fail(EINVAL, "can't watch a path that is %s", path ? "empty" : "NULL");
        return eddy_fail_to_make("watch");
    }
    eddy_watch *watch = new_watch(path, options);
    int error = watch ? start(watch, loop, handlers) : -errno;
    if (!watch || error) {
        eddy_free(watch);
        eddy_fail(-error, "can't watch \"%.200s\": %s", path, eddy_last_error());
        return eddy_fail_to_make("watch");
    }
    watch->arg = arg;
    return watch;
}

void eddy_watch_close(eddy_watch *watch)
{
    if (!watch || watch->is_closing)
        return;
    eddy_watch_reference(watch, true);
    watch->is_closing = true;
    eddy_cancel_timer(watch->set->loop, watch->timer);
    if (watch->job)
        eddy_cancel_job(watch->set->loop, watch->job);
    make_due(watch);
}

void eddy_watch_reference(eddy_watch *watch, bool referenced)
{
    if (!watch || watch->is_closing || watch->is_referenced == referenced)
        return;
    watch->is_referenced = referenced;
    eddy_count_pending(watch->set->loop, EDDY_PENDING_OBJECT, referenced ? 1 : -1);
}

bool eddy_watch_is_polling(const eddy_watch *watch)
{
    return watch && watch->is_polling;
}

eddy_loop *eddy_watch_loop(const eddy_watch *watch)
{
    return watch ? watch->set->loop : NULL;
}
