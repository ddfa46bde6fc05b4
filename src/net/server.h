/* What the library's own code may ask of a socket server. */
#ifndef EDDY_NET_SERVER_H
#define EDDY_NET_SERVER_H

#include <eddy/server.h>

/* As eddy_server_fd(), for a use that stays within this process. */
int eddy_server_socket(const eddy_server *server);

#endif
