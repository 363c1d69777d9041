"""What a run shows: report.csv, summary.json, report.html and heat maps."""

from pathlib import Path

TEMPLATES = Path(__file__).with_name("templates")
