"""In whatever order workers finish, crash and are replaced, every check runs once."""

from types import SimpleNamespace

from hypothesis import given, settings
from hypothesis import strategies as st

from tfconform.plugin.lanes import LaneScheduling
from tfconform.plugin.subject import SUBJECT, Subject

CARDS = ["GPU:0", "GPU:1", "GPU:2"]


class Worker:
    def __init__(self):
        self.gateway, self.shutting_down, self.queue = SimpleNamespace(id="gw"), False, []

    def send_runtest_some(self, indices):
        assert not self.shutting_down
        self.queue += indices

    def shutdown(self):
        self.shutting_down = True


def scheduler_for(workers):
    options = {"tx": ["popen"] * workers, "maxschedchunk": None}
    return LaneScheduling(
        SimpleNamespace(
            stash={SUBJECT: Subject({}, ["CPU:0", *CARDS])},
            getvalue=options.get,
            getoption=options.get,
        ),
        None,
    )


@settings(max_examples=500)
@given(
    devices=st.lists(st.sampled_from(["CPU:0", *CARDS]), min_size=1, max_size=60),
    crashes=st.sets(st.integers(0, 59), max_size=8),
    workers=st.integers(1, 4),
    rng=st.randoms(),
)
def test_every_check_runs_once_and_no_card_is_shared(devices, crashes, workers, rng):
    ids = [f"test[{number}-{device}]" for number, device in enumerate(devices)]
    scheduler, starting, ran, holders = scheduler_for(workers), workers, [], {}
    while starting or scheduler.nodes:
        able = [w for w in scheduler.nodes if len(w.queue) > 1 or w.shutting_down]
        worker = rng.choice(able + [None] * starting)
        if worker is None:
            starting, worker = starting - 1, Worker()
            scheduler.add_node(worker)
            scheduler.add_node_collection(worker, ids)
            if scheduler.collection_is_completed:
                scheduler.schedule()
        elif not worker.queue:
            assert scheduler.remove_node(worker) is None
        else:
            ran.append(index := worker.queue.pop(0))
            if devices[index] in CARDS:
                holder = holders.get(devices[index], worker)
                assert holder is worker or holder not in scheduler.nodes
                holders[devices[index]] = worker
            if index in crashes:
                assert scheduler.remove_node(worker) == ids[index]
                starting += 1
            else:
                scheduler.mark_test_complete(worker, index)
    assert sorted(ran) == list(range(len(ids)))
