"""A Hydra callback that refuses a credential in the settings before Hydra saves them."""

from typing import Any

from hydra.experimental.callback import Callback
from omegaconf import DictConfig, OmegaConf

from redherring.cli.status import exit_on_error


class RefuseCredentials(Callback):
    """The detector would refuse it too, but only once `.hydra/` holds a copy."""

    def on_run_start(self, config: DictConfig, **_: Any) -> None:
        detector = config.get("detector")
        if not (isinstance(detector, DictConfig) and "key_header" in detector):
            return
        from redherring.models.backends.http import refuse_credentials

        with exit_on_error():  # Hydra ignores a callback's exceptions
            url, headers = (OmegaConf.select(detector, key) for key in ("url", "headers"))
            if isinstance(url, str):
                refuse_credentials(url, headers if isinstance(headers, DictConfig) else ())

    def on_multirun_start(self, config: DictConfig, **_: Any) -> None:
        self.on_run_start(config)
