/* Sending alone is quicker than serving, so a server that has woken stays busy for the round. */
#include "rounds.h"

static void open_and_ask(const struct protocol *protocol, size_t first, size_t end)
{
    for (size_t i = first; i < end; i++) {
        protocol->open(i);
        protocol->ask(i);
    }
}

void open_round(const struct protocol *protocol, size_t first, size_t end)
{
    open_and_ask(protocol, first, end);
    for (size_t i = first; i < end; i++)
        protocol->check(i);
}

void exchange_round(const struct protocol *protocol, size_t askers, size_t count)
{
    for (size_t i = 0; i < askers; i++)
        protocol->ask(i);
    for (size_t i = 0; i < count; i++)
        protocol->check(i);
}

void visit_round(const struct protocol *protocol, size_t count)
{
    open_and_ask(protocol, 0, count);
    for (size_t i = 0; i < count; i++) {
        protocol->check(i);
        protocol->close(i);
    }
}
