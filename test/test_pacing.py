"""Which frames the obstacles and the networks take, on made-up clocks."""

from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from time import sleep

import numpy as np
import pytest

from transperceive_ros.cli.demo import RECORDING
from transperceive_ros.core import images
from transperceive_ros.core.inputs.timeline import Timeline
from transperceive_ros.core.memo import Memo
from transperceive_ros.core.pacing import Cadence, Glimpse, Pacer, Turn
from transperceive_ros.core.settings import Settings
from transperceive_ros.core.types import NS, Frame, RangeProfile
from transperceive_ros.nodes.network import Answers

COLOUR = images.read_colour(RECORDING / "color/04.jpg")


def taken_s(camera_hz, radar_hz, radar_late_s=0.0):
    """For each image that is taken in 10 s: when that was, and its stamp."""
    events = [(x, x, "image") for x in np.arange(1, 11, 1 / camera_hz)]
    radar_s = np.arange(1.01, 11, 1 / radar_hz) if radar_hz else []
    radar, newest_s, taken = Timeline(256), None, []
    cadence = Cadence(radar)
    for now_s, stamp_s, kind in sorted(events + [(x + radar_late_s, x, "radar") for x in radar_s]):
        if kind == "radar":
            radar.add(stamp_ns := int(stamp_s * NS), RangeProfile(stamp_ns, None, None))
        newest_s = stamp_s if kind == "image" else newest_s
        if cadence.takes(int(newest_s * NS)):
            taken.append((now_s, newest_s))
    return np.array(taken)


@pytest.mark.parametrize("camera_hz", [30, 60, 90])
@pytest.mark.parametrize("late_s", [0, 0.04])
def test_each_radar_frame_gets_an_image_within_one_of_the_cameras_periods(camera_hz, late_s):
    times_s = taken_s(camera_hz, 13.8, late_s)[:, 0]
    arrivals_s = np.arange(1.01, 10.8, 1 / 13.8) + late_s
    assert (times_s[np.searchsorted(times_s, arrivals_s - 1e-6)] - arrivals_s).max() < 1 / camera_hz
    assert len(times_s) <= 140


@pytest.mark.parametrize(("radar_hz", "late_s"), [(0, 0), (4.5, 0.22)])
def test_obstacles_keep_their_rate_with_a_slow_radar_or_none(radar_hz, late_s):
    assert 130 <= len(taken_s(30, radar_hz, late_s)) <= 180


def test_a_slow_camera_loses_no_image_and_a_loop_starts_anew():
    assert len(taken_s(10, 13.8)) == 100
    cadence = Cadence(Timeline(8))
    assert [cadence.takes(x * NS) for x in (5, 5, 6, 1)] == [True, False, True, True]


def turns(view, seconds, cost_s=0.08, network="glassformer", **settings):
    """At 15 Hz, by time. `view` gives the colour and the prior."""
    pacer, found = Pacer(network, Settings().updated(settings)), {}
    for now_s in np.arange(0, seconds, 1 / 15):
        found[now_s] = pacer.turn(int(now_s * NS), now_s, *view(now_s))
        if found[now_s] is Turn.RUN:
            pacer.spend(cost_s)
    return found


def panning(now_s):
    return np.roll(COLOUR, int(100 * now_s), 1), None


def noisy(now_s):
    noise = np.random.default_rng(int(now_s * 15)).normal(0, 4, COLOUR.shape)
    return (COLOUR + noise).clip(0, 255).astype(np.uint8), None


def test_both_networks_together_spend_their_budget_and_no_more():
    costs_s = {"glassformer": 0.05, "modest": 0.08}
    spent_s = sum(
        x * Counter(turns(panning, 20, x, name).values())[Turn.RUN] for name, x in costs_s.items()
    )
    assert spent_s / 20 == pytest.approx(Settings().inference.budget_cores, rel=0.05)


def test_a_network_rests_before_a_still_view_and_its_answer_is_repeated():
    found = turns(noisy, 8)
    late = Counter(turn for now_s, turn in found.items() if now_s >= 2)
    assert late[Turn.RUN] <= 3
    assert np.diff([now_s for now_s, turn in found.items() if turn is not Turn.SKIP]).max() < 0.5


@pytest.mark.parametrize("change", ["glass", "echo"])
def test_a_small_change_wakes_it_at_once_and_no_old_answer_is_repeated(change):
    touched, prior = COLOUR.copy(), np.zeros(COLOUR.shape[:2], np.uint8)
    touched[200:230, 300:315] //= 2
    after = (touched, prior) if change == "glass" else (COLOUR, prior + 72)
    found = turns(lambda now_s: after if now_s > 4.5 else (COLOUR, prior), 6, network="modest")
    assert [turn for now_s, turn in found.items() if now_s > 4.5][:2] == [Turn.RUN] * 2


def test_a_slow_drift_adds_up_to_a_change():
    assert not Glimpse(COLOUR).differs(Glimpse(noisy(0)[0]))
    found = turns(lambda now_s: (COLOUR // 2 + np.uint8(4 * now_s), None), 4.9, network="modest")
    assert any(turn is Turn.RUN for now_s, turn in found.items() if now_s > 2.5)


def test_on_too_small_a_budget_it_still_answers_before_it_is_taken_for_dead():
    found = turns(panning, 10, cost_s=0.3, **{"inference.budget_cores": 0.01})
    assert Turn.REPEAT not in found.values()
    assert np.diff([now_s for now_s, turn in found.items() if turn is Turn.RUN]).max() < 1


def test_what_can_be_carried_is_answered_between_runs_that_keep_to_the_budget():
    found = turns(lambda now_s: (*panning(now_s), True), 20, 0.25, "modest")
    assert set(found.values()) == {Turn.RUN, Turn.CARRY, Turn.SKIP}
    assert Counter(found.values())[Turn.RUN] <= 10
    assert np.diff([now_s for now_s, turn in found.items() if turn is not Turn.SKIP]).max() < 0.5


def test_without_a_budget_it_runs_on_every_frame():
    found = turns(lambda _: (COLOUR, None), 2, **{"inference.budget_cores": 0})
    assert set(found.values()) == {Turn.RUN}


def test_an_answer_is_not_repeated_once_its_terms_have_changed_or_its_run_has_failed():
    answers, found = Answers("modest", Settings(), threads=1), []

    def ask(number, size, run):
        answers.hold_while(size)
        return answers.to(Frame(number * NS, COLOUR), run)

    with ThreadPoolExecutor(1) as thread:  # it lowers its thread's priority
        for number, size in enumerate("aaaaaabbbbbb"):
            found.append(thread.submit(ask, number, size, partial(str, number)).result())
        assert thread.submit(ask, 12, "c", lambda: 1 / 0).exception()
        assert thread.submit(ask, 13, "c", lambda: "13").result() == "13"
    assert "".join(found) == "012333" + "678999"


def test_a_memo_works_once_for_all_threads_and_forgets_the_oldest():
    memo, made = Memo(2), []

    def ask(key):
        return memo(key, lambda: (made.append(key), sleep(0.02), key)[-1])

    with ThreadPoolExecutor(4) as threads:
        assert list(threads.map(ask, "aaaa")) == list("aaaa")
    assert [*map(ask, "bacab"), *made] == [*"bacab", *"abcab"]
