import subprocess
import sys

import pytest

from unicap.model.encoders.spec import SIGLIP_SPEC, ClipSpec
from unicap.model.encoders.store import graph_id
from unicap.model.encoders.triton.configs import model_version


def test_the_starters_encoder_keeps_the_names_that_users_have_stored():
    assert SIGLIP_SPEC.fingerprint == "31162824f0f44714"
    assert model_version(SIGLIP_SPEC) == "472577813"
    for precision in ("fast", "exact"):
        assert graph_id(SIGLIP_SPEC, precision) == f"31162824f0f44714-{precision}-r1"


def test_a_new_field_leaves_the_fingerprint_alone():
    class Grown(ClipSpec):
        licence: str = "Apache-2.0"

    assert Grown(**SIGLIP_SPEC.model_dump()).fingerprint == SIGLIP_SPEC.fingerprint


def test_the_spec_loads_without_pytorch():
    code = "import sys, model.encoders.spec; sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


@pytest.mark.parametrize(
    "change", [{"image_size": 0}, {"resize": "pad"}, {"interpolation": "nearest"}], ids=str
)
def test_preprocessing_that_cannot_be_done_is_refused_by_name(change):
    with pytest.raises(ValueError, match=next(iter(change))):
        ClipSpec(**SIGLIP_SPEC.model_dump() | change)
