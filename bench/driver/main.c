/* eddy-bench: plans the rows, has the helper programs measure them, and reports. */
#include "helper.h"
#include "measure.h"
#include "plan.h"
#include "report.h"

#include <eddy/loop.h>

#include <errno.h>
#include <stdlib.h>
#include <string.h>

static void find_contenders(struct contenders *contenders, const struct options *options,
                            const char *argv0)
{
    contenders_list(contenders);
    contenders_choose(contenders, *options->backends ? options->backends : NULL,
                      *options->peers ? options->peers : NULL);
    helpers_locate(argv0);
    contenders_probe(contenders);
}

static void omit_unavailable(struct results *results)
{
    for (size_t i = 0; i < results->contenders.count; i++) {
        const struct contender *contender = &results->contenders.items[i];
        if (contender->available || contender->choice == NOT_CHOSEN)
            continue;
        if (contender->choice == CHOSEN_BY_NAME)
            give_up("%s is unavailable: %s", contender->name, contender->status);
        results_omit(results, contender->name, contender->status);
    }
}

/* Before measuring, so that a bad path doesn't cost the user a minute. */
static FILE *open_chart(const struct results *results, const char *path)
{
    size_t i = 0;
    while (i < results->row_count && strcmp(results->rows[i].workload->name, CHART_WORKLOAD) != 0)
        i++;
    if (i == results->row_count)
        refuse_usage("--svg draws the " CHART_WORKLOAD " workload, which isn't being run");
    FILE *chart = fopen(path, "we");
    if (!chart)
        give_up("can't write %s: %s", path, strerror(errno));
    return chart;
}

static void flush_output(FILE *out, const char *name)
{
    if (fflush(out) != 0 || ferror(out))
        give_up("can't write %s: %s", name, strerror(errno));
}

static void measure_rows(struct results *results, const struct options *options)
{
    const char *backend = getenv("EDDY_BACKEND");
    if (backend && *backend)
        warn_user("EDDY_BACKEND is set, but ignored here; --backends chooses what to measure");
    for (size_t i = 0; i < results->row_count; i++) {
        char label[LABEL_SIZE];
        show_progress(i, results->row_count, row_label(&results->rows[i], label));
        measure_row(results, &results->rows[i], options->milliseconds);
    }
    clear_progress();
}

static void print_results(const struct results *results, const struct options *options)
{
    if (options->format == FORMAT_JSON)
        print_json(results);
    else if (options->format == FORMAT_CSV)
        print_csv(results);
    else
        print_report(results, options->format);
}

static bool has_figures(const struct results *results)
{
    for (size_t i = 0; i < results->row_count; i++)
        if (results->rows[i].figure_count)
            return true;
    return false;
}

static void benchmark(struct results *results, const struct options *options, const char *argv0)
{
    size_t fd_limit = raise_fd_limit();
    find_contenders(&results->contenders, options, argv0);
    omit_unavailable(results);
    plan_rows(results, options, fd_limit);
    describe_machine(&results->machine);
    FILE *chart = options->svg_path ? open_chart(results, options->svg_path) : NULL;

    measure_rows(results, options);
    /* The chart comes first, as a reader such as head(1) may end the program. */
    if (chart) {
        write_svg(chart, results);
        flush_output(chart, options->svg_path);
        (void)fclose(chart);
    }
    print_results(results, options);
    if (!has_figures(results)) {
        warn_user("nothing could be measured");
        results->failed = true;
    }
}

int main(int argc, char **argv)
{
    static struct options options;
    static struct results results;
    options_parse(&options, argc, argv);

    if (options.help) {
        print_help();
    } else if (options.version) {
        printf("eddy-bench %s\n", eddy_version());
    } else if (options.list_backends || options.list_workloads) {
        if (options.list_backends) {
            find_contenders(&results.contenders, &options, argv[0]);
            print_backend_list(&results.contenders);
        }
        if (options.list_workloads)
            print_workload_list();
    } else {
        benchmark(&results, &options, argv[0]);
    }
    flush_output(stdout, "standard output");
    results_free(&results);
    return results.failed ? EXIT_FAILURE : EXIT_SUCCESS;
}
