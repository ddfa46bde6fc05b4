# shellcheck shell=bash
# The proxy rows of bench/http/compare. The upstream is eddy's server, on the load's core, and only
# the proxy's time counts. In the proxy-tcp rows it passes the same traffic on without reading it.
# shellcheck disable=SC2034 # compare reads the variables that describe a row.
declare build folder load_core server_core browser_headers
declare -A pids ports

proxy_rows=(proxy proxy-browser proxy-download proxy-upload proxy-tcp proxy-tcp-download
    proxy-tcp-upload)

choose_proxy_row() {
    is_proxied=true absent='evhttp evhttp-tuned bare' proxy_mode=http
    case $1 in
    proxy-tcp*) proxy_mode=tcp ;;&
    proxy-browser) headers=$browser_headers ;;
    *-download) path=/download connections=16 expected=$folder/large ;;
    *-upload) path=/upload connections=16 body=$folder/large ;;
    esac
}

start_nginx_http_proxy() {
    cat >"$folder/nginx.conf" <<END
daemon off; master_process off; pid nginx.pid; error_log stderr crit;
events { worker_connections 10000; }
http {
    access_log off; server_tokens off; keepalive_requests 1000000000; client_max_body_size 0;
    client_body_temp_path temp; proxy_temp_path temp; fastcgi_temp_path temp;
    scgi_temp_path temp; uwsgi_temp_path temp;
    upstream app { server 127.0.0.1:${ports[upstream]}; keepalive 512; keepalive_requests 1000000000; }
    server {
        listen 127.0.0.1:${ports[nginx]} backlog=65535;
        proxy_http_version 1.1; proxy_request_buffering off;
        proxy_set_header Connection ""; proxy_set_header Host \$http_host;
        proxy_set_header X-Forwarded-For \$proxy_add_x_forwarded_for;
        proxy_set_header X-Forwarded-Proto \$scheme;
        # Buffering sends a small body with its head. Large ones go best through one large buffer.
        location / { proxy_pass http://app; }
        location ~ load\$ {
            proxy_pass http://app; proxy_buffering off; proxy_buffer_size 256k; proxy_buffers 4 256k;
            client_body_buffer_size 256k;
        }
    }
}
END
    start_peer nginx nginx -p "$folder" -c nginx.conf -e stderr
}

start_nginx_tcp_proxy() {
    local module=''
    if [[ $(nginx -V 2>&1) =~ --modules-path=([^ ]+).*--with-stream=dynamic ]]; then
        module="load_module ${BASH_REMATCH[1]}/ngx_stream_module.so;"
    fi
    cat >"$folder/nginx.conf" <<END
$module
daemon off; master_process off; pid nginx.pid; error_log stderr crit;
events { worker_connections 10000; }
stream {
    server {
        listen 127.0.0.1:${ports[nginx]} backlog=65535;
        proxy_pass 127.0.0.1:${ports[upstream]}; proxy_buffer_size 256k;
    }
}
END
    start_peer nginx nginx -p "$folder" -c nginx.conf -e stderr
}

# start_haproxy SERVER OPTION...
start_haproxy() {
    local options=("${@:2}")
    [[ $proxy_mode == tcp ]] ||
        options+=('option forwardfor' 'http-request set-header X-Forwarded-Proto http' 'http-reuse always')
    cat >"$folder/$1.conf" <<END
global
    noreuseport
    nbthread 1
    maxconn 4000
    tune.pipesize 1048576
defaults
    timeout client 1m
    timeout server 1m
    timeout connect 1m
frontend ready
    mode http
    bind unix@$folder/$1.sock
    monitor-uri /ready
listen gateway
    mode $proxy_mode
    bind 127.0.0.1:${ports[$1]}
    $(printf '%s\n' "${options[@]}")
    server app 127.0.0.1:${ports[upstream]}
END
    # In the foreground it writes no id, so it is known by a socket of its own, which it binds too.
    rm -f "$folder/$1.sock"
    taskset -c "$server_core" haproxy -db -f "$folder/$1.conf" 2>"$folder/$1.log" &
    pids[$1]=$!
    sleep 0.1
    curl -q --silent --fail --max-time 5 --retry 3 --retry-all-errors --output /dev/null \
        --unix-socket "$folder/$1.sock" http://localhost/ready ||
        fail "$1 didn't start: $(<"$folder/$1.log")"
}

start_upstream() {
    start_eddy eddy-auto
    pids[upstream]=${pids[eddy-auto]} ports[upstream]=${ports[eddy-auto]}
    unset 'pids[eddy-auto]'
}

# start_proxy SERVER
start_proxy() {
    [[ -v pids[upstream] ]] || server_core=$load_core start_upstream
    [[ $1 == eddy-* ]] || find_free_port "$1"
    case $1 in
    eddy-*)
        start_program "$1" env "EDDY_BACKEND=${1#eddy-}" "$build/examples/${proxy_mode}_proxy" 0 \
            "127.0.0.1:${ports[upstream]}"
        ;;
    nginx) "start_nginx_${proxy_mode}_proxy" ;;
    haproxy) start_haproxy "$1" ;;
    haproxy-splice) start_haproxy "$1" 'option splice-request' 'option splice-response' ;;
    esac
}
