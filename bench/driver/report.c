/* The results for people to read: the advice, and then the figures in one of three lengths. */
#include "report.h"

#include "advice.h"
#include "table.h"

#include <math.h>
#include <string.h>

enum {
    /* The most lines of details, and rows of a summary, when the user hasn't chosen a form. */
    DETAIL_LINES = 44,
    SUMMARY_ROWS = 30,
    BRIEF_OMISSIONS = 5,
};

/* What row_reference() gives: the default backend, or else the only one or each row's best. */
static const char *reference_name(const struct contenders *contenders)
{
    const char *name = "eddy";
    size_t others = 0;
    for (size_t i = 0; i < contenders->count; i++) {
        const struct contender *contender = &contenders->items[i];
        if (!contender->available || !(contender->role & ROLES_EDDY))
            continue;
        if (contender->role == ROLE_DEFAULT_BACKEND)
            return contender->name;
        name = others++ == 0 ? contender->name : "our best";
    }
    return name;
}

static void print_winner(const struct row *row)
{
    const struct figure *winner = row_winner(row);
    const struct figure *peer = row_best(row, ROLES_PEERS);
    const struct figure *ours = row_best(row, ROLES_EDDY);
    if (ours && are_tied(ours, row_reference(row)))
        ours = row_reference(row);
    bool is_tie = ours && peer && are_tied(ours, peer);
    if (is_tie && ours == row_reference(row))
        printf("tie\n");
    else if (is_tie)
        printf("tie on %s\n", ours->contender->name);
    else if (ours && winner != peer)
        printf("eddy on %s\n", ours->contender->name);
    else
        printf("%s\n", winner ? "the peer" : "-");
}

static void print_summary_line(const struct row *row, int label_width)
{
    const struct figure *reference = row_reference(row);
    const struct figure *peer = row_best(row, ROLES_PEERS);
    char label[LABEL_SIZE];
    char ours[WORD_SIZE];
    char theirs[WORD_SIZE];
    char ratio[WORD_SIZE] = "- ";
    if (advantage(reference, peer) > 0)
        (void)snprintf(ratio, sizeof ratio, "%.2fx%s", advantage(reference, peer),
                       are_tied(reference, peer) ? "=" : " ");
    printf("%-*s %-5s %9s %9s %8s  %-*s ", label_width, row_label(row, label), row->workload->unit,
           reference ? format_value(reference->median, ours) : "-",
           peer ? format_value(peer->median, theirs) : "-", ratio, NAME_WIDTH,
           peer ? peer->contender->name : "-");
    print_winner(row);
}

static void print_summary(const struct results *results)
{
    int label_width = 0;
    for (size_t i = 0; i < results->row_count; i++) {
        char label[LABEL_SIZE];
        int width = (int)strlen(row_label(&results->rows[i], label));
        label_width = width > label_width ? width : label_width;
    }
    printf("\n%-*s %-5s %9s %9s %8s  %-*s %s\n", label_width, "row", "unit",
           reference_name(&results->contenders), "best peer", "ratio ", NAME_WIDTH, "which peer",
           "winner");
    for (size_t i = 0; i < results->row_count; i++)
        print_summary_line(&results->rows[i], label_width);
    printf("A ratio above 1 is in eddy's favour, and = marks a tie.\n");
}

/* A family is the workloads whose names start with the same word. */
static size_t first_word_length(const struct row *row)
{
    return strcspn(row->workload->name, "-");
}

static bool are_related(const struct row *row, const struct row *other)
{
    size_t length = first_word_length(row);
    return length == first_word_length(other) &&
           strncmp(row->workload->name, other->workload->name, length) == 0;
}

static void print_family(const struct results *results, const struct row *first)
{
    size_t ahead = 0, tied = 0, behind = 0;
    double least = INFINITY, most = 0;
    char name[WORD_SIZE];
    (void)snprintf(name, sizeof name, "%s", first->workload->name);
    for (const struct row *row = results->rows; row < results->rows + results->row_count; row++) {
        if (!are_related(row, first))
            continue;
        if (row < first)
            return;
        if (row->workload != first->workload)
            (void)snprintf(name, sizeof name, "%.*s*", (int)first_word_length(row),
                           row->workload->name);
        const struct figure *ours = row_reference(row);
        const struct figure *peer = row_best(row, ROLES_PEERS);
        if (!ours || !peer)
            continue;
        if (are_tied(ours, peer))
            tied++;
        else if (ours->median < peer->median)
            ahead++;
        else
            behind++;
        if (advantage(ours, peer) > 0) {
            least = fmin(least, advantage(ours, peer));
            most = fmax(most, advantage(ours, peer));
        }
    }
    printf("  %-20s %5zu %5zu %6zu", name, ahead, tied, behind);
    if (most > 0)
        printf(" %8.2fx", least);
    if (most > least)
        printf(" to %.2fx", most);
    printf("\n");
}

static void print_overview(const struct results *results)
{
    bool can_compare = false;
    for (size_t i = 0; i < results->row_count; i++) {
        const struct row *row = &results->rows[i];
        can_compare = can_compare || (row_reference(row) && row_best(row, ROLES_PEERS));
    }
    if (!can_compare)
        return;
    printf("\nRows on which %s is ahead of the best peer, ties with it, or is behind:\n",
           reference_name(&results->contenders));
    printf("  %-20s %5s %5s %6s %9s\n", "workloads", "ahead", "tie", "behind", "ratio");
    for (size_t i = 0; i < results->row_count; i++)
        print_family(results, &results->rows[i]);
    printf("A ratio above 1 is in eddy's favour.\n");
}

/* In brief, it gives only the first few, and those with the same reason once. */
static void print_omissions(const struct results *results, bool is_brief)
{
    size_t shown = 0;
    for (size_t i = 0; i < results->omission_count; i++) {
        const struct omission *omission = &results->omissions[i];
        if (is_brief && (shown == BRIEF_OMISSIONS ||
                         (i > 0 && strcmp(omission->reason, omission[-1].reason) == 0)))
            continue;
        printf("%s  %s: %s\n", shown++ ? "" : "\nLeft out:\n", omission->what, omission->reason);
    }
    if (shown < results->omission_count)
        printf("  and %zu more\n", results->omission_count - shown);
}

static enum format fit_format(const struct results *results)
{
    /* A row's heading, its comparisons and its line in the summary. */
    size_t lines = results->row_count * 5;
    for (size_t i = 0; i < results->row_count; i++)
        lines += results->rows[i].figure_count;
    if (lines <= DETAIL_LINES)
        return FORMAT_DETAILS;
    return results->row_count <= SUMMARY_ROWS ? FORMAT_SUMMARY : FORMAT_FITTED;
}

void print_report(const struct results *results, enum format format)
{
    print_advice(results);
    const struct machine *machine = &results->machine;
    char versions[NAME_LIST_SIZE];
    printf("\n%s; %s; %ld CPUs\n%s\n", machine->kernel, machine->cpu, machine->cpu_count,
           list_versions(&results->contenders, versions));

    enum format form = format == FORMAT_FITTED ? fit_format(results) : format;
    if (form == FORMAT_FITTED) {
        print_overview(results);
    } else {
        printf("Figures are medians, and less is better. Plain names are eddy's backends.\n");
        for (size_t i = 0; form == FORMAT_DETAILS && i < results->row_count; i++)
            print_row(&results->rows[i], NULL);
        print_summary(results);
    }
    bool is_cut = format == FORMAT_FITTED && form != FORMAT_DETAILS;
    print_omissions(results, is_cut);
    if (is_cut)
        printf("\n%s--details prints every figure.\n",
               form == FORMAT_FITTED ? "--summary prints a line for each row, and " : "");
}
