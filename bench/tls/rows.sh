# shellcheck shell=bash
# The TLS rows of bench/http/compare.
# shellcheck disable=SC2034 # compare reads the variables that describe a row.
declare build folder connections requests load echoes
declare -A ports

tls_rows=(tls-keep-alive tls-pipelined tls-echo tls-download tls-file tls-handshake tls-resumed
    tls-idle-stream tls-idle-http tls-client)
tls_cipher=TLS_AES_256_GCM_SHA384 tls_group=X25519

# Every program reads the same settings for OpenSSL, in place of the system's.
prepare_tls() {
    [[ ! -f $folder/key.pem ]] || return 0
    [[ -x $build/examples/https_hello ]] || fail "the TLS rows need a build with TLS"
    openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -noenc -subj /CN=localhost \
        -addext subjectAltName=IP:127.0.0.1 -keyout "$folder/key.pem" -out "$folder/cert.pem" \
        2>"$folder/openssl.log" || fail "openssl failed: $(<"$folder/openssl.log")"
    printf '%s\n' 'openssl_conf = start' '[start]' 'ssl_conf = ssl' '[ssl]' 'system_default = all' \
        '[all]' "Ciphersuites = $tls_cipher" "Groups = $tls_group" >"$folder/openssl.cnf"
    export OPENSSL_CONF=$folder/openssl.cnf SSL_CERT_FILE=$folder/cert.pem
    export CURL_CA_BUNDLE=$SSL_CERT_FILE
}

choose_tls_row() {
    prepare_tls
    scheme=https connections=64 absent='evhttp evhttp-tuned libevent libevent-tuned'
    case $1 in
    tls-pipelined) depth=16 ;;
    tls-echo) kind=tls load=echo echoes=true requests=64000 absent='evhttp evhttp-tuned nginx' ;;
    tls-download)
        path=/download connections=16 expected=$folder/large absent='evhttp evhttp-tuned nginx bare'
        ;;
    tls-file) path=/file connections=16 expected=$folder/large absent+=' bare' ;;
    tls-handshake) kind=tls load=full connections=8 requests=800 ;;
    tls-resumed) kind=tls load=resumed connections=8 requests=800 ;;
    tls-idle-stream) echoes=true absent='evhttp evhttp-tuned nginx' ;;&
    tls-idle-*) kind=tls load=idle unit=bytes connections=1000 requests=1000 ;;
    tls-client) kind=client requests=20000 ;;
    esac
}

# start_tls_program SERVER PROGRAM SETTING...: it gives eddy's answer, or else echoes.
start_tls_program() {
    local answers=()
    if ! $echoes; then
        save_answers
        answers=("$folder/answers")
    fi
    start_program "$1" env -u EVENT_EPOLL_USE_CHANGELIST -u RELEASE_BUFFERS "${@:3}" \
        "$build/bench/tls/$2" "$folder/cert.pem" "$folder/key.pem" "${answers[@]}"
}

check_tls_settings() {
    local report
    report=$(openssl s_client -brief -connect "127.0.0.1:${ports[$1]}" </dev/null 2>&1) || true
    [[ $report == *TLSv1.3*"$tls_cipher"*"$tls_group"* ]] || fail "$1 chose other settings: $report"
}

measure_tls() {
    measure_paced "$1" "$build/bench/tls/tls-load" "$load" "${ports[$1]}" "$connections" "$requests"
}
