/* The forms that results are written in. The caller checks the stream for errors. */
#ifndef BENCH_REPORT_H
#define BENCH_REPORT_H

#include "results.h"
#include "words.h"

#include <stdio.h>

/* For people, on standard output: the advice, and then the figures. */
void print_report(const struct results *results, enum format format);

void print_json(const struct results *results);
void print_csv(const struct results *results);
void write_svg(FILE *out, const struct results *results);

void print_backend_list(const struct contenders *contenders);
void print_workload_list(void);

/* Returns the contender at `index` if it is the first to give its library's version, else NULL. */
const struct contender *version_source(const struct contenders *contenders, size_t index);

/* Writes such as "eddy 0.1.0, libev 4.33", and returns `text`. */
const char *list_versions(const struct contenders *contenders, char text[NAME_LIST_SIZE]);

#endif
