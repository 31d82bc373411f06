import numpy as np
import pytest

from redherring.models.logit_cache import LogitCache


def compute_identity(inputs):
    return np.array(list(inputs))[:, None]


def test_cache_is_bounded_but_serves_a_larger_request():
    cache, numbers = LogitCache(size=3), [*range(10), 0]
    for _ in range(2):
        assert cache.get_outputs(numbers, compute_identity).ravel().tolist() == numbers
    assert cache.computed_count == 20


def test_cache_gives_correct_outputs_after_an_interrupted_call():
    def raise_interrupt(inputs):
        list(inputs)
        raise KeyboardInterrupt

    cache = LogitCache()
    cache.get_outputs([5], compute_identity)
    with pytest.raises(KeyboardInterrupt):
        cache.get_outputs([6, 7], raise_interrupt)
    assert cache.get_outputs([7, 5, 6], compute_identity).ravel().tolist() == [7, 5, 6]
