#include "table.h"

#include <langinfo.h>
#include <locale.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

enum {
    BAR_WIDTH = 20,
    EIGHTHS = 8,
    /* A bar is cut off at this many times the row's best, so that the close ones stay readable. */
    LONGEST_BAR = 10,
};

struct symbols {
    /* One to eight eighths of a cell. */
    const char *blocks[EIGHTHS];
    const char *cut, *plus_minus;
};

static const struct symbols unicode = {{"▏", "▎", "▍", "▌", "▋", "▊", "▉", "█"}, "▶", "±"};
static const struct symbols ascii = {{" ", " ", " ", "#", "#", "#", "#", "#"}, ">", "+-"};

static const struct symbols *symbols(void)
{
    static const struct symbols *chosen;
    if (!chosen) {
        bool has_utf8 = setlocale(LC_CTYPE, "") && strcmp(nl_langinfo(CODESET), "UTF-8") == 0;
        chosen = has_utf8 ? &unicode : &ascii;
    }
    return chosen;
}

const char *format_value(double value, char text[WORD_SIZE])
{
    if (value >= 100)
        return with_commas((size_t)llround(value), text);
    (void)snprintf(text, WORD_SIZE, "%.*f", value >= 10 ? 1 : 2, value);
    return text;
}

static void print_bar(double share)
{
    long eighths = lround(fmin(share, 1) * (BAR_WIDTH * EIGHTHS));
    for (int cell = 0; cell < BAR_WIDTH; cell++, eighths -= EIGHTHS) {
        const char *symbol = " ";
        if (share > 1 && cell == BAR_WIDTH - 1)
            symbol = symbols()->cut;
        else if (eighths > 0)
            symbol = symbols()->blocks[(eighths < EIGHTHS ? eighths : EIGHTHS) - 1];
        printf("%s", symbol);
    }
}

void print_spread(const struct figure *figure)
{
    char text[WORD_SIZE] = "?";
    if (figure->sample_count > 1)
        (void)snprintf(text, sizeof text, "%.1f%%", figure_spread(figure) * 100);
    printf(" %s%-*s ", symbols()->plus_minus, symbols() == &ascii ? 6 : 7, text);
}

const char *describe_busy(struct usage usage, char text[MESSAGE_SIZE])
{
    (void)snprintf(text, MESSAGE_SIZE,
                   "The machine was busy: other programs took %.0f%% of its CPU time.",
                   others_share(usage) * 100);
    return text;
}

static void print_remark(const struct row *row, const struct figure *figure)
{
    const struct figure *winner = row_winner(row);
    if (figure->contender->role == ROLE_FLOOR)
        printf(" floor");
    else if (are_tied(figure, winner))
        printf(row_is_tied(row) ? " tie" : " winner");
    else if (advantage(winner, figure) > 0)
        printf(" %.2fx", advantage(winner, figure));
}

/* Long runs see the machine's speed drift, but the turns of one round share most of it. */
static void print_ratio_by_rounds(const struct figure *figure, const struct figure *base)
{
    struct figure ratios = {0};
    for (size_t i = 0; i < figure->sample_count; i++) {
        if (base->samples[i] > 0)
            ratios.samples[ratios.sample_count++] = figure->samples[i] / base->samples[i];
    }
    if (ratios.sample_count == 0)
        return;
    figure_summarize(&ratios);
    printf(" %.2fx%s", ratios.median, figure != base && are_tied(figure, base) ? " tie" : "");
}

static void print_comparison(const struct figure *backend, const struct figure *other,
                             const char *relation)
{
    if (advantage(backend, other) <= 0)
        return;
    if (are_tied(backend, other))
        printf("  %s ties with %s, %s (%.2fx)\n", backend->contender->name, relation,
               other->contender->name, advantage(backend, other));
    else
        printf("  %s is %.2fx as good as %s, %s\n", backend->contender->name,
               advantage(backend, other), relation, other->contender->name);
}

static void print_comparisons(const struct row *row)
{
    const struct figure *reference = row_reference(row);
    const struct figure *peer = row_best(row, ROLES_PEERS);
    print_comparison(reference, peer, "the best peer");
    if (peer && peer->contender->role == ROLE_PEER_BACKEND)
        print_comparison(reference, row_best(row, ROLE_PEER), "the best on its default backend");
    print_comparison(reference, row_best(row, ROLE_FLOOR), "the floor");
    if (!row_best(row, ROLE_PEER_BACKEND))
        return;
    for (size_t i = 0; i < row->figure_count; i++) {
        const struct figure *figure = &row->figures[i];
        print_comparison(figure, row_counterpart(row, figure), "the best of its kind");
    }
}

void print_row(const struct row *row, const struct figure *base)
{
    if (row->figure_count == 0)
        return;
    double best = INFINITY;
    double worst = 0;
    for (size_t i = 0; i < row->figure_count; i++) {
        best = fmin(best, row->figures[i].median);
        worst = fmax(worst, row->figures[i].median);
    }
    double full_bar = best > 0 ? fmin(worst, best * (double)LONGEST_BAR) : worst;

    char label[LABEL_SIZE];
    printf("\n%s: %s\n", row_label(row, label), row->workload->description);
    for (size_t i = 0; i < row->figure_count; i++) {
        const struct figure *figure = &row->figures[i];
        char value[WORD_SIZE];
        printf("  %-*s %9s %-5s", NAME_WIDTH, figure->contender->name,
               format_value(figure->median, value), row->workload->unit);
        print_spread(figure);
        print_bar(full_bar > 0 ? figure->median / full_bar : 0);
        if (base)
            print_ratio_by_rounds(figure, base);
        else
            print_remark(row, figure);
        printf("\n");
    }
    if (!base)
        print_comparisons(row);
}
