"""Fitting a pipeline to field recordings, so that clean speech sounds as if it had been recorded there."""
