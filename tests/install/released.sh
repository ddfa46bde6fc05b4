# shellcheck shell=bash
# The examples of a release, compiled against its headers, run on today's libraries.
# shellcheck disable=SC2154 # tests/install/run and programs.sh set them

release=a322070

has_release() {
    git -C "$checkout" cat-file -e "$release^{commit}" 2>/dev/null
}

build_released() {
    local name=$1 others=
    case $name in
    curl_multi) others=libcurl ;;
    glib_embed) others=glib-2.0 ;;
    redis_async) others=hiredis ;;
    esac
    # shellcheck disable=SC2046 # several flags
    cc "examples/$name.c" -o "$name" -Iinclude -L"$prefix/lib" -Wl,-rpath,"$prefix/lib" \
        -leddy-http -leddy -pthread $([[ -z $others ]] || pkg-config --cflags --libs "$others")
    # A symbol that had moved to a newer version would stop the release's binaries from loading.
    [[ $(readelf --version-info "$name" | grep -o 'EDDY_[0-9.]*' | sort -u) == EDDY_0.1 ]]
}

released_examples_run() {
    local source
    mkdir released
    cd released || return
    git -C "$checkout" archive "$release" include examples | tar -x
    for source in examples/*.c; do
        build_released "$(basename "$source" .c)"
    done

    shows_phases .
    [[ $(bounded 30 ./timers) == *stopping ]]
    [[ $(bounded 30 ./custom_backend) == *'the reader wakes at the other' ]]
    [[ $(bounded 30 ./glib_embed) == *'eddy reader 2'* ]]
    says '1: in time' ./time_limit 20 echo in time

    serve ./chat_server 127.0.0.1:0
    says 'You are number 1.' socat -t 20 - "TCP:$address" </dev/null
    serve ./multicore_server 127.0.0.1:0
    says echoed socat -t 20 - "TCP:$address" <<<echoed
    serve ./echo_server 127.0.0.1:0
    serve ./tcp_proxy 127.0.0.1:0 "$address"
    # A command is a list of strings, so its echo is a valid reply.
    says PING ./redis_async "${address#*:}" PING

    counts_requests .
    says 'This is request number 3.' ./http_get "http://$address/"
    [[ $(bounded 30 ./raw_http 127.0.0.1 "${address#*:}") == *'number 4.' ]]
    [[ $(no_proxy='*' bounded 30 ./curl_multi "http://$address/") == '200 '* ]]
    serve ./http_hello 127.0.0.1:0
    says 'Hello, World!' "${get[@]}" "$address"
    serve ./http_echo 127.0.0.1:0
    says echoed "${get[@]}" --data echoed "$address"
    serve ./http_events 127.0.0.1:0
    [[ $("${get[@]}" --head "$address") == *text/event-stream* ]]
}
