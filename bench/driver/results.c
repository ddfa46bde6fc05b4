#include "results.h"

#include "words.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Luck in the layout of memory moves every run of a process by this much, unseen in their spread.
 */
static const double least_gap = 0.03;

void results_omit(struct results *results, const char *what, const char *reason)
{
    results->omissions =
        resize_array(results->omissions, results->omission_count + 1, sizeof *results->omissions);
    struct omission *omission = &results->omissions[results->omission_count++];
    (void)snprintf(omission->what, sizeof omission->what, "%s", what);
    (void)snprintf(omission->reason, sizeof omission->reason, "%s", reason);
}

void results_free(struct results *results)
{
    for (size_t i = 0; i < results->row_count; i++)
        free(results->rows[i].figures);
    free(results->rows);
    free(results->omissions);
}

struct usage results_usage(const struct results *results)
{
    struct usage sum = {0};
    for (size_t i = 0; i < results->row_count; i++)
        usage_add(&sum, results->rows[i].usage);
    return sum;
}

struct figure *row_add_figure(struct row *row, const struct contender *contender)
{
    row->figures = resize_array(row->figures, row->figure_count + 1, sizeof *row->figures);
    struct figure *figure = &row->figures[row->figure_count++];
    *figure = (struct figure){.contender = contender};
    return figure;
}

static int compare_samples(const void *left, const void *right)
{
    double a = *(const double *)left;
    double b = *(const double *)right;
    return (a > b) - (a < b);
}

static double quantile(const double *sorted, size_t count, double share)
{
    double place = share * (double)(count - 1);
    size_t below = (size_t)place;
    size_t above = below + 1 < count ? below + 1 : below;
    return sorted[below] + ((sorted[above] - sorted[below]) * (place - (double)below));
}

void figure_summarize(struct figure *figure)
{
    size_t count = figure->sample_count;
    double sorted[MAX_REPEATS];
    memcpy(sorted, figure->samples, sizeof sorted);
    qsort(sorted, count, sizeof *sorted, compare_samples);
    figure->least = sorted[0];
    figure->most = sorted[count - 1];
    figure->median = quantile(sorted, count, 0.5);
    figure->lower_quartile = quantile(sorted, count, 0.25);
    figure->upper_quartile = quantile(sorted, count, 0.75);
}

double figure_spread(const struct figure *figure)
{
    double width = figure->upper_quartile - figure->lower_quartile;
    return figure->median > 0 ? width / 2 / figure->median : 0;
}

const char *row_label(const struct row *row, char label[LABEL_SIZE])
{
    const struct workload *workload = row->workload;
    char number[WORD_SIZE];
    int length = snprintf(label, LABEL_SIZE, "%s", workload->name);
    if (workload->noun)
        length +=
            snprintf(label + length, LABEL_SIZE - (size_t)length, ", %s %s%s",
                     with_commas(row->size, number), workload->noun, row->size == 1 ? "" : "s");
    if (workload->has_active)
        (void)snprintf(label + length, LABEL_SIZE - (size_t)length, ", %s active",
                       with_commas(row->active, number));
    return label;
}

const struct figure *row_figure(const struct row *row, const struct contender *contender)
{
    for (size_t i = 0; i < row->figure_count; i++) {
        if (row->figures[i].contender == contender)
            return &row->figures[i];
    }
    return NULL;
}

static const struct figure *better(const struct figure *best, const struct figure *figure)
{
    return !best || figure->median < best->median ? figure : best;
}

const struct figure *row_best(const struct row *row, unsigned roles)
{
    const struct figure *best = NULL;
    for (size_t i = 0; i < row->figure_count; i++) {
        if (row->figures[i].contender->role & roles)
            best = better(best, &row->figures[i]);
    }
    return best;
}

const struct figure *row_winner(const struct row *row)
{
    return row_best(row, ROLES_EDDY | ROLES_PEERS);
}

const struct figure *row_reference(const struct row *row)
{
    const struct figure *figure = row_best(row, ROLE_DEFAULT_BACKEND);
    return figure ? figure : row_best(row, ROLES_EDDY);
}

const struct figure *row_counterpart(const struct row *row, const struct figure *backend)
{
    const struct figure *best = NULL;
    for (size_t i = 0; i < row->figure_count; i++) {
        const char *counterpart = row->figures[i].contender->counterpart;
        if (counterpart && strcmp(counterpart, backend->contender->name) == 0)
            best = better(best, &row->figures[i]);
    }
    return best;
}

double advantage(const struct figure *figure, const struct figure *other)
{
    if (!figure || !other || figure->median <= 0 || other->median <= 0)
        return 0;
    return other->median / figure->median;
}

bool are_tied(const struct figure *figure, const struct figure *other)
{
    if (fabs(figure->median - other->median) <= least_gap * fmin(figure->median, other->median))
        return true;
    return figure->lower_quartile <= other->upper_quartile &&
           other->lower_quartile <= figure->upper_quartile;
}

bool row_is_tied(const struct row *row)
{
    const struct figure *winner = row_winner(row);
    for (size_t i = 0; i < row->figure_count; i++) {
        const struct figure *figure = &row->figures[i];
        if (figure != winner && figure->contender->role != ROLE_FLOOR && are_tied(figure, winner))
            return true;
    }
    return false;
}
