"""The remedy that fits a run's counts."""


def drops_found(counts: dict[str, int]) -> list[str]:
    """The words for `apply --drop` that would remove anything."""
    keys = {"copies": "extra_copies", "off-topic": "off_topic", "defects": "defects"}
    return [word for word, key in keys.items() if counts.get(key)]
