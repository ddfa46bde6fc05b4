/*
 * Measures and prints one row of bench/http/compare, as eddy-bench does its own.
 * Usage: http-turns HELPER REPEATS ROW UNIT CONTENDER...
 */
#include "measure.h"
#include "table.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    FIRST_CONTENDER = 5
};

int main(int argc, char **argv)
{
    static struct results results;
    program_name = "bench/http/compare";
    if (argc <= FIRST_CONTENDER || argc > FIRST_CONTENDER + MAX_CONTENDERS)
        refuse_usage("a row takes 1 to %d contenders", MAX_CONTENDERS);
    bool is_memory = strcmp(argv[4], "bytes") == 0;
    struct workload workload = {
        .name = argv[3],
        .description = is_memory ? "memory for a connection" : "CPU for a request or message",
        .unit = argv[4],
        /* A second round would only reuse the memory of the first. */
        .needs_fresh_process = is_memory,
    };
    struct row row = {.workload = &workload, .repeats = parse_count("-r", argv[2], MAX_REPEATS)};
    for (int i = FIRST_CONTENDER; i < argc; i++) {
        struct contender *contender = &results.contenders.items[results.contenders.count++];
        *contender = (struct contender){.name = argv[i], .library = argv[1], .variant = argv[i]};
        row_add_figure(&row, contender);
    }

    measure_row(&results, &row, 0);
    print_row(&row, row.figures);
    char text[MESSAGE_SIZE];
    if (!is_memory && is_busy(row.usage))
        printf("  %s\n", describe_busy(row.usage, text));
    free(row.figures);
    results_free(&results);
    return results.failed ? EXIT_FAILURE : EXIT_SUCCESS;
}
