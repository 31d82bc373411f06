import pytest

from tests.contract.components import instantiate_option
from tests.support.servers import JsonServer
from tests.support.tiny_decoder import save_decoder


@pytest.fixture(scope="session")
def build_component(mask_model, checkpoint, tmp_path_factory):
    """Return a function from an option, such as `attack=pwws`, to its small component."""
    with JsonServer(lambda body: {"score": len(body["text"]) % 11 / 16}) as server:
        locations = {
            "mask_model": mask_model,
            "second_model": checkpoint("bert"),
            "decoder": save_decoder(tmp_path_factory.mktemp("decoder")),
            "url": server.url,
        }
        yield lambda option, **changes: instantiate_option(option, locations, **changes)
