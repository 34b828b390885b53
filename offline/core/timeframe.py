"""The terminal's timeframes, up to a week."""

from offline.core.errors import UserError

MINUTE, HOUR, DAY, WEEK = 60, 3_600, 86_400, 604_800

SECONDS = (
    {f"M{count}": count * MINUTE for count in (1, 2, 3, 4, 5, 6, 10, 12, 15, 20, 30)}
    | {f"H{count}": count * HOUR for count in (1, 2, 3, 4, 6, 8, 12)}
    | {"D1": DAY, "W1": WEEK}
)


def timeframe_name(text: str) -> str:
    name = text.strip().upper()
    if name not in SECONDS:
        raise UserError(f"{text!r} is not a timeframe. Use one of {', '.join(SECONDS)}.")
    return name
