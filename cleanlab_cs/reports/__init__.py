"""Writes what people read: report.csv, summary.json, the HTML pages and heat maps."""

from pathlib import Path

TEMPLATES = Path(__file__).with_name("templates")
