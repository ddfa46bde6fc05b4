/* An echo server whose idle timeouts are short enough to be looked at during a run. */
#include "streams.h"

#include "serving.h"
#include "workloads.h"

static void echo_with_timeout(struct connection *connection, const char *data, size_t size)
{
    /* The first messages are one from each connection. */
    static size_t limited;
    if (limited < job.size) {
        limited++;
        limit_idleness(serving_loop(), connection, 50 * MILLISECOND);
    }
    note_activity(connection);
    echo(connection, data, size);
}

WORKLOAD(echo_timeout)
{
    run_on_open_connections(echo_with_timeout, SMALL_MESSAGE);
}
