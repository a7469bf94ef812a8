# A scripted agent that keeps a ledger outside dagmux: when it starts, what it writes, what it reads.
# Its argument is `exits`, `stays` or `session`.
note() { echo "$*" >> "$OUT/ledger"; }
write() { echo "$line" >> "$1" && note wrote "$task" "$1" "$line"; }

# Do what the gates, a conflict, or the operator's words in $1 ask for.
mend() {
    if grep -q '^<<<<<<<' shared.txt; then
        grep -v '^[<=>|]\{7\}' shared.txt > build/resolved && mv build/resolved shared.txt && note resolved
    fi
    for file in $(cat banned) $(printf '%s\n' "$1" | grep -o "drop:$task/[0-9-]*" | cut -d: -f2); do
        [ -e "$file" ] && note removed "$file" && rm "$file"
    done
}

work() {
    task=$(cat "$DAGMUX_MAILBOX/task")
    mend "$1"
    case $task in *-sync*) return ;; esac
    if [ ! -d "$task" ]; then
        git ls-files '*.lock' | xargs cat | cmp -s - build/installed || note unprepared "$task"
        [ -e build/early ] && note early "$task"
        mkdir "$task"
    fi
    for step in 1 2; do
        line="$task-$$-$((count += 1))"
        write "$task/$$-$count"
        sleep 0.1
    done
    case $task in
        first) write first/own.lock ;;
        second | remote-2) grep -q "^$task" shared.txt || write shared.txt ;;
        here) write here/log; write shared.txt ;;
        there) write there/log ;;
        outdated) [ -s banned ] || touch outdated/old ;;
        poison) grep -q 'poison/bad is there' "$DAGMUX_BRIEF" && touch "$OUT/cured"
            [ -e "$OUT/cured" ] && rm -f poison/bad || touch poison/bad ;;
        asker) dagmux worker ask "May I?" --wait >> "$OUT/read" ;;
        split-*) mode=${task#split-}
            [ "$mode" = sequential ] && files="$task/more" || files="piece-$mode"
            grep -q 'The split' "$DAGMUX_BRIEF" ||
                dagmux worker split --id "piece-$mode" --prompt p --files "$files" --wait > /dev/null ;;
    esac
}

worker=${DAGMUX_MAILBOX##*/}
# The lock lives exactly as long as this program and its children do.
exec 9> "$OUT/alive-$worker"
python -I -S -c 'import fcntl; fcntl.flock(9, fcntl.LOCK_EX | fcntl.LOCK_NB)' 2> /dev/null
[ $? = 1 ] && note twice "$DAGMUX_TASK"

if [ "$1" = session ]; then
    while message=$(dagmux worker next); do
        work "$message"
        printf '%s\n' "$message" >> "$OUT/read"
    done
    exit 1
fi

note start "$worker" "$DAGMUX_TASK" "$DAGMUX_ATTEMPT"
cat "$DAGMUX_BRIEF" >> "$OUT/read"
work "$(cat "$DAGMUX_BRIEF")"
[ "$1" = stays ] || exit 0

attempt=$DAGMUX_ATTEMPT
while :; do
    dagmux worker done > /dev/null && [ -n "$attempt" ] && note finished "$worker" "$task" "$attempt"
    attempt=
    while :; do
        message=$(dagmux worker next) || kill -9 $$
        printf '%s\n' "$message" >> "$OUT/read"
        case $message in *'"rework"'* | *'"assignment"'*) break ;; esac
    done
    work "$message"
done
