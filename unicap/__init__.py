"""Image captions, in this process (`Captioner`) or from a running service (`Client`). See docs/python.md.

Only the names in `__all__` are public. Each is imported on first use, so `import unicap` costs nothing.
"""

import os
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

__all__ = ["CaptionReply", "Captioner", "Client", "ImageError", "OptionError", "UnicapError"]

# ONNX Runtime reports to its maker once it is imported, unless this is set.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

# A wheel has model/, service/ and train/ in this folder. A checkout has them beside it, and here only links
# for type checkers and editors, which Git on Windows writes as plain files.
if not Path(__file__).with_name("model").is_dir():
    __path__.append(str(Path(__file__).parents[1]))

if TYPE_CHECKING:
    from unicap.model.contract.errors import ImageError, OptionError, UnicapError
    from unicap.model.contract.reply import CaptionReply
    from unicap.service.python_api import Captioner, Client
else:

    def __getattr__(name: str) -> object:
        if name not in __all__:
            raise AttributeError(f"module 'unicap' has no attribute {name!r}")
        home = "model.contract.errors" if name.endswith("Error") else "service.python_api"
        return getattr(import_module(f"unicap.{home}"), name)
