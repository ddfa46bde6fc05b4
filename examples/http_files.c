/* Serves the files in a folder. Usage: http_files PORT FOLDER */
#include <eddy/http.h>

#include <errno.h>
#include <stdio.h>
#include <sys/stat.h>

static void on_request(eddy_http_request *request, eddy_http_response *response, void *folder)
{
    (void)response;
    eddy_http_serve_folder(request, folder, NULL);
}

int main(int argc, char **argv)
{
    if (argc != 3) {
        fputs("usage: http_files PORT FOLDER\n", stderr);
        return 2;
    }
    struct stat status;
    errno = ENOTDIR;
    if (stat(argv[2], &status) < 0 || !S_ISDIR(status.st_mode)) {
        perror(argv[2]);
        return 1;
    }
    eddy_loop *loop = eddy_default_loop();
    eddy_server *socket = eddy_listen(loop, argv[1], NULL);
    eddy_http_server *http = eddy_http_server_new(socket, NULL);
    if (eddy_http_server_on_request(http, on_request, argv[2]) < 0) {
        fprintf(stderr, "%s\n", eddy_last_error());
        return 1;
    }
    fprintf(stderr, "Listening on http://%s\n", eddy_server_address(socket));
    return eddy_run(loop) < 0;
}
