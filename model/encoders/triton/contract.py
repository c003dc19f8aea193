"""The names that an exported repository and the client agree on."""

from model.encoders.spec import ClipSpec
from model.encoders.store import Tower

# Keys of a config's `parameters`.
FINGERPRINT = "unicap_fingerprint"
ENCODER = "unicap_encoder"
RUNTIME = "unicap_runtime"


def model_name(tower: Tower) -> str:
    return f"clip_{tower}"


def model_version(spec: ClipSpec) -> str:
    """A number that follows from the encoder.

    Every request names it, so a server with another encoder refuses the request itself. A check made
    beforehand could have gone to another replica, or to the same one before a restart.
    """
    return str(1 + int(spec.fingerprint, 16) % 10**9)
