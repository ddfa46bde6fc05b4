/* The media type of a file, by the ending of its name. */
#ifndef EDDY_HTTP_FILES_TYPES_H
#define EDDY_HTTP_FILES_TYPES_H

/* `own` is NULL, or pairs of an ending and a type that come first. Letter case doesn't matter. */
const char *eddy_http_type_of(const char *name, const char *const *own);

#endif
