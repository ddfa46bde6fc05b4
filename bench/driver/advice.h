/* Which backend to use, judged on the rows that move data. */
#ifndef BENCH_ADVICE_H
#define BENCH_ADVICE_H

#include "results.h"

struct standing {
    /* The geometric means of its medians and of its quartiles, over the base's medians. */
    struct figure cost;
    /* Its least and greatest cost over the base's on one row. */
    double best_row, worst_row;
};

struct advice {
    /* The cheapest first. None unless two backends have run the same rows. */
    struct standing standings[MAX_CONTENDERS];
    size_t count;
    size_t row_count;
    /* The default backend, or the first that was measured if that one wasn't. */
    const struct standing *base;
    /* The one to use: the default, unless another is surely ahead. NULL without the default. */
    const struct standing *choice;
    /* Why these figures can't justify leaving the default, or NULL. */
    const char *doubt;
    /* Of the whole run or of the rows that were judged, whichever was busier. */
    struct usage usage;
    bool busy;
};

void advise(struct advice *advice, const struct results *results);

/* True if it is cheaper than the base by more than the spread. */
bool is_ahead(const struct advice *advice, const struct standing *standing);

/* Writes the advice and the ranking to standard output. */
void print_advice(const struct results *results);

#endif
