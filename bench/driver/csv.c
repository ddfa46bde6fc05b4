/* Every record carries the machine and the version, so that files can be joined. */
#include "report.h"
#include "table.h"

static void print_quoted(const char *text)
{
    printf(",\"");
    for (; *text; text++) {
        if (*text == '"')
            putchar('"');
        putchar(*text);
    }
    putchar('"');
}

static void print_record(const struct machine *machine, const struct row *row,
                         const struct figure *figure)
{
    const struct contender *contender = figure->contender;
    printf("%s,%s,%zu,%zu,%.6g,%s,%.4g,%.6g,%.6g,%zu,%s", contender->name, row->workload->name,
           row->size, row->active, figure->median, row->workload->unit, figure_spread(figure),
           figure->least, figure->most, figure->sample_count, contender->library);
    print_quoted(contender->status);
    print_quoted(machine->kernel);
    print_quoted(machine->cpu);
    printf(",%ld\n", machine->cpu_count);
}

void print_csv(const struct results *results)
{
    printf("backend,workload,size,active,value,unit,spread,min,max,repeats,library,version,kernel,"
           "cpu,cpu_count\n");
    for (size_t i = 0; i < results->row_count; i++) {
        const struct row *row = &results->rows[i];
        for (size_t j = 0; j < row->figure_count; j++)
            print_record(&results->machine, row, &row->figures[j]);
    }
    for (size_t i = 0; i < results->omission_count; i++)
        warn_user("left out %s: %s", results->omissions[i].what, results->omissions[i].reason);
    char text[MESSAGE_SIZE];
    if (is_busy(results_usage(results)))
        warn_user("%s", describe_busy(results_usage(results), text));
}
