/* Sets its terminal raw, and exits without closing anything. */
#include <eddy/terminal.h>

int main(void)
{
    static eddy_stream *input;
    input = eddy_stream_open(eddy_default_loop(), 0, EDDY_STREAM_READ, NULL, NULL);
    return eddy_terminal_set_mode(input, EDDY_TERMINAL_RAW) < 0;
}
