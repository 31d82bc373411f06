import torch

from redherring.models import batching
from redherring.models.rows import count_tokens, pack_row


def test_detector_without_classifier_rows_gets_the_full_width():
    cpu = torch.device("cpu")
    assert batching.choose_search_width(cpu, 0) == batching.choose_search_width(cpu)


def test_batch_is_halved_on_out_of_memory():
    def run_batch(rows):
        if len(rows) > 2:
            raise torch.OutOfMemoryError
        return torch.tensor(list(map(count_tokens, rows)))

    rows = [pack_row([7] * length) for length in (3, 1, 5, 2, 4)]
    assert batching.run_in_batches(run_batch, rows, torch.device("cpu")).tolist() == [3, 1, 5, 2, 4]
