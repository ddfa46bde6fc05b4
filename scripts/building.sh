# shellcheck shell=bash
# Shared by the scripts, which run it from the top of the checkout.

# quietly COMMAND...: shows the command's output only if it fails.
quietly() {
    local output
    output=$("$@" 2>&1) && return
    echo "$output" >&2
    return 1
}

# Outside Linux, compilers don't look where the package manager puts its libraries.
use_package_prefixes() {
    local prefix
    [[ $(uname) != Linux ]] || return 0
    for prefix in "$(brew --prefix 2>/dev/null || true)" /usr/local /usr/pkg /opt/local; do
        [[ -n $prefix && -d $prefix/include ]] || continue
        export C_INCLUDE_PATH=${C_INCLUDE_PATH:+$C_INCLUDE_PATH:}$prefix/include
        export LIBRARY_PATH=${LIBRARY_PATH:+$LIBRARY_PATH:}$prefix/lib
    done
}

# configure NAME OPTION...: sets up build/NAME, anew if the options or the packages have changed.
configure() {
    local folder=build/$1 settings
    shift
    settings="${CC-} ${CC_LD-} $* $(cksum <scripts/packages.txt)"
    [[ -f $folder/settings && $(<"$folder/settings") == "$settings" ]] && return
    rm -rf "$folder"
    quietly meson setup "$folder" "$@" && echo "$settings" >"$folder/settings"
}

# build_in FOLDER TARGET...: ninja without its progress. It has --quiet only from version 1.11.
build_in() {
    NINJA_STATUS='[progress] ' ninja -k 0 -C "$@" |
        sed -e '/^\[progress\] /d' -e '/^ninja: Entering /d' -e '/^ninja: no work /d'
}

# compile NAME TARGET...
compile() {
    build_in "build/$1" "${@:2}"
}
