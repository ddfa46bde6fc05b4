/* The advice in words, with the ranking behind it. */
#include "advice.h"
#include "table.h"

#include <math.h>
#include <stdio.h>

static const char *name_of(const struct standing *standing)
{
    return standing->cost.contender->name;
}

static double percent_saved(const struct standing *standing)
{
    return (1 - standing->cost.median) * 100;
}

/* Returns false if nothing ties with the choice. */
static bool print_ties(const struct advice *advice)
{
    char names[NAME_LIST_SIZE] = "";
    for (size_t i = 0; i < advice->count; i++) {
        const struct standing *other = &advice->standings[i];
        if (other != advice->choice && are_tied(&other->cost, &advice->choice->cost))
            append_name(names, name_of(other));
    }
    if (*names)
        printf("It ties with %s.\n", names);
    return *names;
}

static void print_choice(const struct advice *advice)
{
    const struct standing *choice = advice->choice;
    if (choice != advice->base) {
        printf("Advice: set EDDY_BACKEND=%s.\n", name_of(choice));
        printf("It costs %.0f%% less than the default, %s, which is more than the spread.\n",
               percent_saved(choice), name_of(advice->base));
        print_ties(advice);
        return;
    }
    printf("Advice: keep the default backend, %s.\n", name_of(choice));
    if (!advice->doubt) {
        if (!print_ties(advice))
            printf("It is ahead of every other by more than the spread.\n");
    } else if (is_ahead(advice, advice->standings)) {
        printf("%s looked %.0f%% cheaper, but %s.\n", name_of(advice->standings),
               percent_saved(advice->standings), advice->doubt);
    } else if (!advice->busy) {
        printf("This run can't rank the backends, as %s.\n", advice->doubt);
    }
}

static const char *remark_on(const struct advice *advice, const struct standing *standing)
{
    if (standing == advice->base)
        return standing->cost.contender->role == ROLE_DEFAULT_BACKEND ? "default" : "base";
    if (are_tied(&standing->cost, &advice->base->cost))
        return "tie";
    return is_ahead(advice, standing) ? "ahead" : "behind";
}

static void print_ranking(const struct advice *advice)
{
    printf("\nCost over %s's, on the %zu %s data:\n", name_of(advice->base), advice->row_count,
           advice->row_count == 1 ? "row that moves" : "rows that move");
    printf("  %-10s %7s %-8s %9s %10s\n", "backend", "mean", "spread", "best row", "worst row");
    for (size_t i = 0; i < advice->count; i++) {
        const struct standing *standing = &advice->standings[i];
        printf("  %-10s %6.2fx", name_of(standing), standing->cost.median);
        print_spread(&standing->cost);
        printf("%8.2fx %9.2fx  %s\n", standing->best_row, standing->worst_row,
               remark_on(advice, standing));
    }
}

void print_advice(const struct results *results)
{
    static struct advice advice;
    advise(&advice, results);
    if (advice.choice)
        print_choice(&advice);
    else
        printf("No advice on backends: for that, run chain or echo on the default and another.\n");

    char text[MESSAGE_SIZE];
    if (advice.busy)
        printf("%s\nTrust no close figure below, and run again when it is idle.\n",
               describe_busy(advice.usage, text));
    else if (isnan(advice.usage.others))
        printf("This system doesn't tell whether other programs were running.\n");
    if (advice.count > 0)
        print_ranking(&advice);
}
