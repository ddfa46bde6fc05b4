#include "options.h"

#include "messages.h"
#include "words.h"

#include <getopt.h>
#include <stdio.h>
#include <string.h>

enum {
    MAX_SIZE = 10000000,
    MAX_THREADS = 256,
    /* The helpers' long timers must outlast every contender's turns. */
    MAX_MILLISECONDS = 100,
    DEFAULT_MILLISECONDS = 8,
    QUICK_MILLISECONDS = 5,
};

enum {
    OPTION_JSON = 256,
    OPTION_CSV,
    OPTION_DETAILS,
    OPTION_SUMMARY,
    OPTION_SVG,
    OPTION_LIST_BACKENDS,
    OPTION_LIST_WORKLOADS,
};

static const struct option long_options[] = {
    {"backends", required_argument, NULL, 'b'},
    {"peers", required_argument, NULL, 'p'},
    {"workloads", required_argument, NULL, 'w'},
    {"sizes", required_argument, NULL, 's'},
    {"active", required_argument, NULL, 'a'},
    {"threads", required_argument, NULL, 't'},
    {"repeats", required_argument, NULL, 'r'},
    {"duration", required_argument, NULL, 'd'},
    {"quick", no_argument, NULL, 'q'},
    {"details", no_argument, NULL, OPTION_DETAILS},
    {"summary", no_argument, NULL, OPTION_SUMMARY},
    {"json", no_argument, NULL, OPTION_JSON},
    {"csv", no_argument, NULL, OPTION_CSV},
    {"svg", required_argument, NULL, OPTION_SVG},
    {"list-backends", no_argument, NULL, OPTION_LIST_BACKENDS},
    {"list-workloads", no_argument, NULL, OPTION_LIST_WORKLOADS},
    {"help", no_argument, NULL, 'h'},
    {"version", no_argument, NULL, 'V'},
    {0},
};

void print_help(void)
{
    (void)fputs("Usage: eddy-bench [OPTION]...\n"
                "Tell which of eddy's backends to use on this machine, and how eddy compares\n"
                "with libev, libevent and libuv.\n"
                "With no options it runs every workload on every backend, in about a minute.\n"
                "\n"
                "  -q, --quick           fewer rows and shorter runs: under 15 seconds\n"
                "  -b, --backends LIST   only these backends, peers or groups (default, eddy,\n"
                "                        peers, all)\n"
                "  -p, --peers LIST      these peers, such as libev,libuv; or all, or none\n"
                "  -w, --workloads LIST  only these workloads, at their largest sizes too; a\n"
                "                        pattern such as 'timer-*' works, and so does all\n"
                "  -s, --sizes LIST      numbers of timers, callbacks, listeners or socket pairs,\n"
                "                        such as 100,10k,1M\n"
                "  -a, --active LIST     numbers of active pairs in the chain\n"
                "  -t, --threads LIST    numbers of threads that post or serve\n"
                "  -r, --repeats N       runs for each figure (5; 3 if quick or slow)\n"
                "  -d, --duration MS     length of a run in milliseconds (8; 5 if quick)\n"
                "\n"
                "      --summary         print one line for each row, however many there are\n"
                "      --details         print every figure of every row, with its spread\n"
                "      --json            print JSON\n"
                "      --csv             print CSV\n"
                "      --svg FILE        also draw the chain's cost against the number of fds\n"
                "\n"
                "      --list-backends   list the backends and peers, and why any can't run\n"
                "      --list-workloads  list the workloads and their sizes\n"
                "  -h, --help            print this text\n"
                "  -V, --version         print the version\n"
                "\n"
                "Example: eddy-bench -b default,peers -w timer-restart -s 1k,1M\n",
                stdout);
}

static void require_words(const char *option, const char *list)
{
    char word[WORD_SIZE];
    if (!next_word(&list, word))
        refuse_usage("%s needs a value", option);
}

static void add_names(char names[LIST_SIZE], const char *option, const char *list)
{
    require_words(option, list);
    size_t length = strlen(names);
    if (length + strlen(list) + 2 > LIST_SIZE)
        refuse_usage("the list for %s is too long", option);
    (void)snprintf(names + length, LIST_SIZE - length, "%s,", list);
}

static void add_counts(struct counts *counts, const char *option, const char *list, size_t most)
{
    require_words(option, list);
    char word[WORD_SIZE];
    while (next_word(&list, word)) {
        size_t value = parse_count(option, word, most);
        size_t place = 0;
        while (place < counts->count && counts->values[place] < value)
            place++;
        if (place < counts->count && counts->values[place] == value)
            continue;
        if (counts->count == MAX_COUNTS)
            refuse_usage("%s takes at most %d numbers", option, MAX_COUNTS);
        for (size_t i = counts->count++; i > place; i--)
            counts->values[i] = counts->values[i - 1];
        counts->values[place] = value;
    }
}

static size_t one_count(const char *option, const char *text, size_t most)
{
    struct counts counts = {0};
    add_counts(&counts, option, text, most);
    if (counts.count != 1)
        refuse_usage("%s takes one number, not '%s'", option, text);
    return counts.values[0];
}

static void set_format(struct options *options, enum format format)
{
    if (options->format != FORMAT_FITTED && options->format != format)
        refuse_usage("choose only one of --details, --summary, --json and --csv");
    options->format = format;
}

static _Noreturn void refuse_option(const char *last_argument)
{
    for (const struct option *known = long_options; known->name; known++) {
        if (known->val == optopt)
            refuse_usage("--%s takes no value", known->name);
    }
    if (optopt != 0)
        refuse_usage("unknown option '-%c'", optopt);
    refuse_usage("unknown or ambiguous option '%s'", last_argument);
}

static void apply(struct options *options, int option, const char *last_argument)
{
    switch (option) {
    case 'b':
        add_names(options->backends, "--backends", optarg);
        break;
    case 'p':
        add_names(options->peers, "--peers", optarg);
        break;
    case 'w':
        add_names(options->workloads, "--workloads", optarg);
        break;
    case 's':
        add_counts(&options->sizes, "--sizes", optarg, MAX_SIZE);
        break;
    case 'a':
        add_counts(&options->active, "--active", optarg, MAX_SIZE);
        break;
    case 't':
        add_counts(&options->threads, "--threads", optarg, MAX_THREADS);
        break;
    case 'r':
        options->repeats = one_count("--repeats", optarg, MAX_REPEATS);
        break;
    case 'd':
        options->milliseconds = one_count("--duration", optarg, MAX_MILLISECONDS);
        break;
    case 'q':
        options->quick = true;
        break;
    case OPTION_DETAILS:
        set_format(options, FORMAT_DETAILS);
        break;
    case OPTION_SUMMARY:
        set_format(options, FORMAT_SUMMARY);
        break;
    case OPTION_JSON:
        set_format(options, FORMAT_JSON);
        break;
    case OPTION_CSV:
        set_format(options, FORMAT_CSV);
        break;
    case OPTION_SVG:
        options->svg_path = optarg;
        break;
    case OPTION_LIST_BACKENDS:
        options->list_backends = true;
        break;
    case OPTION_LIST_WORKLOADS:
        options->list_workloads = true;
        break;
    case 'h':
        options->help = true;
        break;
    case 'V':
        options->version = true;
        break;
    case ':':
        refuse_usage("%s needs a value", last_argument);
    default:
        refuse_option(last_argument);
    }
}

void options_parse(struct options *options, int argc, char **argv)
{
    int option;
    while ((option = getopt_long(argc, argv, ":b:p:w:s:a:t:r:d:qhV", long_options, NULL)) != -1)
        apply(options, option, argv[optind - 1]);
    if (optind < argc)
        refuse_usage("unexpected argument '%s'; name workloads with --workloads", argv[optind]);
    if (options->milliseconds == 0)
        options->milliseconds = options->quick ? QUICK_MILLISECONDS : DEFAULT_MILLISECONDS;
}
