import numpy as np
import pytest
from PIL import Image

import imsdash
from imsdash.analysis import alignment
from imsdash.analysis.shapes import moved
from imsdash.synthetic.stain import demo_stain


@pytest.mark.parametrize("turn", [None, Image.Transpose.ROTATE_90, Image.Transpose.FLIP_LEFT_RIGHT])
def test_outline_alignment_finds_the_true_pose(demo, turn):
    image, truth = demo_stain(demo)
    width, height = image.size
    corners = np.array([[0.25, 0.25], [0.75, 0.3], [0.5, 0.75]]) * (width, height)
    x, y = corners.T
    turned = {None: corners, Image.Transpose.ROTATE_90: np.c_[y, width - x]}.get(
        turn, np.c_[width - x, y]
    )
    shown = image if turn is None else image.transpose(turn)
    found = alignment.automatic(
        np.asarray(shown), demo.section.grid, imsdash.segment(demo.section).labels
    )
    assert np.abs(moved(turned, found) - moved(corners, truth)).max() < 1.5


def test_landmarks_give_the_affine_map_and_its_error():
    matrix = np.array([[0.2, 0.05, 3], [-0.04, -0.3, 90], [0, 0, 1]])
    points = np.array([[0.0, 0], [100, 0], [0, 100], [100, 100]])
    pairs = np.c_[points, moved(points, matrix)]
    np.testing.assert_allclose(alignment.from_landmarks(pairs), matrix, atol=1e-12)
    pairs[3, 2] += 4
    assert alignment.landmark_error(pairs, alignment.from_landmarks(pairs)) == pytest.approx(1)
    with pytest.raises(imsdash.ImsdashError, match="one line"):
        alignment.from_landmarks(np.arange(12.0).reshape(3, 4))
