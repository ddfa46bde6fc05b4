#include "lines.h"

#include "workloads.h"

#include <stdlib.h>
#include <string.h>

enum {
    /* A prime, so that lines are cut anywhere. */
    BLOCK = 16381
};

uint64_t lines_seen, line_bytes_seen;

static char *text;
static uint64_t bytes_fed;

static uint64_t step(uint64_t wanted)
{
    uint64_t before = lines_seen;
    for (; lines_seen - before < wanted; bytes_fed += BLOCK)
        feed_lines(text + bytes_fed % (job.size + 2), BLOCK);
    return lines_seen - before;
}

WORKLOAD(lines)
{
    size_t period = job.size + 2, size = BLOCK + 2 * period;
    text = memset(allocate(size, 1), 'x', size);
    for (size_t end = period; end <= size; end += period) {
        text[end - 2] = '\r';
        text[end - 1] = '\n';
    }
    open_line_reader();
    serve_cost(step);
    check_count("lines", lines_seen, bytes_fed / period);
    check_count("bytes of lines", line_bytes_seen, lines_seen * job.size);
    free(text);
}
