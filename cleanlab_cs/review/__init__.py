"""From verdicts to a corrected dataset: reports, pages, labeling tools and answers."""
