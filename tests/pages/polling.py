import time

# The first run waits for the kernels to compile.
TIMEOUT_SECONDS = 300


def wait_until(condition):
    deadline = time.monotonic() + TIMEOUT_SECONDS
    while not condition():
        assert time.monotonic() < deadline, f"The condition was still false after {TIMEOUT_SECONDS} s."
        time.sleep(0.005)


def wait_for_job(job):
    wait_until(lambda: job.is_finished)
    return job
