"""The options of a fit: the same names and defaults in Python, a job file and the command line."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from dbn.errors import InputError, suggestion
from dbn.estimators.gaussian.methods import METHODS
from dbn.estimators.priors import parse_prior
from dbn.estimators.problem import Settings

Several = Annotated[tuple[str, ...], BeforeValidator(lambda v: (v,) if isinstance(v, str) else v)]


class FitOptions(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    method: str = "ls"
    batch_size: Annotated[int, Field(ge=1)] | None = None
    overlap: bool = False
    variance: Literal["empirical", "mad"] | None = None
    no_intercept: bool = False
    prior: str = "jeffreys"
    discrete: Several = ()
    continuous: Several = ()
    missing: Literal["em", "skip"] | None = None
    weights: str | None = None
    filter: Several = ()
    incremental: bool = False
    keep_runs: Annotated[int, Field(ge=1)] | None = None
    seed: Annotated[int, Field(ge=0, lt=2**63)] = 0
    scheduler: Any = None

    @classmethod
    def parse(cls, given: Mapping[str, Any]) -> "FitOptions":
        """None stands for the default, and `intercept=False` for `no_intercept=True`."""
        values = {name: value for name, value in given.items() if value is not None}
        if isinstance(values.get("intercept"), bool):
            values["no_intercept"] = not values.pop("intercept")
        try:
            options = cls(**values)
        except ValidationError as error:
            fault = error.errors()[0]
            name = str(fault["loc"][0])
            if fault["type"] == "extra_forbidden":
                known = ["data", "graph", "out", *cls.model_fields]
                hint = suggestion(name, known) or f" The options are {', '.join(known)}."
                raise InputError(f"Unknown option {name!r}.{hint}") from None
            raise InputError(f"Option {name!r} is {fault['input']!r}. {fault['msg']}.") from None
        if options.method not in METHODS:
            raise InputError(
                f"Unknown method {options.method!r}. Use one of {', '.join(METHODS)}."
                + suggestion(options.method, METHODS)
            )
        parse_prior(options.prior)
        return options

    @property
    def settings(self) -> Settings:
        can_em = "em" in METHODS[self.method].abilities
        return Settings(
            method=self.method,
            batch_size=self.batch_size,
            overlap=self.overlap,
            variance=self.variance,
            intercept=not self.no_intercept,
            prior=self.prior,
            missing=self.missing or ("em" if can_em else "skip"),
            seed=self.seed,
        )
