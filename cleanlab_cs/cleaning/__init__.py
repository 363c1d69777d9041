"""The plan: from verdicts, answers and flags to one action and split for each row."""
