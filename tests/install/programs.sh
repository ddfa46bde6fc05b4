# shellcheck shell=bash
# Starting the examples, and checking what they say.

# says TEXT COMMAND...
says() {
    local output
    output=$(bounded 30 "${@:2}")
    diff -u <(echo "$1") - <<<"$output"
}

# serve COMMAND...: starts a server until the check ends, and sets $address.
serve() {
    local line output
    exec {output}< <(exec timeout 60 "$@" 2>&1)
    servers+=("$!")
    trap 'kill "${servers[@]}"' EXIT
    read -r line <&"$output"
    echo "$line"
    address=${line##*[ /]}
    [[ $line == ?'istening on '* && $address == 127.0.0.1:* ]]
}

get=(curl --silent --show-error --noproxy '*')

shows_phases() {
    says $'1. deferred\n2. timer\n3. I/O\n4. immediate' "$1/phases"
}

counts_requests() {
    serve "$1/http_counter" 127.0.0.1:0
    says 'This is request number 1.' "${get[@]}" "$address"
    says 'This is request number 2.' "${get[@]}" "$address"
}
