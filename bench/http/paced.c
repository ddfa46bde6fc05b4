#include "paced.h"

#include "harness.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* These come before the idle ones that count, and pay for what a server makes only once. */
enum {
    FIRST_CLIENTS = 64
};

uint16_t server_port;

static void pause_at(const char *word)
{
    if (puts(word) < 0 || fflush(stdout) != 0 || getchar() == EOF)
        fail("nobody is measuring");
}

static void run_idle(const struct protocol *protocol, size_t clients)
{
    for (size_t i = 0; i < FIRST_CLIENTS + clients; i++) {
        if (i == FIRST_CLIENTS)
            pause_at("ready");
        open_round(protocol, i, i + 1);
    }
}

static void run_rounds(const struct protocol *protocol, const char *load, size_t clients,
                       size_t rounds)
{
    bool broadcasts = strcmp(load, "broadcast") == 0;
    bool visits = !broadcasts && strcmp(load, "echo") != 0;
    if (visits && !protocol->close)
        fail("there is no load '%s'", load);
    for (size_t i = 0; !visits && i < clients; i++)
        protocol->open(i);
    for (size_t round = 0; round <= rounds; round++) {
        if (round == 1)
            pause_at("ready");
        if (visits)
            visit_round(protocol, clients);
        else
            exchange_round(protocol, broadcasts ? 1 : clients, clients);
    }
}

void run_paced(const struct protocol *protocol, char **argv, size_t depth)
{
    server_port = (uint16_t)strtoul(argv[2], NULL, 10);
    size_t clients = strtoul(argv[3], NULL, 10), count = strtoul(argv[4], NULL, 10);
    if (!clients || clients > MOST_CLIENTS - FIRST_CLIENTS || !depth || count % (clients * depth))
        fail("the count doesn't make whole rounds");
    arm_watchdog();
    if (strcmp(argv[1], "idle") == 0)
        run_idle(protocol, clients);
    else
        run_rounds(protocol, argv[1], clients, count / (clients * depth));
    pause_at("done");
}
