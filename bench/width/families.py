"""Emission families, covariates, the judging of models, mixtures and Markov chains."""

from . import families_chains, families_emissions, families_judging

ROWS = [*families_emissions.ROWS, *families_judging.ROWS, *families_chains.ROWS]
