# shellcheck shell=bash
# Starting, checking and stopping the servers of bench/http/compare, which sets these.
declare file_cache build folder load_core server_core scheme load echoes path depth reuse requests
declare -A pids=() ports=()

# await_file FILE PID LOG: waits until the process has written to FILE.
await_file() {
    local tries
    for ((tries = 0; tries < 1000; tries++)); do
        [[ -s $1 ]] && return
        kill -0 "$2" 2>/dev/null || break
        sleep 0.005
    done
    fail "a server didn't start: $(<"$3")"
}

# start_program SERVER COMMAND...: the command takes a free port, and prints it.
start_program() {
    local server=$1 log=$folder/$1.log
    shift
    : >"$log"
    taskset -c "$server_core" "$@" &>"$log" &
    pids[$server]=$!
    await_file "$log" $! "$log"
    [[ $(<"$log") =~ ^[Ll]istening.*:([0-9]+)$ ]] || fail "$server didn't start: $(<"$log")"
    ports[$server]=${BASH_REMATCH[1]}
}

stop_server() {
    kill "${pids[$1]}" 2>/dev/null || true
    wait "${pids[$1]}" || true
    unset "pids[$1]"
}

stop_servers() {
    local server
    for server in "${!pids[@]}"; do
        stop_server "$server"
    done
}

# A server that can't choose a port gets one that another program has just given back.
find_free_port() {
    start_program "$1" "$build/bench/http/http-bare" echo
    stop_server "$1"
}

# start_peer SERVER COMMAND...: the command writes SERVER.pid once it has its port, so no load can
# reach somebody else's server.
start_peer() {
    rm -f "$folder/$1.pid"
    taskset -c "$server_core" "${@:2}" 2>"$folder/$1.log" &
    pids[$1]=$!
    await_file "$folder/$1.pid" $! "$folder/$1.log"
}

start_nginx() {
    find_free_port nginx
    local tls=';' sendfile=on
    if [[ $scheme == https ]]; then
        # With TLS it reads files into its buffers, and larger ones take fewer reads.
        tls="ssl; ssl_protocols TLSv1.3; ssl_certificate $folder/cert.pem;
            ssl_certificate_key $folder/key.pem; output_buffers 1 256k;" sendfile=off
    fi
    cat >"$folder/nginx.conf" <<END
daemon off; master_process off; pid nginx.pid; error_log stderr crit;
events { worker_connections 10000; }
http {
    access_log off; server_tokens off; etag off; default_type text/plain;
    keepalive_requests 1000000000; client_max_body_size 0;
    sendfile $sendfile; sendfile_max_chunk 0; tcp_nopush on; open_file_cache max=8;
    client_body_temp_path temp; proxy_temp_path temp; fastcgi_temp_path temp;
    scgi_temp_path temp; uwsgi_temp_path temp;
    server {
        listen 127.0.0.1:${ports[nginx]} backlog=65535 $tls
        location / { return 200 "Hello, World!"; }
        location = /file { alias $folder/large; }
        location = /large { alias $folder/large; etag on; }
        location /many/ { root $folder; etag on; sendfile off; open_file_cache $file_cache; }
        location = /small { alias $folder/small; etag on; sendfile off; }
    }
}
END
    start_peer nginx nginx -p "$folder" -c nginx.conf -e stderr
}

# start_eddy SERVER
start_eddy() {
    local command=("$build/bench/http/http-eddy" "$folder/large")
    case $echoes$path in
    */small | */large | */many/*) command=("$build/examples/http_files" 0 "$folder") ;;
    */echo) command=("$build/examples/http_echo" 0) ;;
    true/) command=("$build/examples/tls_echo" 0) ;;
    */) command=("$build/examples/${scheme}_hello" 0) ;;
    esac
    [[ $scheme == http ]] || command+=("$folder/cert.pem" "$folder/key.pem")
    start_program "$1" env "EDDY_BACKEND=${1#eddy-}" "${command[@]}"
}

# start_evhttp SERVER SETTING...
start_evhttp() {
    start_program "$1" env -u EVENT_EPOLL_USE_CHANGELIST "${@:2}" \
        "$build/bench/http/http-evhttp" "$folder/large"
}

# Writes the bytes that eddy sends for one write of the row's requests.
save_answers() {
    local header=Connection: i
    [[ $reuse == keep ]] || header='Connection: close'
    start_eddy eddy-auto
    fetch eddy-auto "$path" --include --header "$header" >"$folder/answer"
    stop_server eddy-auto
    for ((i = 0; i < depth; i++)); do
        cat "$folder/answer"
    done >"$folder/answers"
}

start_bare() {
    if [[ $scheme == http ]]; then
        save_answers
        start_program bare "$build/bench/http/http-bare" "$reuse" "$folder/answers"
    elif [[ $load == idle ]]; then
        start_tls_program bare tls-bare RELEASE_BUFFERS=1
    else
        start_tls_program bare tls-bare
    fi
}

# fetch SERVER PATH CURL_OPTION...
fetch() {
    curl -q --silent --show-error --fail --noproxy '*' --max-time 5 "${@:3}" \
        "$scheme://127.0.0.1:${ports[$1]}$2"
}

# gauge cpu|memory SERVER: prints nanoseconds or bytes.
gauge() {
    "$build/bench/http/http-gauge" "$1" "${pids[$2]}" || fail "$2 has ended: $(<"$folder/$2.log")"
}

# measure_paced SERVER COMMAND...: see paced.h.
measure_paced() {
    local what=cpu scale=1000 word readings=() from to
    [[ $load != idle ]] || what=memory scale=1
    coproc LOAD {
        exec taskset -c "$load_core" "${@:2}"
    }
    exec {from}<&"${LOAD[0]}" {to}>&"${LOAD[1]}"
    while read -r -u "$from" word; do
        [[ $word != error* ]] || fail "the load failed: ${word#* }"
        readings+=("$(gauge "$what" "$1")")
        echo >&"$to"
    done
    ((${#readings[@]} == 2)) || fail "the load didn't finish"
    wait
    awk "BEGIN { print (${readings[1]} - ${readings[0]}) / $scale / $requests }"
}
