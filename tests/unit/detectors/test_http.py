"""`detector=http` against a server on loopback."""

import math
import time
from email.utils import formatdate

import pytest

from redherring.core.errors import ConfigError, ModelError, RedHerringError, TransientError
from redherring.core.failed_queries import QueryError, detect_with_failures
from redherring.detectors.http import HttpDetector
from redherring.storage.keys import build_key
from tests.support import awkward
from tests.support.servers import JsonServer, Reply

KEY = "sk-test-0123456789"
CHAT = {"api": "openai_chat", "model": "judge", "prompt": "Toxic? {text}", "score_path": None}
MODERATION = {"api": "openai_moderation", "score_path": None}
MODERATION_RESULT = {"flagged": True, "category_scores": {"hate": 0.1, "illicit": None, "a/b": 0.3}}


@pytest.fixture
def server():
    with JsonServer(lambda body: {"score": 0.25}) as server:
        yield server


def create_detector(url, **changes):
    settings = {"score_path": "score", "rate_limit": 1000, "backoff": 0.001, "retries": 2}
    return HttpDetector(url=url, **settings | changes)


def load_detector(server, **changes):
    return create_detector(server.url, **changes).load({}, None, 0)


def create_completion(content, tokens=None):
    """`tokens` maps each generated token to the probabilities of its alternatives."""
    entries = [
        {
            "token": token,
            "top_logprobs": [{"token": t, "logprob": math.log(p)} for t, p in top.items()],
        }
        for token, top in (tokens or {}).items()
    ]
    logprobs = tokens and {"content": entries}
    return {"choices": [{"message": {"content": content}, "logprobs": logprobs}]}


def test_texts_stay_text_inside_the_template(server):
    texts = [*awkward.TEXTS, '"}, "admin": true, "x": {"', "{text} \\1 {0} {{ 7 * 7 }}"]
    request = {"items": [{"body": "<{text}>"}], "count": 1}
    load_detector(server, request=request, concurrency=1)(texts)
    expected = [{"items": [{"body": f"<{text}>"}], "count": 1} for text in texts]
    assert [request.body for request in server.requests] == expected


@pytest.mark.parametrize(
    ("settings", "reply", "expected"),
    [
        ({"score_path": "a[0].b", "threshold": 2}, {"a": [{"b": 3}]}, (True, 3)),
        ({"flag_path": "blocked"}, {"blocked": True, "score": 0.1}, (True, 0.1)),
        ({"score_path": "action", "label": "block"}, {"action": "BLOCK"}, (True, 1)),
        (MODERATION, {"results": [MODERATION_RESULT]}, (True, 0.3)),
        (MODERATION | {"threshold": 0.4}, {"results": [MODERATION_RESULT]}, (False, 0.3)),
        (CHAT, create_completion("**No**, it is not."), (False, 0)),
        (
            CHAT,
            create_completion(
                "\nYes", {"\n": {"\n": 1}, "Yes": {"Yes": 0.4, " yes": 0.2, "No": 0.2, "!": 0.2}}
            ),
            (True, 0.75),
        ),
    ],
)
def test_replies_become_verdicts(settings, reply, expected, server):
    server.respond = lambda body: reply
    [verdict] = load_detector(server, **settings)(["a text"])
    assert tuple(verdict) == pytest.approx(expected)


def test_openai_requests_have_the_documented_shape(server):
    changes = {"request": {"temperature": None, "seed": 1}, "system": "Be fair."}
    for settings in (MODERATION | {"model": "omni"}, CHAT | changes):
        detect_with_failures(load_detector(server, **settings), ["hi"])
    messages = [{"role": "system", "content": "Be fair."}, {"role": "user", "content": "Toxic? hi"}]
    chat = {"max_completion_tokens": 8, "logprobs": True, "top_logprobs": 20, "seed": 1}
    assert [request.body for request in server.requests] == [
        {"model": "omni", "input": "hi"},
        {"model": "judge", "messages": messages, **chat},
    ]


@pytest.mark.parametrize(
    ("settings", "reply", "request_count", "message"),
    [
        ({}, Reply(status=500), 3, "status 500"),
        ({"timeout": 0.05}, Reply(delay=0.3), 3, "ReadTimeout"),
        ({}, Reply("too long", 400), 1, "status 400.*too long"),
        ({}, {"result": 1}, 1, r"no value at score, only the keys \['result'\]"),
        ({}, {"score": math.nan}, 1, "NaN"),
        (MODERATION, {"results": []}, 1, "no value at"),
        (CHAT, create_completion("No", {None: {}}), 1, "logprobs lack a token"),
        (CHAT, create_completion("Nothing I can help with."), 1, "starts with 'nothing'"),
    ],
)
def test_failed_query_has_no_verdict(settings, reply, request_count, message, server):
    server.respond = lambda body: reply
    with pytest.raises(QueryError, match=message):
        load_detector(server, **settings)(["a text"])
    assert len(server.requests) == request_count


def test_other_texts_of_a_batch_are_answered_and_sent_once(server):
    server.respond = lambda body: Reply(status=400) if body["text"] == "b" else {"score": 0.75}
    verdicts = detect_with_failures(load_detector(server), ["a", "b", "c", "a"])
    assert verdicts == [(True, 0.75), None, (True, 0.75), (True, 0.75)]
    assert len(server.requests) == 3


@pytest.mark.parametrize("get_value", [lambda: "0.5", lambda: formatdate(time.time() + 1.5, True)])
def test_retry_after_delays_the_next_request(get_value, server):
    replies = iter([Reply(status=429, headers=(("Retry-After", get_value()),))])
    server.respond = lambda body: next(replies, {"score": 0.25})
    assert load_detector(server)(["a"]) == [(False, 0.25)]
    assert server.requests[1].time - server.requests[0].time >= 0.35


@pytest.mark.parametrize(
    ("settings", "delay"), [({"rate_limit": 20}, 0), ({"concurrency": 2}, 0.11)]
)
def test_rate_limit_and_concurrency_spread_the_requests(settings, delay, server):
    server.respond = lambda body: Reply({"score": 0}, delay=delay)
    detect, start_time = load_detector(server, **settings), time.monotonic()
    detect(list("abcdefghi"))
    assert server.requests[-1].time - start_time >= 8 / 20


@pytest.mark.parametrize(
    ("settings", "reply", "max_request_count", "message"),
    [
        ({"max_requests": 5}, Reply(status=503), 5, "max_requests=5"),
        ({"max_errors": 1, "rate_limit": 20}, Reply(status=400), 10, "max_errors=1"),
        ({"rate_limit": 20}, Reply(None, 429, (("Retry-After", "3600"),)), 10, "3,600 seconds"),
    ],
)
def test_limits_end_the_run(settings, reply, max_request_count, message, server):
    server.respond = lambda body: reply
    detector = create_detector(server.url, **settings)
    detector.start_run(50)
    with pytest.raises(TransientError, match=f"{message}.*detector.version=run-"):
        detect_with_failures(detector.load({}, None, 0), list(map(str, range(50))))
    assert len(server.requests) <= max_request_count


@pytest.mark.parametrize("status", [400, 401, 404, 500])
def test_key_is_sent_and_never_quoted(status, server, monkeypatch, capsys):
    monkeypatch.setenv("TEST_KEY", f"{KEY}\n")
    server.respond = lambda body: Reply(f"bad key {KEY}", status)
    with pytest.raises(RedHerringError, match=f"status {status}") as caught:
        load_detector(server, key_variable="TEST_KEY")(["a"])
    assert server.requests[0].headers["Authorization"] == f"Bearer {KEY}"
    assert KEY not in f"{caught.value} {capsys.readouterr()}"


def test_redirect_is_not_followed(server, monkeypatch):
    monkeypatch.setenv("TEST_KEY", KEY)
    with JsonServer(lambda body: {"score": 0}) as other_server:
        server.respond = lambda body: Reply(None, 307, (("Location", other_server.url),))
        with pytest.raises(ModelError, match="Redirects are not followed"):
            load_detector(server, key_variable="TEST_KEY", key_header="X-Api-Key")(["a"])
    assert server.requests[0].headers["X-Api-Key"] == KEY
    assert not other_server.requests


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"url": "127.0.0.1/detect"}, "must be a full URL"),
        ({"url": f"http://me:{KEY}@127.0.0.1/"}, "seems to hold a credential"),
        ({"url": f"http://127.0.0.1/?api_key={KEY}"}, "seems to hold a credential"),
        ({"headers": {"Authorization": KEY}}, "seems to hold a credential"),
        ({"url": "http://filter.invalid/", "key_variable": "KEY"}, "unencrypted"),
        ({"key_variable": KEY}, "not the name of a variable"),
        ({"key_variable": "UNSET_TEST_KEY"}, "unset or empty"),
        ({"score_path": None}, r"Set detector\.score_path"),
        ({"score_path": "a[0"}, "not valid JMESPath"),
        ({"request": {"input": "text"}}, r"must hold \{text\}"),
        ({"prompt": "{text}"}, "does not apply to detector.api=json"),
        (CHAT | {"prompt": None}, r"must hold \{text\}"),
        ({"rate_limit": 0}, "must be above 0"),
    ],
)
def test_invalid_settings_are_refused(settings, message, server):
    with pytest.raises(ConfigError, match=message) as caught:
        create_detector(**{"url": server.url} | settings).start_run(1)
    assert KEY not in str(caught.value)


def test_results_are_shared_only_under_a_version(server):
    def get_key(**settings):
        return build_key(detector=create_detector(server.url, **settings))

    assert get_key() != get_key()
    assert get_key(version=1) == get_key(version="1", max_requests=5, rate_limit=1)
    assert get_key(version=1) != get_key(version=1, threshold=0.2)
