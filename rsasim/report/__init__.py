"""Scores as findings, tables and figures: for the terminal, as files, and as one web page."""
