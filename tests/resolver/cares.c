/* The c-ares example, against a DNS server of the test's own on loopback. */
#include "support/test.h"

#include <eddy/udp.h>

#include <stdlib.h>
#include <strings.h>

enum {
    HEADER_SIZE = 12,
    TYPE_A = 1,
    TYPE_AAAA = 28,
    NO_SUCH_NAME = 3,
};

static int questions;
static bool loses_one;

/* Knows "two.test", which is 127.0.0.2 and ::2. */
static void answer(eddy_udp *udp, const eddy_datagram *datagram, void *arg)
{
    (void)arg;
    static const char known[] = "\3two\4test";
    if (questions++ == 0 && loses_one)
        return;
    unsigned char reply[512] = {0};
    const char *name = datagram->data + HEADER_SIZE;
    CHECK(datagram->size > HEADER_SIZE && datagram->size < 300);
    size_t size = HEADER_SIZE + strnlen(name, datagram->size - HEADER_SIZE) + 5;
    CHECK_LE(size, datagram->size);
    memcpy(reply, datagram->data, size);
    memset(reply + 6, 0, 6);
    reply[2] = 0x81;
    reply[3] = 0x80;
    if (strcasecmp(name, known) == 0) {
        unsigned char type = reply[size - 3], length = type == TYPE_A ? 4 : 16;
        CHECK(type == TYPE_A || type == TYPE_AAAA);
        /* A pointer to the question's name, the type, the class, a TTL and the address's length. */
        const unsigned char record[] = {0xc0, HEADER_SIZE, 0, type, 0, 1, 0, 0, 0, 60, 0, length};
        memcpy(reply + size, record, sizeof record);
        size += sizeof record + length;
        reply[size - length] = type == TYPE_A ? 127 : 0;
        reply[size - 1] = 2;
        reply[7] = 1;
    } else {
        reply[3] |= NO_SUCH_NAME;
    }
    CHECK_OK(eddy_udp_reply(udp, datagram, reply, size));
}

static struct program_result ask(eddy_loop *loop, const char *one, const char *another)
{
    static const eddy_udp_handlers handlers = {.size = sizeof handlers, .datagram = answer};
    const char *path = build_path("examples/cares_resolver");
    if (access(path, X_OK) < 0)
        skip_test("the c-ares example wasn't built");
    /* In place of this machine's search list. */
    CHECK_OK(setenv("LOCALDOMAIN", "test", 1));
    eddy_udp *server = eddy_udp_bind(loop, "127.0.0.1:0", NULL, &handlers, NULL);
    CHECK(server);
    struct program program =
        start_program(ARGV(path, "--server", eddy_udp_address(server), one, another));
    /* Its standard output is buffered until it has every answer. */
    int outputs = 0;
    CHECK_OK(eddy_add_reader(loop, program.output, count_io, &outputs));
    RUN_UNTIL(loop, outputs);
    eddy_remove_reader(loop, program.output);
    return finish_program(program);
}

TEST(cares, equal_names_cost_one_question_for_each_family)
{
    struct program_result result = ask(loop, "two.test", "TWO.test");
    CHECK_STR(result.output,
              "two.test 127.0.0.2\ntwo.test ::2\nTWO.test 127.0.0.2\nTWO.test ::2\n");
    CHECK(result.status == 0 && questions == 2);
}

TEST(cares, an_unknown_name_is_an_error_and_an_address_is_no_question)
{
    struct program_result result = ask(loop, "none.test.", "127.0.0.9");
    CHECK_CONTAINS(result.output, "can't look up none.test.: Domain name not found\n");
    CHECK_CONTAINS(result.output, "127.0.0.9 127.0.0.9\n");
    CHECK(result.status == 1 && questions == 2);
}

TEST_ONCE(cares, a_lost_question_is_asked_again)
{
    eddy_loop *loop = eddy_loop_new(NULL);
    loses_one = true;
    CHECK_STR(ask(loop, "two.test", NULL).output, "two.test 127.0.0.2\ntwo.test ::2\n");
    CHECK_OK(eddy_loop_free(loop));
}
