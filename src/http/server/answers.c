#include "answers.h"

#include "exchange.h"
#include "head_text.h"
#include "response.h"

#include <eddy/error.h>

int eddy_http_check_unattended(eddy_http_request *request)
{
    int error = eddy_http_check_head_open(eddy_http_response_of(request));
    if (!error && eddy_http_is_attended(request))
        return eddy_fail(EBUSY, "the request already has handlers, or a reader of its body");
    return error;
}

void eddy_http_answer_plainly(eddy_http_response *response, int status)
{
    /* The program's would be about the body that it had in mind. */
    static const char *const of_another_body[] = {
        "Content-Length", "Content-Encoding", "Content-Disposition", "ETag", "Last-Modified",
    };
    char body[64];
    snprintf(body, sizeof body, "%s\n", eddy_http_reason_phrase(status));
    eddy_http_write_head(response, status, NULL);
    eddy_http_set_header(response, "Content-Type", "text/plain");
    for (size_t i = 0; i < sizeof of_another_body / sizeof *of_another_body; i++)
        eddy_http_remove_header(response, of_another_body[i]);
    eddy_http_end_text(response, body);
}

void eddy_http_answer_failure(eddy_http_response *response, int status, int error,
                              const char *cause)
{
    char reason[sizeof response->failure];
    snprintf(reason, sizeof reason, "%s", cause);
    response->request->may_go_unread = true;
    eddy_http_give_up_body(response->request);
    if (!response->ended && response->head_sent)
        eddy_http_fail_response(response, 0, -error, reason);
    else if (!response->ended)
        eddy_http_answer_plainly(response, status);
    eddy_http_mark_ended(response);
    eddy_http_note_failure(response, -error, reason);
    eddy_fail(-error, "%s", reason);
}
