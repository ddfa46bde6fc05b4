/* A server for the folder "site", inside a scratch folder that is the test's working folder. */
#ifndef TESTS_HTTP_FILES_SITE_H
#define TESTS_HTTP_FILES_SITE_H

#include "../../files/rig.h"
#include "../server/rig.h"

#include <sys/stat.h>

/** What the server passes to eddy_http_serve_folder(). */
extern eddy_http_folder_options folder_options;

/** The site has "a.txt", which says "0123456789". "secret" is beside it. */
void open_site(eddy_loop *loop);

/** Asks on a new connection. `headers` are whole lines. The answer lasts until the next. */
const char *ask(const char *method, const char *target, const char *headers);

/** The same for a GET, giving only the status or the body. */
int status_of(const char *target, const char *headers);
const char *body_of(const char *target, const char *headers);

/** Returns the line "NAME: VALUE", where VALUE is that of `header` in the answer to a GET. */
const char *echoed(const char *name, const char *target, const char *header);

#endif
