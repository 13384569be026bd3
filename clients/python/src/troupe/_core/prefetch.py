"""The adaptive limit on the jobs that a worker takes beyond its free slots."""

DEFAULT_MAX_PREFETCH_JOBS = 2000
MAX_PREFETCH_AGE_SECONDS = 0.5  # An unstarted job is released at this age.
_MAX_PREFETCH_BYTES = 16 << 20
_TARGET_PREFETCH_SECONDS = 0.1


class PrefetchLimit:
    """`job_count` starts at 0. It increases by 1 for each job that finishes within
    _TARGET_PREFETCH_SECONDS of its delivery, and decreases by 1 for any other job."""

    def __init__(self, max_job_count: int) -> None:
        self.max_job_count = max_job_count
        self.job_count = 0
        self._batch_limit = 0  # Derived from the last batch.

    def record_batch(
        self, delivered_count: int, requested_count: int, payload_bytes: int
    ) -> None:
        self._batch_limit = _MAX_PREFETCH_BYTES * delivered_count // (payload_bytes + 1)
        if delivered_count < requested_count:  # The queue is nearly empty.
            self._batch_limit = min(self._batch_limit, 2 * delivered_count)
        self.job_count = min(self.job_count, self._batch_limit)

    def record_completion(self, seconds_since_delivery: float) -> None:
        step = 1 if seconds_since_delivery < _TARGET_PREFETCH_SECONDS else -1
        self.job_count = max(
            0, min(self.job_count + step, self._batch_limit, self.max_job_count)
        )
