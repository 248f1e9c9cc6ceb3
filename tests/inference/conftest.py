import numpy as np
import pandas as pd
import pytest

from helpers import Design, SimulatedCortex
from helpers.compute.processes import create_local_mapper
from helpers.inference.contrasts import tabulate_contrasts
from helpers.inference.design import build_design_matrix, check_model
from helpers.inference.model import Model
from helpers.inference.variables import code_variables
from helpers.reliability.pooling import run_pooled_study


@pytest.fixture(scope="session")
def create_table():
    def create_table(columns, subjects=None, sessions=("1",)):
        """Return a participant table whose lists have the dtype of a file's cells."""
        table = pd.DataFrame(
            {
                name: pd.Series(cells, dtype=object) if isinstance(cells, list) else cells
                for name, cells in columns.items()
            }
        )
        if subjects is None:
            subjects = [f"{index:02}" for index in range(len(table) // len(sessions))]
        index = pd.MultiIndex.from_product([subjects, sessions], names=["subject", "session"])
        return table.set_axis(index)

    return create_table


@pytest.fixture(scope="session")
def create_model(create_table):
    def create_model(columns, subjects=None, sessions=("1",), **options):
        """Return the model that compares the first of `columns` and adjusts for the others."""
        variables = code_variables(create_table(columns, subjects, sessions), columns, **options)
        compare, *covariates = columns
        return Model(variables, compare, covariates)

    return create_model


@pytest.fixture(scope="session")
def pooled_studies():
    """Two studies of one cohort of 30 subjects in two sessions, at different densities."""
    cohort = SimulatedCortex((28,), 30, runs=1, frames=60, signal=1).cohort(0)
    designs = [Design(["spectral"], ["ave"], density, runs=2) for density in (0.3, 0.15)]
    return [run_pooled_study(cohort, design, mapper=create_local_mapper(1)) for design in designs]


@pytest.fixture(scope="session")
def studies(pooled_studies):
    return [study for study, _ in pooled_studies]


@pytest.fixture(scope="session")
def observations(pooled_studies):
    return [observations for _, observations in pooled_studies]


@pytest.fixture
def simulate_scans(rng):
    def simulate_scans(group_sizes, sessions=("pre", "post")):
        """Return a row per scan, whose outcome `y` has an ICC of 0.5 and varies most in group b."""
        groups = np.repeat(list("abcd")[: len(group_sizes)], group_sizes)
        subjects = pd.DataFrame(
            {
                "subject": [f"{index:03}" for index in range(len(groups))],
                "group": groups,
                "age": rng.normal(40, 10, len(groups)),
                "trait": rng.normal(size=len(groups)),
            }
        )
        scans = subjects.merge(pd.Series(sessions, name="session"), how="cross")
        scales = np.where(scans["group"] == "b", 2, 1)
        return scans.assign(y=scales * (scans["trait"] + rng.normal(size=len(scans))))

    return simulate_scans


@pytest.fixture(scope="session")
def fit_scans():
    def fit_scans(scans, compare, covariates=(), **options):
        """Return the contrasts of the column `y`, indexed by term."""
        table = scans.set_index(["subject", "session"])
        names = {compare, *covariates, options.get("interaction")} - {None, "session"}
        variables = code_variables(table, names, cluster_by=options.get("cluster_by", ""))
        model = Model(variables, compare, covariates, **options)
        sessions = scans["session"].unique()
        check_model(model, table.index, sessions)
        design = build_design_matrix(model, table.index, sessions)
        outcomes = design.average_scans(table[["y"]].to_numpy())
        return tabulate_contrasts(design, outcomes).set_index("term")

    return fit_scans
