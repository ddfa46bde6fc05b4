/* The address type. */
#include "support/test.h"

#include <eddy/address.h>

static eddy_address parsed(const char *text)
{
    eddy_address address;
    CHECK_OK(eddy_address_parse(&address, text));
    return address;
}

static int compare(const char *a, const char *b)
{
    eddy_address first = parsed(a), second = parsed(b);
    return eddy_address_compare(&first, &second);
}

TEST_ONCE(address, is_read_as_typed_and_written_one_way)
{
    const char *forms[][2] = {
        {"80", "127.0.0.1:80"},
        {" UDP://10.0.0.1:053\r\n", "10.0.0.1:53"},
        {"10.0.0.1", "10.0.0.1:0"},
        {"::1", "[::1]:0"},
        {"[0:0::A]", "[::a]:0"},
        {"tcp://[fe80::1%7]:80", "[fe80::1%7]:80"},
        {"[::ffff:10.0.0.1]:80", "10.0.0.1:80"},
        {"UNIX:///run/a b", "unix:/run/a b"},
        {"unix:////a", "unix:////a"},
        {"unix:./@file", "unix:./@file"},
    };
    for (size_t i = 0; i < sizeof forms / sizeof *forms; i++) {
        char text[EDDY_ADDRESS_SIZE];
        eddy_address address = parsed(forms[i][0]);
        CHECK_OK(eddy_address_format(&address, text, sizeof text));
        CHECK_STR(text, forms[i][1]);
        CHECK_EQ(compare(forms[i][0], text), 0);
    }
}

TEST_ONCE(address, a_bad_one_is_refused_by_name)
{
    const char *forms[] = {"", "name", "name:80", "65536", "1.2.3", "010.0.0.1", "::g", "unix:@"};
    for (size_t i = 0; i < sizeof forms / sizeof *forms; i++) {
        eddy_address address = parsed("80");
        CHECK_EQ(eddy_address_parse(&address, forms[i]), -EINVAL);
        CHECK_CONTAINS(eddy_last_error(), forms[i]);
        CHECK_EQ(address.length, 0);
    }
    CHECK_EQ(eddy_address_parse(NULL, "80"), -EINVAL);
}

TEST_ONCE(address, has_parts)
{
    char text[8];
    eddy_address address = parsed("[::1]:80"), copy, path = parsed("unix:a");
    CHECK_OK(eddy_address_set_port(&address, 443));
    CHECK_EQ(eddy_address_port(&address), 443);
    CHECK_EQ(eddy_address_set_port(&address, 65536), -EINVAL);
    CHECK_EQ(eddy_address_set_port(&path, 1), -EINVAL);
    CHECK_OK(eddy_address_format_host(&address, text, sizeof text));
    CHECK_STR(text, "::1");
    CHECK_EQ(eddy_address_format(&address, text, sizeof text), -ENOSPC);
    CHECK_STR(text, "");
    CHECK_EQ(eddy_address_format_host(&path, text, sizeof text), -EINVAL);
    CHECK_EQ(eddy_address_format(NULL, text, sizeof text), -EINVAL);
    CHECK_OK(eddy_address_from_sockaddr(&copy, &address.any, address.length));
    CHECK_EQ(eddy_address_compare(&copy, &address), 0);
    CHECK_EQ(eddy_address_from_sockaddr(&copy, &address.any, address.length - 1), -EINVAL);
}

TEST_ONCE(address, has_an_order)
{
    const char *rising[] = {"9.0.0.1:9", "10.0.0.1:2", "10.0.0.1:256"};
    for (size_t i = 0; i < 2; i++)
        CHECK(compare(rising[i], rising[i + 1]) < 0 && compare(rising[i + 1], rising[i]) > 0);
    CHECK(compare("fe80::1%1", "fe80::1%2") && compare("unix:a", "unix:b") && compare("::1", "1"));
    CHECK_EQ(eddy_address_compare(NULL, &(eddy_address){0}), 0);
}
