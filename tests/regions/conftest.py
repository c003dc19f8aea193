import pytest

from tests.servers import toy_server
from tests.toys import toy_regions
from unicap.model.bundle.folder import save_bundle


@pytest.fixture(scope="package")
def running(tmp_path_factory):
    folder = tmp_path_factory.mktemp("regions") / "bundle"
    save_bundle(toy_regions(), folder)
    with toy_server(regions_model=folder) as running:
        yield running
