import pytest

from helpers.api import reports


@pytest.fixture
def figures(monkeypatch):
    """The matplotlib figures of the reports in a test, by name. They are not rendered."""
    captured = {}

    def capture_figures(pictures, _mapper):
        for picture in pictures:
            captured[picture.name] = picture.figure
            picture.png = picture.pdf = b""

    monkeypatch.setattr(reports, "render_pictures", capture_figures)
    return captured
