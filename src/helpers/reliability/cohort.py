"""A cohort: which subject was scanned in which session, and how to load each scan."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import product

import numpy as np

from helpers.networks.alignment import format_names
from helpers.reliability.scan_networks import ScanNetwork

Loader = Callable[[], list[np.ndarray]]
# A shorter segment of a run has unstable correlations, and a negligible weight in the mean.
MIN_SEGMENT_FRAMES = 8
MAX_STUDY_NODES = 5000
BASELINE_NAME = re.compile(r"(ses-)?(baseline|before|pre)", re.IGNORECASE)
# For each split-half session, the fractions of a run at which it starts and stops.
HALVES = {"half 1": (0.0, 0.5), "half 2": (0.5, 1.0)}


@dataclass(frozen=True)
class Scan:
    """The data of one subject in one session, loaded on demand.

    Attributes:
        load: Returns the runs: time series of shape (frames, nodes) if `is_series`, and otherwise
            matrices of shape (nodes, nodes) that can be averaged.
        fingerprint: A cache key that changes whenever the result of `load` would change.
    """

    subject: str
    session: str
    load: Loader = field(repr=False)
    fingerprint: str = field(repr=False)
    is_series: bool = True

    def compute_signed_network(self) -> np.ndarray:
        """Return the mean over runs, shape (nodes, nodes), with a zero diagonal.

        Time series give Fisher z, and their runs are weighted by frame count.
        """
        return self.load_network().signed

    def load_network(self) -> ScanNetwork:
        """Return the signed network, its correlations and its frame count."""
        try:
            return ScanNetwork(self.load(), is_series=self.is_series)
        except ValueError as error:
            raise ValueError(f"Subject {self.subject}, session {self.session}: {error}") from None

    def compute_network(self) -> np.ndarray:
        """Return the signed network with its negative weights set to 0, shape (nodes, nodes)."""
        return np.maximum(self.compute_signed_network(), 0)

    def crop_runs(self, start: float, stop: float) -> Scan:
        """Return the scan with each run cropped from the fraction `start` to `stop`."""
        load = partial(_load_cropped_runs, self.load, start, stop)
        return replace(self, load=load, fingerprint=f"{self.fingerprint} cut {start!r} {stop!r}")

    def trim_runs(self, length: int) -> Scan:
        """Return the scan with `length` frames over all its runs, or with `length` matrices."""
        load = partial(_load_trimmed_runs, self.load, length, self.is_series)
        return replace(self, load=load, fingerprint=f"{self.fingerprint} trimmed {length}")

    def truncate_runs(self, fraction: float) -> Scan:
        """Return the scan with the first `fraction` of the frames of its concatenated runs."""
        load = partial(_load_truncated_runs, self.load, fraction)
        return replace(self, load=load, fingerprint=f"{self.fingerprint} first {fraction!r}")


def _load_cropped_runs(load: Loader, start: float, stop: float) -> list[np.ndarray]:
    return [run[int(start * len(run)) : int(stop * len(run))] for run in load()]


def _load_trimmed_runs(load: Loader, length: int, is_series: bool) -> list[np.ndarray]:
    runs = load()
    if not is_series:
        return runs[:length]
    # Each run retains a share of `length` in proportion to its own frame count.
    boundaries = np.cumsum([0, *map(len, runs)])
    frame_counts = np.diff(boundaries * length // boundaries[-1])
    min_frame_count = min(MIN_SEGMENT_FRAMES, frame_counts.max())
    return [
        run[:frame_count]
        for run, frame_count in zip(runs, frame_counts, strict=True)
        if frame_count >= min_frame_count
    ]


def _load_truncated_runs(load: Loader, fraction: float) -> list[np.ndarray]:
    runs = load()
    remaining_frames = round(fraction * sum(map(len, runs)))
    truncated_runs = []
    for run in runs:
        if remaining_frames >= MIN_SEGMENT_FRAMES:
            truncated_runs.append(run[:remaining_frames])
        remaining_frames -= len(run)
    return truncated_runs


def validate_study_size(node_count: int) -> None:
    """Raise a ValueError if scans of `node_count` nodes are too large for a study."""
    if node_count > MAX_STUDY_NODES:
        raise ValueError(
            f"The scans have {node_count:,} nodes; the limit for a cohort is {MAX_STUDY_NODES:,}. "
            "Use a coarser atlas."
        )


def choose_common_length(lengths: Collection[int]) -> int:
    """Return the shortest of `lengths` that is at least two thirds of their median.

    A shorter scan has noisier correlations, which bias its metrics. If the same subjects have short
    scans in every session, as those who move do after censoring, that alone inflates an ICC.
    """
    median_length = np.median(list(lengths))
    return min(length for length in lengths if 3 * length >= 2 * median_length)


def sort_sessions(sessions: Iterable[str]) -> list[str]:
    """Return `sessions` in natural order, in which digits are compared as numbers.

    A name that marks a baseline comes first, although "post" precedes "pre" in the alphabet.

    >>> sort_sessions(["ses-10", "ses-2"]), sort_sessions(["3months", "post", "pre"])
    (['ses-2', 'ses-10'], ['pre', '3months', 'post'])
    """

    def build_sort_key(session: str) -> tuple[bool, list[str | int], str]:
        parts: list[str | int] = []
        for text, digits in re.findall(r"(\D*)(\d*)", session):
            parts += [text, int(digits or -1)]
        return not BASELINE_NAME.match(session), parts, session

    return sorted(sessions, key=build_sort_key)


@dataclass(frozen=True, repr=False)
class Cohort:
    """Scans of the same nodes, exactly one for each subject in each session.

    Attributes:
        name: The value of the column `atlas` in tables.
        nodes: The node names.
        scans: Sorted by subject and then by session, so that no result depends on the order in
            which they were listed.
        session_order: Every session once, the baseline first. The default is natural order.
    """

    name: str
    nodes: tuple[str, ...]
    scans: tuple[Scan, ...]
    session_order: Sequence[str] = ()

    def __post_init__(self) -> None:
        if not self.scans:
            raise ValueError("scans is empty; a cohort needs at least 1 scan.")
        object.__setattr__(self, "session_order", tuple(self.session_order))
        sessions = sorted({scan.session for scan in self.scans})
        if self.session_order and sorted(self.session_order) != sessions:
            raise ValueError(
                f"session_order is {self.session_order}, but must list each session of the scans "
                f"once: {format_names(sessions, len(sessions))}."
            )
        scan_counts = Counter((scan.subject, scan.session) for scan in self.scans)
        keys = list(product(self.subjects, self.sessions))
        for subject, session in keys:
            if scan_counts[subject, session] != 1:
                raise ValueError(
                    "A cohort needs exactly one scan of each subject in each session, but subject "
                    f"{subject!r} has {scan_counts[subject, session]} in session {session!r}."
                )
        scan_by_key = {(scan.subject, scan.session): scan for scan in self.scans}
        object.__setattr__(self, "scans", tuple(scan_by_key[key] for key in keys))

    def __repr__(self) -> str:
        return (
            f"<Cohort {self.name!r}: {len(self.subjects):,} subjects, {len(self.nodes):,} nodes, "
            f"sessions {format_names(self.sessions)}>"
        )

    @property
    def subjects(self) -> list[str]:
        """The subjects, sorted."""
        return sorted({scan.subject for scan in self.scans})

    @property
    def sessions(self) -> list[str]:
        """The sessions, the baseline first."""
        return list(self.session_order) or sort_sessions({scan.session for scan in self.scans})

    def get_session_scans(self, session_index: int) -> tuple[Scan, ...]:
        """Return each subject's scan in the session at `session_index`."""
        return self.scans[session_index :: len(self.sessions)]

    def split_halves(self) -> Cohort:
        """Return a cohort whose two sessions are the halves of each subject's first session."""
        scans = tuple(
            replace(scan.crop_runs(start, stop), session=session)
            for scan in self.get_session_scans(0)
            for session, (start, stop) in HALVES.items()
        )
        return Cohort(self.name, self.nodes, scans)

    def truncate_sessions(self, fraction: float) -> Cohort:
        """Return the cohort as if the scanner had stopped after `fraction` of every session."""
        if fraction == 1:
            return self
        return replace(self, scans=tuple(scan.truncate_runs(fraction) for scan in self.scans))

    def precompute_networks(self) -> Cohort:
        """Return the cohort with its networks in memory, for many studies of the same scans."""
        scans = tuple(
            replace(scan, load=partial(list, [scan.compute_signed_network()]), is_series=False)
            for scan in self.scans
        )
        return replace(self, scans=scans)

    def duplicate_first_session(self) -> Cohort:
        """Return a cohort with the first session as test and retest, which differ only in seed."""
        scans = tuple(
            replace(scan, session=session)
            for scan in self.get_session_scans(0)
            for session in ("seed 1", "seed 2")
        )
        return Cohort(self.name, self.nodes, scans)
