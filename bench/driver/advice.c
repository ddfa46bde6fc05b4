#include "advice.h"

#include <math.h>
#include <stdlib.h>

/* Fewer runs have no quartiles to speak of. */
enum {
    LEAST_RUNS = 3
};

static const struct figure *ranked_figure(const struct row *row, const struct contender *backend)
{
    const struct figure *figure = row->workload->ranks_backends ? row_figure(row, backend) : NULL;
    return figure && figure->lower_quartile > 0 ? figure : NULL;
}

static void enter_backends(struct advice *advice, const struct results *results)
{
    for (size_t i = 0; i < results->contenders.count; i++) {
        const struct contender *contender = &results->contenders.items[i];
        bool has_run = false;
        for (size_t j = 0; j < results->row_count; j++)
            has_run = has_run || ranked_figure(&results->rows[j], contender);
        if (has_run && (contender->role & ROLES_EDDY))
            advice->standings[advice->count++] = (struct standing){
                .cost = {.contender = contender, .sample_count = MAX_REPEATS},
                .best_row = INFINITY,
            };
    }
}

static bool all_have_run(const struct advice *advice, const struct row *row)
{
    for (size_t i = 0; i < advice->count; i++) {
        if (!ranked_figure(row, advice->standings[i].cost.contender))
            return false;
    }
    return advice->count > 1;
}

/* The costs are sums of logarithms until take_means(). */
static void score(struct standing *standing, const struct figure *figure, double base)
{
    struct figure *cost = &standing->cost;
    cost->median += log(figure->median / base);
    cost->lower_quartile += log(figure->lower_quartile / base);
    cost->upper_quartile += log(figure->upper_quartile / base);
    if (figure->sample_count < cost->sample_count)
        cost->sample_count = figure->sample_count;
    standing->best_row = fmin(standing->best_row, figure->median / base);
    standing->worst_row = fmax(standing->worst_row, figure->median / base);
}

/* Spreads don't shrink with the number of rows, as what disturbs one row may disturb them all. */
static void take_means(struct figure *cost, size_t row_count)
{
    cost->median = exp(cost->median / (double)row_count);
    cost->lower_quartile = exp(cost->lower_quartile / (double)row_count);
    cost->upper_quartile = exp(cost->upper_quartile / (double)row_count);
}

static int compare_standings(const void *left, const void *right)
{
    double a = ((const struct standing *)left)->cost.median;
    double b = ((const struct standing *)right)->cost.median;
    return (a > b) - (a < b);
}

static const struct standing *find_base(const struct advice *advice)
{
    const struct standing *base = advice->standings;
    for (size_t i = 0; i < advice->count; i++) {
        const struct contender *backend = advice->standings[i].cost.contender;
        if (backend->role == ROLE_DEFAULT_BACKEND)
            return &advice->standings[i];
        if (backend < base->cost.contender)
            base = &advice->standings[i];
    }
    return base;
}

/* Returns what the machine did during the rows that counted. */
static struct usage rank(struct advice *advice, const struct results *results)
{
    struct usage usage = {0};
    const struct contender *base = find_base(advice)->cost.contender;
    for (size_t i = 0; i < results->row_count; i++) {
        const struct row *row = &results->rows[i];
        if (!all_have_run(advice, row))
            continue;
        for (struct standing *each = advice->standings; each < advice->standings + advice->count;
             each++)
            score(each, row_figure(row, each->cost.contender), row_figure(row, base)->median);
        usage_add(&usage, row->usage);
        advice->row_count++;
    }
    if (advice->row_count == 0)
        advice->count = 0;
    for (size_t i = 0; i < advice->count; i++)
        take_means(&advice->standings[i].cost, advice->row_count);
    qsort(advice->standings, advice->count, sizeof *advice->standings, compare_standings);
    return usage;
}

bool is_ahead(const struct advice *advice, const struct standing *standing)
{
    const struct figure *base = &advice->base->cost;
    return standing->cost.median < base->median && !are_tied(&standing->cost, base);
}

static const char *find_doubt(const struct advice *advice, const struct results *results)
{
    if (advice->busy)
        return "the machine was busy";
    if (results->failed)
        return "a run failed";
    if (advice->base->cost.sample_count < LEAST_RUNS)
        return "it takes 3 repeats to know the spread";
    return NULL;
}

void advise(struct advice *advice, const struct results *results)
{
    *advice = (struct advice){.usage = results_usage(results)};
    enter_backends(advice, results);
    struct usage judged = rank(advice, results);
    if (is_busy(judged) && others_share(judged) > others_share(advice->usage))
        advice->usage = judged;
    advice->busy = is_busy(advice->usage);
    if (advice->count == 0)
        return;

    advice->base = find_base(advice);
    advice->doubt = find_doubt(advice, results);
    if (advice->base->cost.contender->role != ROLE_DEFAULT_BACKEND)
        return;
    advice->choice = advice->doubt ? advice->base : advice->standings;
    while (advice->choice != advice->base && !is_ahead(advice, advice->choice))
        advice->choice++;
}
