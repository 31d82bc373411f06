from redherring.core.scheduler import Request, run_batched


def test_scheduler_merges_requests_and_returns_each_response_to_its_job():
    batch_sizes = []

    def double_items(items):
        batch_sizes.append(len(items))
        return [2 * item for item in items]

    async def run_job(number):
        first, second = await Request(double_items, [number, 1])
        [third] = await Request(double_items, [first + second])
        return third

    results = dict(run_batched(((n, run_job(n)) for n in range(8)), width=4))
    assert results == {n: 4 * n + 4 for n in range(8)}
    assert batch_sizes == [8, 4, 8, 4]


def test_jobs_with_large_requests_finish_sequentially():
    served_jobs = []

    def echo_items(items):
        served_jobs.append(items[0])
        return items

    async def run_job(number):
        for _ in range(2):
            await Request(echo_items, [number] * 1000)

    results = run_batched(((n, run_job(n)) for n in range(3)), width=8)
    assert [key for key, _ in results] == [0, 1, 2]
    assert served_jobs == [0, 0, 1, 1, 2, 2]
