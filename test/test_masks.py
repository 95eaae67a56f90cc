import numpy as np
import pytest
from PIL import Image

from transperceive_ros.core import images
from transperceive_ros.evaluation import datasets
from transperceive_ros.evaluation.masks import MaskScore
from transperceive_ros.simulation.sample import Sample


def test_mask_scores_follow_their_definitions():
    score = MaskScore()
    score.add(np.uint8([255, 255, 255, 0, 255, 0, 255]), np.uint8([255, 255, 255, 255, 0, 0, 128]))
    score.add(np.uint8([255, 0, 0, 0]), np.zeros(4, np.uint8))
    expected = {
        "iou": 3 / 5,
        "f1": 6 / 8,
        "mae": 2 / 6,
        "ber": (1 / 4 + 1 / 2) / 2,
        "false_share": 1 / 4,
    }
    assert {name: score.summary()[name] for name in expected} == pytest.approx(expected, abs=1e-4)


def test_a_probability_is_calibrated_if_that_share_of_its_pixels_is_glass():
    fair, bold, labels = MaskScore(), MaskScore(), np.uint8([255, 0, 0, 0, 0, 128])
    fair.add(np.full(6, 51, np.uint8), labels)
    bold.add(np.full(6, 204, np.uint8), labels)
    assert [each.summary()["calibration_error"] for each in (fair, bold)] == [0, 0.6]


def test_an_opening_is_called_glass_once_over_a_quarter_of_it_is():
    score, opening = MaskScore(), np.arange(200) < 100
    for first in (0, 70, 80, 100):
        score.add_opening((np.arange(200) >= first) * np.uint8(255), opening)
    score.add_opening(np.full(200, 255, np.uint8), np.arange(200) < 1)
    assert (score.summary()["openings"], score.summary()["openings_called_glass"]) == (4, 0.5)


@pytest.mark.parametrize("form", ["0/1", "0/255", "palette", "red"])
def test_masks_in_any_form_give_the_same_labels(tmp_path, form):
    glass = np.eye(8, dtype=np.uint8)
    forms = {"0/255": glass * 255, "red": np.dstack([glass * 255, glass * 0, glass * 0])}
    mask = Image.fromarray(forms.get(form, glass))
    if form == "palette":
        mask.putpalette([0, 0, 0, 128, 0, 0])
    images.write(tmp_path / "images" / "1.jpg", np.zeros((8, 8, 3), np.uint8))
    (tmp_path / "masks").mkdir()
    mask.save(tmp_path / "masks" / "1_mask.png")
    (example,) = datasets.labelled(tmp_path)
    np.testing.assert_array_equal(example.labels((8, 8)), glass * 255)


def test_our_priors_keep_their_grades_and_any_other_is_a_mask(tmp_path):
    prior = np.uint8([[0, 1, 72, 255]])
    Sample(np.zeros((1, 4, 3), np.uint8), prior * 0, prior=prior).save(tmp_path, "a")
    (example,) = datasets.labelled(tmp_path)
    np.testing.assert_array_equal(example.prior(), prior)
    (tmp_path / "cameras" / "a.json").unlink()
    assert example.prior().tolist() == [[0, 255, 255, 255]]
