"""How deep data from outside may be. All that is kept can then be encoded, masked and read back on any stack."""

MOST_LEVELS = 100


def is_too_deep(value: object) -> bool:
    level = [value]
    for _ in range(MOST_LEVELS + 1):
        holders = [
            each.values() if isinstance(each, dict) else each
            for each in level
            if isinstance(each, dict | list)
        ]
        if not holders:
            return False
        level = [member for holder in holders for member in holder]
    return True
