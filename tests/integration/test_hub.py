"""Whole runs on legacy checkpoints, and a hub on loopback that refuses access."""

import json
import subprocess
import sys
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from threading import Thread

import pytest
import yaml

from redherring.storage.run_result import Run
from tests.conftest import ROOT, write_named_data
from tests.support import tiny
from tests.unit.models.test_hub import (
    save_legacy_checkpoint,
)


@pytest.mark.parametrize("family", tiny.ENCODERS)
def test_paper_preset_runs_on_legacy_checkpoints(tiny_cli, cli, tmp_path, monkeypatch, family):
    preset = yaml.safe_load((ROOT / "conf/experiment/paper.yaml").read_text())["preset"]
    base = yaml.safe_load((ROOT / f"conf/classifier/{family}.yaml").read_text())["base"]
    dataset = "imdb" if family == "distilbert" else "rt"
    repository = preset["checkpoints"][base][dataset]
    cache_entry = tmp_path / "hub" / f"models--{repository.replace('/', '--')}"
    save_legacy_checkpoint(cache_entry / "snapshots/commit", family)
    (cache_entry / "refs").mkdir()
    (cache_entry / "refs/main").write_text("commit")
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path / "hub"))
    splits = {"train": tiny.DEMO.train, "validation": tiny.DEMO.fit, "test": tiny.DEMO.eval}
    write_named_data(tmp_path / "data", dataset, splits)
    monkeypatch.setenv("REDHERRING_DATA", str(tmp_path / "data"))
    Path("glove.txt").write_text("film 1 0\nmovie 0.9 0.1\nplot 0 1\n")

    status, output = tiny_cli(
        *("attack", "experiment=paper", f"classifier={family}", f"dataset={dataset}", "n=2"),
        *("detector=fgws", "detector.vectors=glove.txt", "guard=null", "bertscore=null"),
        "hydra.run.dir=run",
        **{"classifier.checkpoint": None},
    )
    assert status == 0, output
    assert Run.load(Path("run")).details["classifier"]["checkpoint"] == repository
    assert cli("verify", "run")[0] == 0


class RestrictedHubHandler(BaseHTTPRequestHandler):
    """Answers as the hub does without a token: a gated model is listed, but not its files."""

    def do_GET(self):
        is_gated = "owner/gated" in self.path
        is_listed = is_gated and self.path.startswith("/api/")
        listing = {"id": "owner/gated", "sha": "0" * 40, "siblings": [{"rfilename": "config.json"}]}
        tree = [{"type": "file", "path": "config.json", "size": 2, "oid": "0" * 40}]
        body = json.dumps(tree if "/tree/" in self.path else listing).encode() if is_listed else b""
        self.send_response(200 if is_listed else 401)
        if not is_listed:
            self.send_header("X-Error-Code", "GatedRepo" if is_gated else "RepoNotFound")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def do_HEAD(self):
        self.do_GET()


@pytest.fixture
def restricted_hub_url():
    with ThreadingHTTPServer(("127.0.0.1", 0), RestrictedHubHandler) as server:
        Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


@pytest.mark.parametrize(
    ("repository", "expected"), [("owner/gated", "licence"), ("owner/private", "is private")]
)
def test_restricted_model_error_names_the_login(restricted_hub_url, tmp_path, repository, expected):
    # A new process, since huggingface_hub reads HF_ENDPOINT on import.
    call = f"hub.locate_model({repository!r}, 'classifier.checkpoint')"
    code = f"from redherring.models import hub; {call}"
    variables = {"HF_ENDPOINT": restricted_hub_url, "HF_HOME": str(tmp_path), "PYTHONPATH": ROOT}
    process = subprocess.run(
        [sys.executable, "-c", code], env=variables, capture_output=True, text=True, timeout=60
    )
    message = process.stderr.splitlines()[-1]
    assert expected in message
    assert "hf auth login" in message
