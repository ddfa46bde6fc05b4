/* The seeds that a property test runs. */
#ifndef TESTS_SUPPORT_SEEDS_H
#define TESTS_SUPPORT_SEEDS_H

#include <stdint.h>
#include <stdlib.h>

/* $EDDY_TEST_SEED is the first seed, and $EDDY_TEST_RUNS how many follow it. */
static inline uint64_t first_seed(void)
{
    const char *text = getenv("EDDY_TEST_SEED");
    return text ? strtoull(text, NULL, 10) : 1;
}

/* $EDDY_TEST_FEW_SEEDS leaves a quarter of the usual number, for the slow builds. */
static inline uint64_t end_seed(uint64_t usual_runs)
{
    if (getenv("EDDY_TEST_FEW_SEEDS"))
        usual_runs = (usual_runs + 3) / 4;
    const char *text = getenv("EDDY_TEST_RUNS");
    return first_seed() + (text ? strtoull(text, NULL, 10) : usual_runs);
}

#endif
