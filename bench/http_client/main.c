/* Prints one client's CPU time for each request, in microseconds, and the bytes that it got. */
#include "load.h"

#include "../worker/clocks.h"

#include <curl/curl.h>

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const struct {
    const char *name;
    void (*run)(struct load *load);
} clients[] = {
    {"eddy", load_with_eddy},
    {"curl-easy", load_with_curl_easy},
    {"curl-poll", load_with_curl_poll},
    {"curl-socket", load_with_curl_socket},
};

static int measure(void (*run)(struct load *load), struct load load)
{
    curl_global_init(CURL_GLOBAL_DEFAULT);
    int64_t before = process_cpu_time();
    run(&load);
    double spent = (double)(process_cpu_time() - before) / 1000;
    curl_global_cleanup();
    if (load.requests < 1 || load.succeeded != load.requests) {
        fprintf(stderr, "http-client-load: %ld of %ld requests succeeded\n", load.succeeded,
                load.requests);
        return EXIT_FAILURE;
    }
    printf("%.2f %zu\n", spent / (double)load.requests, load.bytes / (size_t)load.requests);
    return EXIT_SUCCESS;
}

int main(int argc, char **argv)
{
    for (size_t i = 0; argc == 5 && i < sizeof clients / sizeof *clients; i++)
        if (strcmp(argv[1], clients[i].name) == 0)
            return measure(clients[i].run, (struct load){.url = argv[2],
                                                         .connections = strtol(argv[3], NULL, 10),
                                                         .requests = strtol(argv[4], NULL, 10)});
    fputs("usage: http-client-load eddy|curl-easy|curl-poll|curl-socket URL CONNECTIONS REQUESTS\n",
          stderr);
    return 2;
}
