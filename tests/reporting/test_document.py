import matplotlib.pyplot as plt

from helpers.compute.processes import create_local_mapper
from helpers.plots.style import apply_style, create_panels
from helpers.reporting.document import Picture, render_pictures


def render_example(worker_count):
    figure, ax = create_panels(height=1.5)
    ax.plot([1, 3, 2])
    ax.xaxis.set_major_formatter(lambda value, _: f"{value:g} s")
    picture = Picture(figure, "example", caption="", alt="")
    assert not plt.fignum_exists(figure.number)
    render_pictures([picture], create_local_mapper(worker_count))
    return picture.png, picture.pdf


def test_another_process_renders_the_same_files_in_the_same_style():
    with plt.rc_context():
        apply_style()
        png, pdf = render_example(worker_count=2)
        assert (png, pdf) == render_example(worker_count=1)
    assert b"/CIDFontType2" in pdf  # matplotlib's default is a Type 3 font
