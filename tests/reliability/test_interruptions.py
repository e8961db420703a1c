"""Kills, closed pipes, and other runs."""

import signal
from functools import partial
from itertools import count

from tests.reliability import conditions
from tests.reliability.desk import assert_spoke_plainly, contents, litter
from tests.reliability.jobs import JOBS, each_job


@each_job(lambda job: job != JOBS["datasets-list"])
def test_kill_9_at_every_step_and_a_rerun(desk, job):
    assert desk.run(job, conditions.killed_in_mid_write).status == -signal.SIGKILL
    for number in count():
        desk.assert_nothing_lost(job)
        if (done := desk.run(job, partial(conditions.killed_before_rename, number))).status != -signal.SIGKILL:
            break
    assert number > 0
    desk.assert_right(job, done)


@each_job()
def test_a_closed_pipe_ends_it_quietly_and_its_files_are_kept(desk, job):
    assert_spoke_plainly(desk.run(job.to_stdout(), partial(conditions.reader_gone, 1)), 0)
    assert contents() == desk.expected(job)[1] | {"out/result": b"earlier work"}
    assert litter() == []


def test_notes_that_nobody_reads_do_not_stop_a_run(desk):
    desk.assert_right(JOBS["fuse"], desk.run(JOBS["fuse"], partial(conditions.reader_gone, 2)))


def test_a_closed_pipe_under_another_file_is_a_failure(desk):
    job = JOBS["synth-graph"].swapped("out/report", "/dev/fd/99")
    desk.assert_refused(desk.run(job, partial(conditions.reader_gone, 99)), "cannot write /dev/fd/99")


@each_job(lambda job: job.cached or job.after("--save") or job.command == "split")
def test_two_runs_share_a_cache_an_output_and_a_model_folder(desk, job):
    for done in [finished() for finished in [desk.start(job), desk.start(job)]]:
        desk.assert_right(job, done)
