/* Conditions, ranges and dates: a header's name and its value on each two lines. */
#include "fuzz.h"

#include "files/conditions.h"

static const char *headers[16];
static size_t field_count;

/* These three stand in for a server's request and the program's own headers. */
const char *eddy_http_method(const eddy_http_request *request)
{
    return "GET";
}

bool eddy_http_header_at(const eddy_http_request *request, size_t index, const char **name,
                         const char **value)
{
    if (2 * index + 1 >= field_count)
        return false;
    *name = headers[2 * index];
    *value = headers[2 * index + 1];
    return true;
}

const char *eddy_http_outgoing_find(const eddy_http_outgoing *fields, const char *name,
                                    size_t *size)
{
    for (size_t i = 0; i + 1 < field_count; i += 2)
        if (strcmp(headers[i], name) == 0) {
            *size = strlen(headers[i + 1]);
            return headers[i + 1];
        }
    return NULL;
}

static void check_date(const char *text)
{
    int64_t time, again;
    char written[EDDY_HTTP_DATE_SIZE];
    if (!eddy_http_parse_date(text, 1700000000, &time) || time < 0)
        return;
    eddy_http_format_date(written, time);
    REQUIRE(eddy_http_parse_date(written, 0, &again) && again == time);
    /* The hour and the minute are those that were read. */
    REQUIRE(
        memmem(text + strcspn(text, ", "), strlen(text + strcspn(text, ", ")), written + 16, 7));
}

void try_input(const char *text, size_t size)
{
    take_choices(&text, &size);
    /* Each line is a block of its own, so that reading past its end shows. */
    char *lines[sizeof headers / sizeof *headers];
    for (field_count = 0; *text && field_count < sizeof headers / sizeof *headers; field_count++) {
        size_t length = strcspn(text, "\n");
        headers[field_count] = lines[field_count] = strndup(text, length);
        check_date(headers[field_count]);
        text += length + (text[length] != '\0');
    }
    file_version version = {.size = choose(200), .modified = 784111777, .tag = "\"tag\""};
    byte_range range;
    int status = eddy_http_judge_conditions(NULL, &version, NULL, &range);
    if (status == 206)
        REQUIRE(range.length && range.start < version.size &&
                range.length <= version.size - range.start);
    else
        REQUIRE(!range.start && range.length == version.size);
    while (field_count)
        free(lines[--field_count]);
}
