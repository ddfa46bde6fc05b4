# shellcheck shell=bash
# The WebSocket rows of bench/http/compare. Each figure is for one message that a client gets.
# shellcheck disable=SC2034 # compare reads the variables that describe a row.
declare build load connections requests depth
declare -A ports

websocket_rows=(ws-echo ws-batches ws-large ws-broadcast ws-broadcast-batches ws-idle)

choose_websocket_row() {
    kind=websocket load=echo connections=64 requests=32000 message_size=64
    case $1 in
    ws-batches) depth=32 requests=$((32 * 25600)) ;;
    ws-large) message_size=16384 requests=12800 ;;
    ws-broadcast) load=broadcast connections=1000 requests=40000 ;;
    ws-broadcast-batches) load=broadcast connections=1000 depth=8 requests=160000 ;;
    ws-idle) load=idle unit=bytes connections=4000 requests=4000 ;;
    esac
}

start_websocket_server() {
    local example=ws_echo
    [[ $load != broadcast ]] || example=ws_chat
    case $1 in
    eddy-*) start_program "$1" env "EDDY_BACKEND=${1#eddy-}" "$build/examples/$example" 0 ;;
    bare) start_program "$1" "$build/bench/http/http-bare" "$load" ;;
    other) start_program "$1" "${WS_OTHER:?must name a program}" "$load" ;;
    *) start_program "$1" "$build/bench/websocket/ws-$1" "$load" ;;
    esac
}

measure_websocket() {
    local protocol=ws
    [[ $1 != bare ]] || protocol=bare
    measure_paced "$1" "$build/bench/websocket/ws-load" "$load" "${ports[$1]}" "$connections" \
        "$requests" "$protocol" "$message_size" "$depth"
}
