"""The benchmark's chart, which needs Matplotlib."""

from PIL import Image

from benchmarks import chart
from benchmarks.results import Result, cpu_summary


def test_each_score_gets_a_panel_with_or_without_a_goal(tmp_path):
    scores = cpu_summary([Result("a", library, "f32", "NCHW", seconds=1) for library in ("aclpy", "peer")])
    assert {score.mean_target is None for score in scores} == {True, False}
    chart.draw(scores, "A device", tmp_path / "chart.png")
    with Image.open(tmp_path / "chart.png") as picture:
        assert picture.width > 400 * len(scores)
