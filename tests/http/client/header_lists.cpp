/* Lists with variables outlast their statement, and don't share storage. */
#include <eddy/http_headers.h>

#include <stdio.h>

static void print(const char *const *list)
{
    for (; *list; list += 2)
        printf("%s=%s ", list[0], list[1]);
    puts("");
}

static const char *const *const global = EDDY_HTTP_HEADERS("F", "f");

int main()
{
    for (char number[] = "1"; *number < '3'; ++*number) {
        const char *const *one = EDDY_HTTP_HEADERS("A", number, "B", "b");
        const char *const *other = EDDY_HTTP_HEADERS("C", number, "D", "d");
        print(one);
        print(other);
    }
    const char *value = "e";
    print(EDDY_HTTP_HEADERS("E", value));
    print(global);
}
