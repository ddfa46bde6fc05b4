/* For calls that take a request over, as a gateway or a folder does: their own short answers. */
#ifndef EDDY_HTTP_SERVER_ANSWERS_H
#define EDDY_HTTP_SERVER_ANSWERS_H

#include <eddy/http_server.h>

/* Fails unless the head is still open, and the program has neither handlers nor the body. */
int eddy_http_check_unattended(eddy_http_request *request);

/* Ends the response with the status's reason phrase as its body. */
void eddy_http_answer_plainly(eddy_http_response *response, int status);

/*
 * As that, or cuts the body short if the head has left. `error` is negative. `cause` goes to the
 * `finish` event and eddy_last_error(), and not to the client, whose connection may go on.
 */
void eddy_http_answer_failure(eddy_http_response *response, int status, int error,
                              const char *cause);

#endif
