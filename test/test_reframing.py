import numpy as np

from transperceive_ros.evaluation import datasets
from transperceive_ros.simulation.sample import Sample
from transperceive_ros.training.reframing import in_views


def test_labels_prior_and_opening_follow_the_image(tmp_path):
    pane, door = np.zeros((2, 180, 320), np.uint8)
    pane[30:150, 60:150], door[30:, 170:250] = 255, 255
    colour = np.dstack([pane, door, 0 * pane])
    Sample(colour, pane, prior=pane, opening=door).save(tmp_path, "scene")
    views = in_views(datasets.labelled(tmp_path), 12)

    assert len({view.fingerprint() for view in views}) == 12
    assert len({view.labels((32, 18)).tobytes() for view in views}) == 12
    for view in views:
        red, green, _ = view.colour().transpose(2, 0, 1) > 150
        size = red.shape[::-1]
        assert (red == (view.labels(size) == 255)).mean() > 0.98
        assert (red == (view.prior() == 255)).mean() > 0.98
        assert (green == view.opening(size)).mean() > 0.98
