/* A helper program: one library's adapter, compiled into the workloads. */
#include "harness.h"
#include "library.h"
#include "placement.h"
#include "workloads.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const struct workload_entry *offers;

void offer_workload(struct workload_entry *entry)
{
    entry->next = offers;
    offers = entry;
}

static void run_workload(char *name)
{
    for (char *hyphen; (hyphen = strchr(name, '-'));)
        *hyphen = '_';
    for (const struct workload_entry *entry = offers; entry; entry = entry->next) {
        if (strcmp(entry->name, name) == 0) {
            entry->run();
            (void)dprintf(STDOUT_FILENO, "done\n");
            return;
        }
    }
    skip("it has no form of this workload");
}

/* Whoever started eddy-bench may have blocked or ignored the signals that a helper needs. */
static void reset_signals(void)
{
    sigset_t none;
    sigemptyset(&none);
    (void)pthread_sigmask(SIG_SETMASK, &none, NULL);
    (void)signal(SIGALRM, SIG_DFL);
}

int main(int argc, char **argv)
{
    if (argc != 2 && argc != 6) {
        (void)fprintf(stderr,
                      "This program is run by eddy-bench.\n"
                      "Usage: %s VARIANT [WORKLOAD SIZE ACTIVE MICROSECONDS]\n",
                      argv[0]);
        return 2;
    }
    reset_signals();
    arm_watchdog();
    find_cpus();
    library_choose(argv[1]);
    if (argc == 2) {
        (void)dprintf(STDOUT_FILENO, "ready %s\n", library_probe());
        return EXIT_SUCCESS;
    }
    job.size = strtoul(argv[3], NULL, 10);
    job.active = strtoul(argv[4], NULL, 10);
    job.duration = strtoll(argv[5], NULL, 10) * MICROSECOND;
    run_workload(argv[2]);
    return EXIT_SUCCESS;
}
