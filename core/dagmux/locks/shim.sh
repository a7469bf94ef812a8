# The part that all shims share. `shims.py` appends the lines for one program.
# Only built-in commands are used, so that a command which matches no lock pays for no further process.

# locate PROGRAM ARG...: set DAGMUX_REAL to the first PROGRAM on PATH that is not a shim.
locate() {
    local rest="$PATH:" folder call="$$ $# $1 $2"
    # A version manager can hand the very same call back to us. It is then passed over.
    [ "$DAGMUX_CALL" = "$call" ] || DAGMUX_TRIED=:
    while [ -n "$rest" ]; do
        folder=${rest%%:*} rest=${rest#*:}
        DAGMUX_REAL=${folder:-.}/$1
        [ -f "$DAGMUX_REAL" ] && [ -x "$DAGMUX_REAL" ] && [ ! -e "$folder/.dagmux-shims" ] || continue
        [ "$DAGMUX_REAL" -ef "$0" ] && continue
        case $DAGMUX_TRIED in *":$folder:"*) continue ;; esac
        export DAGMUX_CALL="$call" DAGMUX_TRIED="$DAGMUX_TRIED$folder:"
        return
    done
    printf '%s: command not found\n' "$1" >&2
    exit 127
}

# matches 'WORD WORD ' ARG...: whether the arguments begin with these words, options aside.
# Nobody can know which options take a value, so any may: to lock needlessly is the smaller harm.
matches() {
    local words="$1" word argument option=
    shift
    for argument do
        word=${words%% *}
        case $word in
            '') return 0 ;;
            '$') # Here a needless lock could be held by a server for hours, so only known options take one.
                case $argument in -h | --help | -v | --version) return 1 ;; -*) ;; *)
                    case $option in --cwd | --*-folder | --network-* | --registry | --mutex | --mode) ;; *) return 1 ;; esac
                esac
                option=$argument
                continue ;;
        esac
        case $argument in
            "$word") words=${words#* } option= ;;
            -*=*) option= ;;
            [-+]*) option=$argument ;;
            *)
                if [ "$word" = '*' ]; then words=${words#* }; elif [ -z "$option" ]; then return 1; fi
                option= ;;
        esac
    done
    [ -z "$words" ] || [ "$words" = '$ ' ]
}

# can_lock: whether the worker's variables have reached us; some tools start commands without them.
can_lock() {
    [ -n "$DAGMUX_LOCKS" ] && return
    printf 'dagmux: running %s without its lock, because DAGMUX_LOCKS is not set.\n' "${0##*/}" >&2
    return 1
}
