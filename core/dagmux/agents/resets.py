"""When a usage limit ends, from the words that announce it."""

import re
from datetime import datetime, timedelta, tzinfo
from zoneinfo import ZoneInfo

MONTHS = "jan feb mar apr may jun jul aug sep oct nov dec"
UNITS = {"d": 86400, "h": 3600, "m": 60, "s": 1}
SPAN = r"(\d{1,6}(?:\.\d+)?) ?(d(?:ays?)?|h(?:ours?|rs?)?|m(?:in(?:ute)?s?)?|s(?:ec(?:ond)?s?)?)(?![a-z])"
LEAD = r"(?:resets?|again|retry)"
RELATIVE = re.compile(rf"{LEAD} (?:in|after) ((?:{SPAN}[ ,]*(?:and )?)+)", re.I)
CLOCK = re.compile(
    rf"{LEAD} (?:at |on )?"
    rf"(?:(?P<month>{MONTHS.replace(' ', '|')})\w* (?P<day>\d\d?)\w*,? (?:\d{{4}},? )?(?:at )?)?"
    r"(?P<hour>\d\d?)(?=:\d\d|\s?[ap]m)(?::(?P<minute>\d\d))?\s?(?P<half>[ap]m)?(?: \((?P<zone>[\w/+-]+)\))?",
    re.I,
)
RECENT = timedelta(minutes=10)


def reset_time(words: str, now: float) -> float | None:
    """The moment that `words` name: "resets 3pm (Europe/Paris)", "try again in 2 hours". None for none."""
    if span := RELATIVE.search(words):
        return now + sum(float(n) * UNITS[unit[0]] for n, unit in re.findall(SPAN, span[1].lower()))
    if not (clock := CLOCK.search(words)):
        return None
    present = datetime.fromtimestamp(now, _zone(clock["zone"]))
    hour = int(clock["hour"])
    if clock["half"]:
        hour = hour % 12 + (12 if clock["half"].lower() == "pm" else 0)
    try:
        moment = present.replace(hour=hour, minute=int(clock["minute"] or 0), second=0, microsecond=0)
        if clock["month"]:
            moment = moment.replace(
                month=MONTHS.index(clock["month"].lower()) // 4 + 1, day=int(clock["day"])
            )
        if moment < present - RECENT:
            moment = moment.replace(year=moment.year + 1) if clock["month"] else moment + timedelta(days=1)
    except ValueError:
        return None
    # The seconds are not shown, so the limit may last to the end of that minute.
    return moment.timestamp() + 60


def _zone(name: str | None) -> tzinfo | None:
    try:
        return ZoneInfo(name) if name else None
    except (KeyError, ValueError, OSError):
        return None
