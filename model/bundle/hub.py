"""From what a user typed after --model to a bundle's folder."""

import re
from pathlib import Path

from unicap.model.bundle.folder import FILES, STARTER
from unicap.model.contract.errors import BundleError

_REPOSITORY = re.compile(r"(?P<name>\w[\w.-]*/\w[\w.-]*)(@(?P<revision>[\w./-]+))?")


def find_bundle(model: str | Path | None) -> Path:
    """A folder, or OWNER/NAME[@REVISION] on the Hugging Face hub; with neither, the starter."""
    if model is None:
        return STARTER
    folder, repository = Path(model).expanduser(), _REPOSITORY.fullmatch(str(model))
    if folder.exists() or repository is None:
        return folder
    from huggingface_hub import snapshot_download

    try:
        return Path(
            snapshot_download(repository["name"], revision=repository["revision"], allow_patterns=[*FILES])
        )
    except Exception as error:  # The hub client's errors share no narrower base class.
        raise BundleError(
            f"{model} is not a folder here, and the model hub did not give it ({type(error).__name__}). "
            "Check the name; a private repository needs HF_TOKEN."
        ) from error
