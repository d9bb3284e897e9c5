"""Work runs once, and stops when nobody wants it."""

import time

import pytest

from imsdash import ImsdashError
from imsdash.core import progress
from imsdash.services.jobs import Job, Jobs


@pytest.fixture
def jobs():
    jobs = Jobs(4)
    yield jobs
    jobs.close()


def endless():
    while True:
        progress.report("Counting", 0.5)
        time.sleep(0.001)


def finished(job):
    assert job.finished.wait(30)
    return job


def test_asking_again_follows_the_same_job_until_it_is_forgotten(jobs):
    first = finished(jobs.follow("tab", 1, "map", Job(lambda: iter(["rough", "full"]))))
    assert jobs.follow("tab", 1, "map", Job(lambda: "again")) is first
    assert first.value == "full"
    jobs.forget("tab", 1, "map")
    assert finished(jobs.follow("tab", 1, "map", Job(lambda: "again"))).value == "again"


def test_a_newer_ticket_cancels_only_its_own_channel_and_an_older_one_gets_nothing(jobs):
    old, theirs = (jobs.follow(channel, 1, "map", Job(endless)) for channel in ("tab", "other"))
    assert finished(jobs.follow("tab", 2, "map", Job(lambda: 2))).value == 2
    assert finished(old).is_cancelled
    assert jobs.follow("tab", 1, "map", Job(lambda: 1)) is None
    assert not theirs.finished.is_set()


def test_a_cancelled_job_is_not_started_again(jobs):
    job = jobs.follow("tab", 1, "map", Job(endless))
    jobs.cancel("tab", "map")
    assert (finished(job).is_cancelled, job.is_abandoned, job.problem) == (True, False, "")
    assert jobs.follow("tab", 1, "map", Job(endless)) is job


def test_a_job_that_nobody_watches_stops_and_starts_again_when_asked_for(jobs):
    job = jobs.follow("tab", 1, "map", Job(endless))
    job.last_seen -= 60
    assert finished(job).is_abandoned
    assert finished(jobs.follow("tab", 1, "map", Job(lambda: "back"))).value == "back"


def test_a_patient_job_goes_on_unwatched():
    job = Job(lambda: "done", patient=True)
    job.last_seen -= 60
    job.run()
    assert job.value == "done"


@pytest.mark.parametrize(
    ("error", "message"),
    [
        (ImsdashError("Too few pixels."), "Too few pixels."),
        (MemoryError(), "The machine ran out of memory. Nothing was changed."),
        (OSError(28, "No space left"), "No space left. Nothing was changed."),
        (KeyError("x"), "Something went wrong inside imsdash. The server's log has the details."),
    ],
)
def test_a_failure_becomes_a_sentence(error, message):
    def fail():
        raise error

    job = Job(fail)
    job.run()
    assert job.problem == message
