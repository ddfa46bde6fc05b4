#include "measure.h"

#include "helper.h"
#include "words.h"

#include <stdlib.h>

/* More repeats get new processes, so that luck in the layout of memory shows in the spread. */
enum {
    RUNS_IN_A_PROCESS = 5
};

static void start_helpers(const struct row *row, struct helper *helpers, size_t milliseconds)
{
    char size[WORD_SIZE];
    char active[WORD_SIZE];
    char microseconds[WORD_SIZE];
    (void)snprintf(size, sizeof size, "%zu", row->size);
    (void)snprintf(active, sizeof active, "%zu", row->active);
    (void)snprintf(microseconds, sizeof microseconds, "%zu", milliseconds * 1000);

    for (size_t i = 0; i < row->figure_count; i++) {
        const struct contender *contender = row->figures[i].contender;
        const char *arguments[] = {
            contender->variant, row->workload->name, size, active, microseconds, NULL};
        helper_start(&helpers[i], contender->library, arguments);
    }
    for (size_t i = 0; i < row->figure_count; i++)
        helper_expect(&helpers[i], "ready");
}

/* Each round starts with another contender, so that none is always first. */
static void run_round(struct row *row, struct helper *helpers, size_t round)
{
    for (size_t turn = 0; turn < row->figure_count; turn++) {
        size_t i = (round + turn) % row->figure_count;
        struct figure *figure = &row->figures[i];
        helper_request_run(&helpers[i]);
        if (helper_expect(&helpers[i], "value"))
            figure->samples[figure->sample_count++] = strtod(helpers[i].text, NULL);
    }
}

static void end_helpers(const struct row *row, struct helper *helpers)
{
    for (size_t i = 0; i < row->figure_count; i++)
        helper_request_end(&helpers[i]);
    for (size_t i = 0; i < row->figure_count; i++) {
        helper_expect(&helpers[i], "done");
        helper_wait(&helpers[i]);
    }
}

/* A figure whose work didn't check out is worth nothing, however many samples it has. */
static void drop_failures(struct results *results, struct row *row, const struct helper *helpers)
{
    size_t kept = 0;
    for (size_t i = 0; i < row->figure_count; i++) {
        if (helpers[i].state == HELPER_WORKING) {
            row->figures[kept++] = row->figures[i];
            continue;
        }
        char label[LABEL_SIZE];
        char what[2 * LABEL_SIZE];
        (void)snprintf(what, sizeof what, "%s on %s", row->figures[i].contender->name,
                       row_label(row, label));
        results_omit(results, what, helpers[i].text);
        if (helpers[i].state == HELPER_FAILED) {
            warn_user("%s failed: %s", what, helpers[i].text);
            results->failed = true;
        }
    }
    row->figure_count = kept;
}

void measure_row(struct results *results, struct row *row, size_t milliseconds)
{
    static struct helper helpers[MAX_CONTENDERS];
    size_t runs = row->workload->needs_fresh_process ? 1 : RUNS_IN_A_PROCESS;
    struct usage start = read_usage();
    for (size_t first = 0; first < row->repeats; first += runs) {
        start_helpers(row, helpers, milliseconds);
        for (size_t round = first; round < first + runs && round < row->repeats; round++)
            run_round(row, helpers, round);
        end_helpers(row, helpers);
        drop_failures(results, row, helpers);
    }
    row->usage = usage_since(start);
    for (size_t i = 0; i < row->figure_count; i++)
        figure_summarize(&row->figures[i]);
}
