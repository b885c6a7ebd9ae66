"""What stays fixed through an EM fit: which nodes have gaps, and the scale of every number."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from dbn.estimators.em.survey import Survey
from dbn.estimators.problem import Problem
from dbn.inference.parameters import EXACT_SPREAD
from dbn.inference.structure import GAUSSIAN, TABLE, Structure
from dbn.stats.arrays import Flags, Floats, Ints
from dbn.stats.moments import Moments
from dbn.stats.regression import Solutions, solve


@dataclass(frozen=True, eq=False)
class Setting:
    problem: Problem
    structure: Structure
    whole: Survey
    """Of all the rows."""
    incomplete: frozenset[str]

    @property
    def intercept(self) -> bool:
        return self.problem.settings.intercept

    @cached_property
    def latent(self) -> frozenset[str]:
        """The nodes with no value in any row, whether or not they are declared hidden."""
        return frozenset(self.structure.names[at] for at in np.flatnonzero(self.whole.present == 0))

    @cached_property
    def children(self) -> dict[str, list[str]]:
        children: dict[str, list[str]] = {name: [] for name in self.structure.names}
        for name, spec in self.problem.graph.nodes.items():
            for parent in spec.parents:
                children[parent].append(name)
        return children

    def _families_with(self, members: frozenset[str]) -> frozenset[str]:
        return members.union(*(self.children[name] for name in members))

    @cached_property
    def blind(self) -> frozenset[str]:
        """The nodes whose families have a latent node."""
        return self._families_with(self.latent)

    @cached_property
    def touched(self) -> frozenset[str]:
        """The nodes whose families have a gap in some row."""
        return self._families_with(self.incomplete)

    @cached_property
    def chained(self) -> frozenset[str]:
        """The noisy-OR nodes that EM fits, with the cause that fired as one more gap."""
        return self.touched.intersection(self.problem.names("noisy_or"))

    @cached_property
    def table_cells(self) -> Flags:
        nodes = self.structure.nodes
        cells = np.diff(nodes["cell"], append=self.structure.lengths["cell"])
        return np.repeat(nodes["kind"] == TABLE, cells)

    @property
    def centres(self) -> Floats:
        return self.whole.means

    @cached_property
    def scales(self) -> Floats:
        scales = np.maximum(self.whole.spreads, EXACT_SPREAD * np.abs(self.centres))
        return np.where(scales > 0, scales, 1.0)

    @cached_property
    def case_nodes(self) -> Ints:
        """The node of each regression."""
        nodes = self.structure.nodes
        return np.repeat(np.arange(len(nodes)), nodes["cases"] * (nodes["kind"] == GAUSSIAN))

    @cached_property
    def floors(self) -> Floats:
        """The least variance of each regression. One that ends there is exact or has collapsed."""
        floors, moments = (EXACT_SPREAD * self.scales[self.case_nodes]) ** 2, self.whole.moments
        if len(floors):  # Complete rows may show that real noise is smaller still.
            squares = self.complete_fit.squares
            noisy = squares > 0
            floors[noisy] = np.minimum(floors[noisy], squares[noisy] / moments.weights[noisy] / 100)
        return floors

    @cached_property
    def complete_fit(self) -> Solutions:
        return solve(self.whole.moments, self.intercept)

    @cached_property
    def prior_rows(self) -> Moments:
        """Part of an imaginary row of unrelated columns, for a regression short of complete rows.

        Such a regression can pass through all that it has, where the likelihood has no bound.
        """
        moments = self.whole.moments
        cases, blind = moments.families, [self.structure.number[name] for name in self.blind]
        short = (moments.weights <= cases.widths) & ~np.isin(self.case_nodes, blind)
        weights = short / np.sqrt(cases.widths)
        factors = np.zeros(len(moments.factors))
        factors[self.pivots] = self.scales[cases.columns] * np.repeat(weights**0.5, cases.widths)
        return Moments(cases, weights, self.centres[cases.columns], factors)

    @cached_property
    def pivots(self) -> Ints:
        """Where each member of each regression has its diagonal entry in `Moments.factors`."""
        cases = self.whole.moments.families
        starts, squares, widths = (
            np.repeat(each, cases.widths)
            for each in (cases.starts[:-1], cases.square_starts[:-1], cases.widths)
        )
        return squares + (np.arange(len(starts)) - starts) * (widths + 1)

    @cached_property
    def term_starts(self) -> Ints:
        """Where each regression begins in `Parameters.equations`."""
        cases = self.whole.moments.families
        return cases.starts[:-1] + np.arange(len(cases))

    @cached_property
    def term_ends(self) -> Ints:
        """The last term of each, which multiplies the node itself."""
        return self.term_starts + self.whole.moments.families.widths

    @cached_property
    def term_centres(self) -> Floats:
        """The centre of what each term of an equation multiplies."""
        return self._by_term(self.centres, constant=1.0)

    @cached_property
    def term_scales(self) -> Floats:
        return self._by_term(self.scales, constant=0.0)

    def _by_term(self, by_node: Floats, constant: float) -> Floats:
        cases = self.whole.moments.families
        return np.insert(by_node[cases.columns], cases.starts[:-1], constant)
