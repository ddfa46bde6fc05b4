/* The rows to measure, their figures, and what follows from them. */
#ifndef BENCH_RESULTS_H
#define BENCH_RESULTS_H

#include "catalog.h"
#include "contenders.h"
#include "machine.h"
#include "options.h"

enum {
    LABEL_SIZE = 160
};

/* One contender on one row. */
struct figure {
    const struct contender *contender;
    double samples[MAX_REPEATS];
    size_t sample_count;
    double median, least, most, lower_quartile, upper_quartile;
};

/* One workload at one size. After measuring, it holds only the figures that succeeded. */
struct row {
    const struct workload *workload;
    size_t size, active, repeats;
    struct figure *figures;
    size_t figure_count;
    struct usage usage;
};

/* A contender or a row that wasn't measured. */
struct omission {
    char what[2 * LABEL_SIZE];
    char reason[MESSAGE_SIZE];
};

struct results {
    struct machine machine;
    struct contenders contenders;
    struct row *rows;
    size_t row_count;
    struct omission *omissions;
    size_t omission_count;
    /* A helper crashed, hung or found its work undone. */
    bool failed;
};

void results_omit(struct results *results, const char *what, const char *reason);
void results_free(struct results *results);

/* What other programs took of the machine while the rows were measured. */
struct usage results_usage(const struct results *results);

/* Gives the contender a place in the row. */
struct figure *row_add_figure(struct row *row, const struct contender *contender);

/* Works out the median, the range and the quartiles from the samples. */
void figure_summarize(struct figure *figure);

/* Half the distance between the quartiles, as a share of the median. */
double figure_spread(const struct figure *figure);

/* Writes such as "chain, 1,000 pairs, 100 active", and returns `label`. */
const char *row_label(const struct row *row, char label[LABEL_SIZE]);

/* These return NULL if the row has no such figure. */
const struct figure *row_figure(const struct row *row, const struct contender *contender);
const struct figure *row_best(const struct row *row, unsigned roles);

/* The best figure but for the floor's. */
const struct figure *row_winner(const struct row *row);

/* The default backend's figure, or else that of eddy's best backend. */
const struct figure *row_reference(const struct row *row);

/* The best peer of the same kind as one of eddy's backends. */
const struct figure *row_counterpart(const struct row *row, const struct figure *backend);

/* How many times better `figure` is than `other`; 0 if either is missing or zero. */
double advantage(const struct figure *figure, const struct figure *other);

/* The one rule for a tie: the middle halves of the samples overlap, or the medians are within 3%.
 */
bool are_tied(const struct figure *figure, const struct figure *other);

/* True if the row's winner ties with another contender, apart from the floor. */
bool row_is_tied(const struct row *row);

#endif
