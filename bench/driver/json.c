#include "advice.h"
#include "report.h"

#include <math.h>

static void print_string(const char *text)
{
    putchar('"');
    for (; *text; text++) {
        unsigned char byte = (unsigned char)*text;
        if (byte == '"' || byte == '\\')
            printf("\\%c", byte);
        else if (byte < ' ' || byte > '~') /* Nothing says that a system's text is UTF-8. */
            printf("\\u%04x", byte);
        else
            putchar(byte);
    }
    putchar('"');
}

static void print_member(const char *before, const char *name, const char *text)
{
    printf("%s", before);
    print_string(name);
    printf(": ");
    if (text)
        print_string(text);
    else
        printf("null");
}

static void print_ratio(const char *name, double ratio)
{
    if (ratio > 0)
        printf(", \"%s\": %.4g", name, ratio);
    else
        printf(", \"%s\": null", name);
}

static void print_flag(const char *before, const char *name, bool flag)
{
    printf("%s\"%s\": %s", before, name, flag ? "true" : "false");
}

static const char *name_of(const struct figure *figure)
{
    return figure ? figure->contender->name : NULL;
}

static void print_sizes(const struct row *row)
{
    printf(", \"size\": %zu, \"active\": %zu", row->size, row->active);
}

static void print_versions(const struct contenders *contenders)
{
    const char *separator = "";
    printf(",\n  \"versions\": {");
    for (size_t i = 0; i < contenders->count; i++) {
        const struct contender *source = version_source(contenders, i);
        if (source) {
            print_member(separator, source->library, source->status);
            separator = ", ";
        }
    }
    printf("}");
}

static void print_figure(const struct row *row, const struct figure *figure)
{
    const struct contender *contender = figure->contender;
    print_member("\n    {", "backend", contender->name);
    print_member(", ", "library", contender->library);
    print_member(", ", "workload", row->workload->name);
    print_sizes(row);
    printf(", \"value\": %.6g", figure->median);
    print_member(", ", "unit", row->workload->unit);
    printf(", \"spread\": %.4g, \"min\": %.6g, \"max\": %.6g, \"samples\": [",
           figure_spread(figure), figure->least, figure->most);
    for (size_t i = 0; i < figure->sample_count; i++)
        printf("%s%.6g", i ? ", " : "", figure->samples[i]);
    printf("]}");
}

static void print_figures(const struct results *results)
{
    const char *separator = "";
    printf(",\n  \"results\": [");
    for (size_t i = 0; i < results->row_count; i++) {
        const struct row *row = &results->rows[i];
        for (size_t j = 0; j < row->figure_count; j++) {
            printf("%s", separator);
            print_figure(row, &row->figures[j]);
            separator = ",";
        }
    }
    printf("\n  ]");
}

static void print_rows(const struct results *results)
{
    printf(",\n  \"rows\": [");
    for (size_t i = 0; i < results->row_count; i++) {
        const struct row *row = &results->rows[i];
        const struct figure *reference = row_reference(row);
        const struct figure *peer = row_best(row, ROLES_PEERS);
        print_member(i ? ",\n    {" : "\n    {", "workload", row->workload->name);
        print_sizes(row);
        print_member(", ", "winner", name_of(row_winner(row)));
        print_flag(", ", "tie", row_is_tied(row));
        print_member(", ", "backend", name_of(reference));
        print_member(", ", "best_peer", name_of(peer));
        print_ratio("ratio", advantage(reference, peer));
        print_ratio("ratio_to_floor", advantage(reference, row_best(row, ROLE_FLOOR)));
        printf("}");
    }
    printf("\n  ]");
}

static void print_omissions(const struct results *results)
{
    printf(",\n  \"left_out\": [");
    for (size_t i = 0; i < results->omission_count; i++) {
        print_member(i ? ",\n    {" : "\n    {", "what", results->omissions[i].what);
        print_member(", ", "reason", results->omissions[i].reason);
        printf("}");
    }
    printf("\n  ]");
}

static void print_verdict(const struct results *results)
{
    static struct advice advice;
    advise(&advice, results);
    print_member("{\n  ", "advice", advice.choice ? name_of(&advice.choice->cost) : NULL);
    print_flag(",\n  ", "busy", advice.busy);
    if (isnan(others_share(advice.usage)))
        printf(",\n  \"other_load\": null");
    else
        printf(",\n  \"other_load\": %.3f", others_share(advice.usage));
}

void print_json(const struct results *results)
{
    print_verdict(results);
    print_member(",\n  ", "kernel", results->machine.kernel);
    print_member(",\n  ", "cpu", results->machine.cpu);
    printf(",\n  \"cpu_count\": %ld", results->machine.cpu_count);
    print_versions(&results->contenders);
    print_figures(results);
    print_rows(results);
    print_omissions(results);
    printf("\n}\n");
}
