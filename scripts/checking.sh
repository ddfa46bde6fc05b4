# shellcheck shell=bash
# Runs steps and counts their tests. Scripts source it from the top of the checkout, under set -e.
# shellcheck source=scripts/building.sh
source scripts/building.sh

cores=$(getconf _NPROCESSORS_ONLN)
tally=${EDDY_TEST_TALLY:-/dev/null}

# tally PASSED FAILED SKIPPED
tally() {
    echo "$@" >>"$tally"
}

# sum_tallies FILE...
sum_tallies() {
    awk '{ passed += $1; failed += $2; skipped += $3 }
         END { printf "%d passed, %d failed, %d skipped\n", passed, failed, skipped }' "$@"
}

# skip REASON
skip() {
    echo "SKIP: $1"
    tally 0 0 1
}

# attempt COMMAND...: sets $status. In an `if`, bash would run a function on past its failures.
attempt() {
    set +e
    (
        set -e
        "$@"
    )
    status=$?
    set -e
}

# check NAME COMMAND...: one test, whose output shows only if it fails. End with checks_passed.
check() {
    local name=$1 log status
    shift
    log=$(mktemp)
    attempt "$@" >"$log" 2>&1
    if [[ $status == 0 ]]; then
        tally 1 0 0
    else
        { echo "FAIL: $name" && cat "$log"; } >&2
        tally 0 1 0
        a_check_failed=true
    fi
    rm "$log"
}

checks_passed() {
    [[ -z ${a_check_failed-} ]]
}

# make_certificate FILE KEY_FILE: for 127.0.0.1, signed by itself.
make_certificate() {
    quietly openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -noenc -days 1 \
        -subj /CN=test -addext subjectAltName=IP:127.0.0.1 -out "$1" -keyout "$2"
}

# bounded SECONDS COMMAND...
bounded() {
    timeout --verbose --foreground --kill-after=10 "$@"
}

# run_suite SECONDS NAME MESON_TEST_OPTION...
run_suite() {
    compile "$2" && run_built_suite "$@"
}

run_built_suite() {
    local seconds=$1 folder=build/$2 status=0
    shift 2
    # Tests spend much of their time waiting, so more of them than cores keeps the cores busy.
    bounded "$seconds" meson test -C "$folder" --no-rebuild --quiet --print-errorlogs \
        --num-processes $((cores * 3)) "$@" | sed '/ SKIP .* exit status 77$/d' || status=$?
    # Each reason for skipping, once.
    sed -n 's/^SKIP[^:]*: /SKIP: /p' "$folder"/meson-logs/testlog*.txt | sort -u
    return "$status"
}

# require_steps STEP...: the script defines `usage`, and a function step_STEP for each step.
require_steps() {
    local step
    for step in "$@"; do
        if [[ $step == -h || $step == --help ]]; then
            usage
            exit 0
        elif ! declare -F "step_$step" >/dev/null; then
            echo "$0: there is no step \"$step\"" >&2
            usage >&2
            exit 2
        fi
    done
}

# run_step STEP: leaves its counts in $results/STEP.tally, and its name in $results/failed if it fails.
run_step() {
    local tally=$results/$1.tally started=$SECONDS status
    echo "== $1"
    tally 0 0 0
    EDDY_TEST_TALLY=$tally attempt "step_$1"
    if [[ $status == 0 ]]; then
        echo "== $1: ok, $((SECONDS - started)) s"
        return
    fi
    echo "== $1: FAILED, $((SECONDS - started)) s"
    printf ' %s' "$1" >>"$results/failed"
    # A step that fails with no test to blame counts as one failure.
    grep -q '^[0-9]* [1-9]' "$tally" || tally 0 1 0
}

# start_step STEP: as a job with a process group of its own, so that all of it can be stopped.
start_step() {
    set -m
    run_step "$1" </dev/null >"$results/$1.log" 2>&1 &
    set +m
    echo $! >"$results/$1.pid"
}

finish_step() {
    wait "$(<"$results/$1.pid")"
    rm "$results/$1.pid"
    cat "$results/$1.log"
}

end_steps() {
    local file
    for file in "$results"/*.pid; do
        [[ ! -f $file ]] || kill -- "-$(<"$file")" 2>/dev/null || true
    done
    rm -rf "$results"
}

# run_steps STEP...: runs them all, and ends with the number of tests run. Those that the script
# names in $early_steps start at once, beside the others, and show their output in their turn.
run_steps() {
    local step failed_steps
    unset EDDY_BACKEND EDDY_STALL_MS
    results=$(mktemp -d)
    trap end_steps EXIT
    touch "$results/failed"
    # A test that fails or is skipped leaves its files behind. Some tests run as another user.
    chmod 711 "$results"
    mkdir -m 1777 "$results/tmp"
    export TMPDIR=$results/tmp

    for step in ${early_steps-}; do
        [[ " ${*:2} " != *" $step "* ]] || start_step "$step"
    done
    for step in "$@"; do
        if [[ -f $results/$step.pid ]]; then finish_step "$step"; else run_step "$step"; fi
    done

    failed_steps=$(<"$results/failed")
    echo "Took $SECONDS s.${failed_steps:+ Failed:$failed_steps}"
    sum_tallies "$results"/*.tally
    [[ -z $failed_steps ]]
}
