"""Loading models through transformers."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from typing import Any

from rsasim.errors import import_extra


@contextlib.contextmanager
def quiet_transformers(purpose: str) -> Iterator[Any]:
    """transformers without its advice on each batch, and with the user's own settings back afterwards."""
    import_extra("torch", extra="models", purpose=purpose)
    transformers = import_extra("transformers", extra="models", purpose=purpose)
    logging = transformers.utils.logging
    verbosity = logging.get_verbosity()
    logging.set_verbosity_error()
    # Bars for downloads come from the hub and stay; this hook silences only the one for loading weights.
    hook = logging.set_tqdm_hook(lambda factory, args, kwargs: factory(*args, **{**kwargs, "disable": True}))
    try:
        yield transformers
    finally:
        logging.set_verbosity(verbosity)
        logging.set_tqdm_hook(hook)
