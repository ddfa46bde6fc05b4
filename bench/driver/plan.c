#include "plan.h"

#include "words.h"

#include <ctype.h>
#include <errno.h>
#include <fnmatch.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>

enum {
    DEFAULT_REPEATS = 5,
    FEWER_REPEATS = 3,
    /* Beside a workload's sockets: a loop's own descriptors, or one for each helper here. */
    SPARE_FDS = 32,
    AMPLE_FDS = 1 << 25,
};

struct planner {
    struct results *results;
    const struct options *options;
    size_t fd_limit;
};

size_t raise_fd_limit(void)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) < 0)
        give_up("can't read the limit on open files: %s", strerror(errno));
    /* macOS reports no hard limit, yet refuses more than its own maximum. */
    struct rlimit wanted = {limit.rlim_max < AMPLE_FDS ? limit.rlim_max : AMPLE_FDS,
                            limit.rlim_max};
    while (wanted.rlim_cur > limit.rlim_cur && setrlimit(RLIMIT_NOFILE, &wanted) < 0)
        wanted.rlim_cur /= 2;
    rlim_t reached = wanted.rlim_cur > limit.rlim_cur ? wanted.rlim_cur : limit.rlim_cur;
    if (reached < SPARE_FDS)
        give_up("it needs %d file descriptors, but the limit on open files is %zu (ulimit -n)",
                SPARE_FDS, (size_t)reached);
    return reached < AMPLE_FDS ? (size_t)reached : AMPLE_FDS;
}

static bool matches(const struct workload *workload, char *pattern)
{
    for (char *letter = pattern; *letter; letter++)
        *letter = (char)(*letter == '_' ? '-' : tolower((unsigned char)*letter));
    return strcmp(pattern, "all") == 0 || fnmatch(pattern, workload->name, 0) == 0;
}

static bool is_listed(const struct workload *workload, const char *list)
{
    char word[WORD_SIZE];
    while (next_word(&list, word)) {
        if (matches(workload, word))
            return true;
    }
    return false;
}

static void check_workload_names(const char *list)
{
    char word[WORD_SIZE];
    while (next_word(&list, word)) {
        char known[NAME_LIST_SIZE] = "";
        const struct workload *workload = catalog;
        for (; workload->name && !is_listed(workload, word); workload++)
            append_name(known, workload->name);
        if (!workload->name)
            refuse_usage("unknown workload '%s'; choose from %s", word, known);
    }
}

static bool takes_part(const struct contender *contender, const struct workload *workload,
                       unsigned flags)
{
    unsigned roles = ROLE_DEFAULT_BACKEND | ROLE_PEER | workload->extra_roles;
    if (flags & EVERY)
        roles |= ROLE_OTHER_BACKEND;
    if (workload->only_peer && strcmp(contender->library, workload->only_peer) != 0)
        roles &= ~(unsigned)ROLES_PEERS;
    return contender->available &&
           (contender->choice == CHOSEN_BY_NAME || (contender->role & roles));
}

/* A size that the user chose must fit. A default one that doesn't is left out. */
static bool fits_fd_limit(const struct planner *planner, const struct row *row)
{
    size_t needed = (row->workload->fds_each * row->size) + SPARE_FDS;
    if (needed <= planner->fd_limit)
        return true;
    char label[LABEL_SIZE];
    char reason[MESSAGE_SIZE];
    (void)snprintf(reason, sizeof reason,
                   "it needs %zu file descriptors, but the limit on open files is %zu (ulimit -n)",
                   needed, planner->fd_limit);
    if (planner->options->sizes.count > 0)
        give_up("can't run %s: %s", row_label(row, label), reason);
    warn_user("leaving out %s: %s", row_label(row, label), reason);
    results_omit(planner->results, label, reason);
    return false;
}

static bool is_planned(const struct results *results, const struct row *row)
{
    for (size_t i = 0; i < results->row_count; i++) {
        const struct row *other = &results->rows[i];
        if (other->workload == row->workload && other->size == row->size &&
            other->active == row->active)
            return true;
    }
    return false;
}

static void add_row(const struct planner *planner, const struct workload *workload,
                    struct workload_case sizes)
{
    struct results *results = planner->results;
    struct row row = {.workload = workload,
                      .size = sizes.size,
                      .active = sizes.active,
                      .repeats = planner->options->repeats};
    if (row.active > row.size || is_planned(results, &row) || !fits_fd_limit(planner, &row))
        return;
    if (row.repeats == 0 && (sizes.flags & ONCE))
        row.repeats = 1;
    if (row.repeats == 0) {
        bool fewer = planner->options->quick || (sizes.flags & SLOW);
        row.repeats = fewer ? FEWER_REPEATS : DEFAULT_REPEATS;
    }
    for (size_t i = 0; i < results->contenders.count; i++) {
        const struct contender *contender = &results->contenders.items[i];
        if (takes_part(contender, workload, sizes.flags))
            row_add_figure(&row, contender);
    }
    if (row.figure_count == 0)
        return;
    results->rows = resize_array(results->rows, results->row_count + 1, sizeof row);
    results->rows[results->row_count++] = row;
}

static void add_case(const struct planner *planner, const struct workload *workload,
                     struct workload_case sizes)
{
    const struct counts *active = &planner->options->active;
    if (!workload->has_active || active->count == 0) {
        add_row(planner, workload, sizes);
        return;
    }
    for (size_t i = 0; i < active->count; i++) {
        sizes.active = active->values[i];
        add_row(planner, workload, sizes);
    }
}

static bool has_quick_case(const struct workload *workload)
{
    const struct workload_case *usual = workload->cases;
    while (usual->size && !(usual->flags & QUICK))
        usual++;
    return usual->size > 0;
}

static bool is_wanted(const struct options *options, const struct workload *workload,
                      const struct workload_case *usual)
{
    if (!options->quick)
        return *options->workloads || !(usual->flags & LARGE);
    if (*options->workloads && !has_quick_case(workload))
        return usual == workload->cases;
    return usual->flags & QUICK;
}

static bool is_sized_by(const struct workload *workload, enum size_option option)
{
    return workload->noun && workload->size_option == option;
}

static void add_workload(const struct planner *planner, const struct workload *workload)
{
    const struct options *options = planner->options;
    const struct counts *sizes =
        workload->size_option == SIZE_FROM_THREADS ? &options->threads : &options->sizes;
    if (workload->noun && workload->size_option != SIZE_FIXED && sizes->count > 0) {
        for (size_t i = 0; i < sizes->count; i++) {
            struct workload_case chosen = {sizes->values[i], workload->has_active ? 1 : 0, EVERY};
            add_case(planner, workload, chosen);
        }
        return;
    }
    for (const struct workload_case *usual = workload->cases; usual->size; usual++) {
        if (is_wanted(options, workload, usual))
            add_case(planner, workload, *usual);
    }
}

static void check_active_fits(const struct options *options, const struct workload *workload)
{
    if (!workload->has_active || options->active.count == 0)
        return;
    size_t largest = 0;
    for (const struct workload_case *usual = workload->cases; usual->size; usual++) {
        if (usual->size > largest && is_wanted(options, workload, usual))
            largest = usual->size;
    }
    if (options->sizes.count > 0)
        largest = options->sizes.values[options->sizes.count - 1];
    size_t active = options->active.values[options->active.count - 1];
    if (active > largest)
        refuse_usage("--active %zu is more than the largest size of %s, which is %zu", active,
                     workload->name, largest);
}

static void warn_if_unused(const char *option, const struct counts *counts, bool is_used)
{
    if (counts->count > 0 && !is_used)
        warn_user("%s is ignored, as none of these workloads takes it", option);
}

void plan_rows(struct results *results, const struct options *options, size_t fd_limit)
{
    struct planner planner = {results, options, fd_limit};
    bool takes_sizes = false, takes_threads = false, takes_active = false;
    check_workload_names(options->workloads);
    for (const struct workload *workload = catalog; workload->name; workload++) {
        if (*options->workloads && !is_listed(workload, options->workloads))
            continue;
        check_active_fits(options, workload);
        add_workload(&planner, workload);
        takes_sizes |= is_sized_by(workload, SIZE_FROM_SIZES);
        takes_threads |= is_sized_by(workload, SIZE_FROM_THREADS);
        takes_active |= workload->has_active;
    }
    warn_if_unused("--sizes", &options->sizes, takes_sizes);
    warn_if_unused("--threads", &options->threads, takes_threads);
    warn_if_unused("--active", &options->active, takes_active);
    if (results->row_count == 0)
        give_up("nothing is left to measure");
}
