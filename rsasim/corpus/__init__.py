"""Corpora on disk: conditions, rendering them into a folder, and checking and replaying that folder."""
