"""Whole runs through `detector=http`, against an unreliable server on loopback."""

import json
import re
import threading
from pathlib import Path

import pytest

import redherring
from redherring.detectors.huggingface import HuggingFaceDetector
from redherring.storage.run_result import Run
from tests.support.moderation import create_settings
from tests.support.servers import JsonServer, Reply

KEY = "sk-test-0123456789"
RATE_LIMIT = 50


@pytest.fixture
def score_request(checkpoint):
    scorer = HuggingFaceDetector(checkpoint=checkpoint(), label=0).load_scorer("cpu")
    return lambda body: {"score": float(scorer([body["text"]])[0])}


@pytest.fixture
def server(score_request):
    with JsonServer(score_request) as server:
        yield server


@pytest.fixture
def run_http(cli, server, guard_settings):
    settings = [
        *create_settings(guard_settings),
        *("detector=http", f"detector.url={server.url}", "detector.score_path=score"),
        *("detector.backoff=0.02", "detector.rate_limit=1000"),
    ]
    return lambda directory, *arguments: cli(
        "attack", *settings, f"hydra.run.dir={directory}", *arguments
    )


def assert_same_records(actual_directory, expected_directory):
    for name in ("examples.jsonl", "real_attacks.jsonl"):
        actual, expected = (
            list(map(json.loads, Path(directory, name).read_bytes().splitlines()))
            for directory in (actual_directory, expected_directory)
        )
        for row in expected:
            row |= {key: pytest.approx(row[key], abs=1e-5) for key in row if "score_" in key}
        assert actual == expected


def test_unreliable_server_gives_the_records_of_the_local_model(
    run_http, server, score_request, cli, checkpoint, guard_settings, monkeypatch, empty_cache
):
    faults = [Reply(None, 429, (("Retry-After", "0.1"),)), Reply(status=500), Reply(delay=0.6)]
    restart = threading.Thread(target=server.restart, args=(0.2,))

    def respond(body):
        if (count := len(server.requests)) == 25:
            restart.start()
        return score_request(body) if count % 6 else faults[count // 6 % 3]

    server.respond = respond
    monkeypatch.setenv("TEST_KEY", KEY)
    limits = (f"detector.rate_limit={RATE_LIMIT}", "detector.timeout=0.4")
    status, output = run_http("remote", *limits, "detector.key_variable=TEST_KEY")
    assert status == 0, output
    restart.join()
    assert output.index("detector.max_requests=10,000") < output.index("Labels:")
    times = sorted(request.time for request in server.requests)
    # Each request waits for its turn, but the server's threads may see a few of them late.
    spans = [(last - first) * RATE_LIMIT for first, last in zip(times, times[20:], strict=False)]
    assert min(spans) > 15
    assert (times[-1] - times[0]) * RATE_LIMIT >= len(times) - 1

    local = ("detector=huggingface", f"detector.checkpoint={checkpoint()}", "detector.label=0")
    assert cli("attack", *create_settings(guard_settings), *local, "hydra.run.dir=local")[0] == 0
    assert_same_records("remote", "local")
    assert Run.load(Path("remote")).metrics["successes"] > 0
    files = [path for root in (Path(), empty_cache) for path in root.rglob("*") if path.is_file()]
    assert KEY not in output
    assert not any(KEY.encode() in path.read_bytes() for path in files)


def test_verify_queries_only_a_url_that_the_user_gives(run_http, server, cli):
    assert run_http("run")[0] == 0
    server.requests.clear()
    status, output = cli("verify", "run")
    assert (status, "Give the URL again" in output, server.requests) == (1, True, [])
    assert cli("verify", "run", "--detector", server.url)[0] == 0
    server.respond = lambda body: {"score": 0.123}
    assert cli("verify", "run", "--detector", server.url)[0] == 1


def test_failed_query_is_an_error_that_the_next_run_retries(run_http, server, score_request, cli):
    assert run_http("expected")[0] == 0
    expected = Run.load(Path("expected"))
    success, other = next(r for r in expected.examples if r.is_success), expected.examples[-1]
    positive = expected.tables["real_attacks"][0]
    rejected = {success.edited.text, other.edited.original, positive.edited.text}
    server.respond = lambda b: Reply(status=400) if b["text"] in rejected else score_request(b)
    status, output = run_http("partial", "detector.version=1", "gate.max=1")
    assert (status, "a detector query failed for 3 text(s)" in output) == (3, True), output
    run = Run.load(Path("partial"))
    assert {r.id for r in run.examples if r.outcome == "error"} == {success.id, other.id}
    assert (run.metrics["errors"], run.metrics["n"], run.metrics["real_attacks"]) == (3, 6, 7)
    assert run.metrics["eligible"] == expected.metrics["eligible"] - 1 - other.is_eligible
    [comparison] = redherring.compare_runs("expected", "partial")
    assert {d.metric: d.text_count for d in comparison.differences}["fpr_before"] == 6
    last_row = json.loads(Path("partial/examples.jsonl").read_bytes().splitlines()[-1])
    assert last_row["flagged_before"] is last_row["score_after"] is None
    assert cli("verify", "partial", "--detector", server.url)[0] == 0

    server.respond = score_request
    assert run_http("resumed", "detector.version=1")[0] == 0
    assert_same_records("resumed", "expected")


@pytest.mark.parametrize("limit", ["detector.max_errors=1", "detector.max_requests=20"])
def test_stopped_run_resumes_without_repeating_a_request(limit, run_http, server, score_request):
    assert run_http("expected")[0] == 0
    request_count = len(server.requests)
    server.requests.clear()
    server.respond = lambda b: Reply(status=503) if len(server.requests) > 20 else score_request(b)
    status, output = run_http("stopped", limit, "detector.retries=0", "detector.concurrency=1")
    assert (status, limit in output) == (1, True), output
    server.requests.clear()
    server.respond = score_request
    assert run_http("resumed", re.findall(r"detector\.version=run-\w+", output)[-1])[0] == 0
    assert len(server.requests) == request_count - 20
    assert_same_records("resumed", "expected")


def test_run_in_which_every_query_fails_has_no_result(run_http, server):
    server.respond = lambda body: {"result": 0.5}
    status, output = run_http("run")
    assert (status, "failed for every text" in output) == (1, True), output
    assert "no value at score" in output


def test_shards_need_a_version(run_http, server):
    status, output = run_http("run", "shards=2", "shard=0")
    assert (status, "detector.version" in output, server.requests) == (1, True, [])


@pytest.mark.parametrize("mode", [[], ["-m"]])
def test_credential_in_the_url_is_refused_before_any_file_is_written(cli, mode):
    url = f"detector.url=http://127.0.0.1/?api_key={KEY}"
    status, output = cli("attack", *mode, "classifier=none", "detector=http", url)
    assert (status, "seems to hold a credential" in output, KEY in output) == (1, True, False)
    assert not list(Path().iterdir())
