"""Maximum likelihood with hidden nodes and missing values, by expectation and maximisation."""

from dbn.estimators.em.fit import fit_by_em

__all__ = ["fit_by_em"]
