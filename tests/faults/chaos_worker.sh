# A scripted worker that keeps a ledger outside dagmux: when it starts, what it writes, what it reads.
note() { echo "$*" >> "$OUT/ledger"; }

work() {
    task=$(cat "$DAGMUX_MAILBOX/task")
    mkdir -p "$task"
    for step in 1 2; do
        file="$task/$$-$((count += 1))"
        echo "$file" > "$file" && note wrote "$file"
        sleep 0.1
    done
    case $task in
        split-*) mode=${task#split-}
            [ "$mode" = sequential ] && files="$task/more" || files="piece-$mode"
            grep -q 'The split' "$DAGMUX_BRIEF" ||
                dagmux worker split --id "piece-$mode" --prompt p --files "$files" --wait > /dev/null ;;
        poison) grep -q 'gate .clean.' "$DAGMUX_BRIEF" && rm -f poison/bad || touch poison/bad ;;
        asker) dagmux worker ask "May I?" --wait >> "$OUT/read" ;;
    esac
}

# The lock lives exactly as long as this program and its children do.
exec 9> "$OUT/alive-${DAGMUX_MAILBOX##*/}"
python -I -S -c 'import fcntl; fcntl.flock(9, fcntl.LOCK_EX | fcntl.LOCK_NB)' 2> /dev/null
[ $? = 1 ] && note twice "$DAGMUX_TASK"
note start "${DAGMUX_MAILBOX##*/}" "$DAGMUX_TASK" "$DAGMUX_ATTEMPT"
cat "$DAGMUX_BRIEF" >> "$OUT/read"
work
[ "$1" = stays ] || exit 0

attempt=$DAGMUX_ATTEMPT
while :; do
    dagmux worker done > /dev/null && [ -n "$attempt" ] && note finished "$task" "$attempt"
    attempt=
    while message=$(dagmux worker next); do
        printf '%s\n' "$message" >> "$OUT/read"
        case $message in *'"rework"'* | *'"assignment"'*) break ;; esac
    done
    work
done
