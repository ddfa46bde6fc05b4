# shellcheck shell=bash
# The rows of bench/http/compare: what is asked in each, and how it is measured.
# shellcheck disable=SC2034 # compare reads the variables that describe a row.
declare build folder load_core duration
# shellcheck source=bench/http/servers.sh
source bench/http/servers.sh
# shellcheck source=bench/tls/rows.sh
source bench/tls/rows.sh
# shellcheck source=bench/proxy/rows.sh
source bench/proxy/rows.sh
# shellcheck source=bench/websocket/rows.sh
source bench/websocket/rows.sh

all_rows=(keep-alive pipelined browser late new-connection 9000-connections download file static
    static-many static-many-fresh static-large upload echo idle-memory
    client-small client-single client-large
    "${tls_rows[@]}" "${proxy_rows[@]}"
    "${websocket_rows[@]}")

browser_headers='Connection: keep-alive
Sec-Ch-Ua: "Chromium";v="124", "Not-A.Brand";v="99"
Sec-Ch-Ua-Mobile: ?0
Sec-Ch-Ua-Platform: "Linux"
Upgrade-Insecure-Requests: 1
User-Agent: Mozilla/5.0 (X11; Linux x86_64) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/124.0.0.0 Safari/537.36
Accept: text/html,application/xhtml+xml,application/xml;q=0.9,image/avif,image/webp,image/apng,*/*;q=0.8
Sec-Fetch-Site: same-origin
Sec-Fetch-Mode: navigate
Sec-Fetch-Dest: document
Referer: http://127.0.0.1/articles/2024/event-loops?page=2
Accept-Encoding: gzip, deflate, br, zstd
Accept-Language: en-GB,en-US;q=0.9,en;q=0.8
Cookie: visit=8f14e45fceea167a5a36dedd4bea2543c9f0f895fb98ab9159f51fd0297e236d; theme=dark; seen=1714060800
'

# Sets the variables that describe a row. `absent` lists the servers that can't do what it asks.
choose_row() {
    kind=load unit=us path=/ connections=256 depth=1 reuse=keep stretch=1 requests=0
    headers='' body=/dev/null expected=$folder/greeting absent='' scheme=http load='' echoes=false
    is_proxied=false files=0 file_cache=max=2000
    case $1 in
    pipelined) depth=16 ;;
    browser) headers=$browser_headers ;;
    late) path=/late absent='nginx bare' ;;
    new-connection) reuse=close headers=$'Connection: close\n' ;;
    9000-connections) connections=9000 stretch=3 ;;
    download) path=/download connections=16 expected=$folder/large absent='nginx bare' ;;
    file) path=/file connections=16 expected=$folder/large absent=bare ;;
    static) path=/small expected=$folder/small absent='evhttp evhttp-tuned bare' ;;
    static-many | static-many-fresh)
        path=/many/0 files=1000 expected=$folder/small absent='evhttp evhttp-tuned bare'
        # With its cache, nginx doesn't see for a minute that a file was replaced.
        [[ $1 == static-many ]] || file_cache=off
        ;;
    static-large)
        path=/large connections=16 expected=$folder/large absent='evhttp evhttp-tuned bare'
        ;;
    upload) path=/upload connections=16 body=$folder/large absent=bare ;;
    echo) path=/echo connections=16 body=$folder/large expected=$body absent='nginx bare' ;;
    idle-memory) kind=memory unit=bytes connections=4000 absent=bare ;;
    client-small) kind=client requests=20000 ;;
    client-single) kind=client connections=1 requests=5000 ;;
    client-large) kind=client path=/file connections=4 requests=500 expected=$folder/large ;;
    ws-*) choose_websocket_row "$1" ;;
    tls-*) choose_tls_row "$1" ;;
    proxy*) choose_proxy_row "$1" ;;
    esac
    $is_proxied || absent+=' haproxy haproxy-splice'
    [[ $scheme == https ]] || absent+=' libevent libevent-tuned'
}

write_requests() {
    local method=GET lines=$'Host: 127.0.0.1:8080\n'$headers i
    if [[ -s $body ]]; then
        method=POST
        lines+="Content-Length: $(wc -c <"$body")"$'\n'
    fi
    for ((i = 0; i < depth; i++)); do
        printf '%s %s HTTP/1.1\r\n%s\r\n' "$method" "$path" "${lines//$'\n'/$'\r\n'}"
        cat "$body"
    done >"$folder/requests"
    for ((i = 1; i < files; i++)); do
        printf 'GET /many/%d HTTP/1.1\r\n%s\r\n' "$i" "${lines//$'\n'/$'\r\n'}"
    done >>"$folder/requests"
}

make_many_files() {
    local names
    mkdir -p "$folder/many"
    mapfile -t names < <(seq -f "$folder/many/%g" 0 $((files - 1)))
    tee "${names[@]}" <"$folder/small" >/dev/null
}

start_origin() {
    ((!files)) || make_many_files
    case $1 in
    eddy-*) start_eddy "$1" ;;
    evhttp) start_evhttp "$1" ;;
    evhttp-tuned) start_evhttp "$1" EVENT_EPOLL_USE_CHANGELIST=1 ;;
    libevent) start_tls_program "$1" tls-libevent ;;
    libevent-tuned) start_tls_program "$1" tls-libevent EVENT_EPOLL_USE_CHANGELIST=1 ;;
    nginx) start_nginx ;;
    bare) start_bare ;;
    esac
}

start_server() {
    local upload=()
    if [[ $kind == websocket ]]; then
        start_websocket_server "$1"
        return
    fi
    if $is_proxied; then start_proxy "$1"; else start_origin "$1"; fi
    [[ $scheme == http ]] || check_tls_settings "$1"
    ! $echoes || return 0
    [[ ! -s $body ]] || upload=(--data-binary "@$body")
    fetch "$1" "$path" "${upload[@]}" >"$folder/body"
    cmp -s "$folder/body" "$expected" || fail "$1 gave the wrong body for $path"
}

# The measures print one figure each.

measure_load() {
    local before after report count bytes failures seconds turns=()
    ((!files)) || turns=(turns)
    seconds=$(awk "BEGIN { print $duration * $stretch }")
    before=$(gauge cpu "$1")
    # wrk counts whole seconds, but reports as usual when it is interrupted.
    report=$(timeout --foreground --preserve-status -k 10 -s INT "$seconds" taskset -c "$load_core" \
        wrk -t 1 -c "$connections" -d 1h --timeout 10s -s bench/http/requests.lua \
        "$scheme://127.0.0.1:${ports[$1]}" -- "$folder/requests" "${turns[@]}") ||
        fail "wrk failed: $report"
    read -r _ count bytes failures <<<"${report##*$'\n'}"
    if ((failures || count < connections || bytes < count * $(wc -c <"$expected"))); then
        fail "$1 didn't answer every request in full: $report"
    fi
    after=$(gauge cpu "$1")
    awk "BEGIN { print ($after - $before) / 1000 / $count }"
}

# Each connection has had one answer. They close when the caller's subshell ends.
measure_memory() {
    local before after request fd status i
    IFS= read -r -d '' request <"$folder/requests" || true
    before=$(gauge memory "$1")
    for ((i = 0; i < connections; i++)); do
        exec {fd}<>"/dev/tcp/127.0.0.1/${ports[$1]}"
        printf %s "$request" >&"$fd"
        read -r -u "$fd" _ status _
        [[ $status == 200 ]] || fail "$1 answered $status"
    done
    after=$(gauge memory "$1")
    echo $(((after - before) / connections))
}

measure_client() {
    local client=$1 backend='' report
    [[ $1 != eddy-* ]] || client=eddy backend=${1#eddy-}
    report=$(EDDY_BACKEND=$backend timeout --foreground 60 taskset -c "$load_core" \
        "$build/bench/http_client/http-client-load" "$client" \
        "$scheme://127.0.0.1:${ports[nginx]}$path" "$connections" "$requests") || fail "$1 failed"
    ((${report#* } == $(wc -c <"$expected"))) || fail "$1 got bodies of ${report#* } bytes"
    echo "${report% *}"
}
