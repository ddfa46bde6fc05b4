/* eddy-bench's advice, on fixed figures. */
#include "advice.h"

#include "support/test.h"

#include <math.h>
#include <stdio.h>

enum {
    SELECT,
    EPOLL,
    URING,
    PEER,
    CONTENDERS,
};

static const struct workload chain = {.name = "chain", .ranks_backends = true};
static const struct workload timers = {.name = "timers"};

static struct row rows[8];
static struct figure figures[8][CONTENDERS];
static struct results results = {
    .contenders = {.count = CONTENDERS,
                   .items = {{.name = "select", .role = ROLE_OTHER_BACKEND},
                             {.name = "epoll", .role = ROLE_DEFAULT_BACKEND},
                             {.name = "io_uring", .role = ROLE_OTHER_BACKEND},
                             {.name = "native-libev", .role = ROLE_PEER}}},
    .rows = rows,
};
static struct advice advice;
static size_t repeats = 5;

/* Ten idle seconds, in which each contender with a median gets figures with this spread. */
static struct row *add_row(double spread, double select, double epoll, double uring)
{
    static const double steps[] = {0, -1, 1, -2, 2};
    const double medians[] = {select, epoll, uring, 1};
    struct row *row = &rows[results.row_count];
    *row = (struct row){&chain, .figures = figures[results.row_count++], .usage = {10, 0}};
    for (size_t i = 0; i < CONTENDERS; i++) {
        if (medians[i] <= 0)
            continue;
        struct figure *figure = &row->figures[row->figure_count++];
        *figure = (struct figure){&results.contenders.items[i], .sample_count = repeats};
        for (size_t j = 0; j < repeats; j++)
            figure->samples[j] = medians[i] * (1 + (steps[j] * spread));
        figure_summarize(figure);
    }
    return row;
}

static bool is_near(double value, double expected)
{
    return fabs(value - expected) < 1e-9;
}

static const char *choice(void)
{
    advise(&advice, &results);
    return advice.choice ? advice.choice->cost.contender->name : "none";
}

static const char *words(void)
{
    static char buffer[BUFSIZ], text[2000];
    struct pipe_ends ends = open_pipe();
    int saved = dup(STDOUT_FILENO);
    CHECK_OK(setvbuf(stdout, buffer, _IOFBF, sizeof buffer));
    CHECK_GE(dup2(ends.writer, STDOUT_FILENO), 0);
    print_advice(&results);
    CHECK_OK(fflush(stdout));
    CHECK_GE(dup2(saved, STDOUT_FILENO), 0);
    close(saved);
    CHECK_GE(read(ends.reader, text, sizeof text - 1), 1);
    return text;
}

TEST_ONCE(advice, a_lead_beyond_the_spread_wins)
{
    add_row(0.02, 400, 100, 80);
    add_row(0.02, 1000, 1000, 800);
    CHECK_STR(choice(), "io_uring");
    CHECK_EQ(advice.count, 3);
    CHECK(is_near(advice.choice->cost.median, 0.8));
    CHECK(is_near(advice.standings[2].cost.median, 2));
    CHECK(is_near(advice.standings[2].best_row, 1));
    CHECK(is_near(advice.standings[2].worst_row, 4));
    CHECK_CONTAINS(words(),
                   "Advice: set EDDY_BACKEND=io_uring.\nIt costs 20% less than the default");
}

TEST_ONCE(advice, the_same_lead_within_the_spread_is_a_tie)
{
    add_row(0.12, 400, 100, 80);
    CHECK_STR(choice(), "epoll");
    CHECK(are_tied(&advice.standings[0].cost, &advice.base->cost));
    CHECK_CONTAINS(words(), "Advice: keep the default backend, epoll.\nIt ties with io_uring.\n");
}

TEST_ONCE(advice, a_tiny_lead_is_a_tie_however_steady)
{
    add_row(0, 400, 100, 98);
    CHECK_STR(choice(), "epoll");
}

TEST_ONCE(advice, a_win_on_one_row_does_not_outweigh_a_loss_on_another)
{
    add_row(0.01, 70, 100, 100);
    add_row(0.01, 5000, 100, 100);
    CHECK_STR(choice(), "epoll");
}

TEST_ONCE(advice, a_steady_lead_beats_a_larger_doubtful_one)
{
    add_row(0.01, 70, 100, 80)->figures[SELECT].upper_quartile = 120;
    CHECK_STR(choice(), "io_uring");
}

TEST_ONCE(advice, a_busy_machine_keeps_the_default)
{
    add_row(0.01, 400, 100, 50)->usage.others = 3;
    CHECK_STR(choice(), "epoll");
    CHECK(advice.busy);
    CHECK_CONTAINS(words(), "io_uring looked 50% cheaper, but the machine was busy.\n"
                            "The machine was busy: other programs took 30% of its CPU time.\n");
}

TEST_ONCE(advice, a_burst_during_the_rows_that_count_is_not_averaged_away)
{
    add_row(0.01, 400, 100, 50)->usage.others = 3;
    struct row *other = add_row(0.01, 1, 1, 1);
    other->workload = &timers;
    other->usage.capacity = 1000;
    CHECK_STR(choice(), "epoll");
    CHECK(advice.busy);
}

TEST_ONCE(advice, background_work_and_rounding_are_not_busy)
{
    CHECK(!is_busy((struct usage){10, 1.5}));
    CHECK(!is_busy((struct usage){0.02, 0.02}));
    CHECK(!is_busy((struct usage){10, NAN}));
    CHECK(is_busy((struct usage){10, 2.5}));
}

TEST_ONCE(advice, too_few_repeats_keep_the_default)
{
    repeats = 2;
    add_row(0.01, 400, 100, 50);
    CHECK_STR(choice(), "epoll");
    CHECK_CONTAINS(words(), "but it takes 3 repeats");
}

TEST_ONCE(advice, a_failed_run_keeps_the_default)
{
    add_row(0.01, 400, 100, 50);
    results.failed = true;
    CHECK_STR(choice(), "epoll");
}

TEST_ONCE(advice, only_rows_that_move_data_on_every_backend_count)
{
    add_row(0.01, 100, 100, 110);
    add_row(0.01, 0, 100, 1);
    add_row(0.01, 100, 100, 1)->workload = &timers;
    CHECK_STR(choice(), "epoll");
    CHECK_EQ(advice.row_count, 1);
}

TEST_ONCE(advice, a_backend_that_never_ran_is_left_out)
{
    add_row(0.01, 0, 100, 50);
    CHECK_STR(choice(), "io_uring");
    CHECK_EQ(advice.count, 2);
}

TEST_ONCE(advice, there_is_a_ranking_but_no_advice_without_the_default)
{
    add_row(0.01, 100, 0, 50);
    CHECK_STR(choice(), "none");
    CHECK_STR(advice.standings[0].cost.contender->name, "io_uring");
    CHECK(is_near(advice.base->cost.median, 1));
}

TEST_ONCE(advice, one_backend_gets_no_advice)
{
    add_row(0.01, 0, 100, 0);
    CHECK_STR(choice(), "none");
    CHECK_CONTAINS(words(), "No advice");
}
