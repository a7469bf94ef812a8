# If a fault is aimed at the moment $1, stand still here until it has been dealt.
[ -e "$OUT/aimed-$1" ] && mv "$OUT/aimed-$1" "$OUT/reached-$1" 2> /dev/null || exit 0
while [ -e "$OUT/reached-$1" ]; do sleep 0.02; done
