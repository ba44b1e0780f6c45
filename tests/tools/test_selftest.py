import pytest

import tileshade as ts
from tileshade.tools.cli import main
from tileshade.tools.selftest import pipeline, report


def test_this_device_passes(tmp_path):
    assert main(["selftest", "-o", str(tmp_path / "report.html")]) == 0
    assert (tmp_path / "report.html").read_text().count("<img") == 3 * len(pipeline.CHECKS)


@pytest.mark.any_device
def test_a_wrong_picture_and_an_error_are_reported_and_the_rest_still_run(tmp_path, monkeypatch):
    def broken(device):
        raise ts.Error("<b>lost")

    draw = pipeline._draw
    monkeypatch.setattr(pipeline, "_draw", lambda *args, **options: draw(*args, **options)[:, ::-1])
    monkeypatch.setattr(report, "CHECKS", [broken, pipeline.depth_order, pipeline.derivatives])
    assert main(["selftest", "-o", str(tmp_path / "report.html")]) == 1
    page = (tmp_path / "report.html").read_text()
    assert "&lt;b&gt;lost" in page and "values are wrong" in page and "2 failed, 1 passed" in page
