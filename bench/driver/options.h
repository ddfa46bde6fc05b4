/* The command line. */
#ifndef BENCH_OPTIONS_H
#define BENCH_OPTIONS_H

#include <stdbool.h>
#include <stddef.h>

enum {
    MAX_COUNTS = 32,
    MAX_REPEATS = 200,
    LIST_SIZE = 2048,
};

enum format {
    /* The fullest table that fits a screen or two. */
    FORMAT_FITTED,
    FORMAT_DETAILS,
    FORMAT_SUMMARY,
    FORMAT_JSON,
    FORMAT_CSV,
};

/* Empty if the option wasn't given. */
struct counts {
    size_t values[MAX_COUNTS];
    size_t count;
};

struct options {
    /* Comma lists, empty if the option wasn't given. */
    char backends[LIST_SIZE], peers[LIST_SIZE], workloads[LIST_SIZE];
    struct counts sizes, active, threads;
    /* 0 leaves it to each row. */
    size_t repeats;
    size_t milliseconds;
    enum format format;
    const char *svg_path;
    bool quick, help, version, list_backends, list_workloads;
};

/* Exits with a message if the command line is wrong. */
void options_parse(struct options *options, int argc, char **argv);

void print_help(void);

#endif
