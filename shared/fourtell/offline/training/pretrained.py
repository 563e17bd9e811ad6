"""Pretrained models from Hugging Face, by name or from a folder."""

from typing import Any

import transformers

from fourtell.errors import SetupError


def load_pretrained(name: str, kind: str = "AutoModel", **options: Any) -> tuple[Any, Any]:
    """The tokenizer, and what `from_pretrained` of that class in transformers gives."""
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    try:
        tokenizer = transformers.AutoTokenizer.from_pretrained(name)
        return tokenizer, getattr(transformers, kind).from_pretrained(name, **options)
    except (OSError, TypeError, ValueError) as error:
        raise SetupError(f"cannot load {name}: {error}") from error
