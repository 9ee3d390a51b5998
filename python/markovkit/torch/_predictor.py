"""A network with its emission: scoring rows, and drawing those that follow."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor

from markovkit import _core
from markovkit._errors import InputError
from markovkit._results import Floats
from markovkit.torch._emissions import Emission
from markovkit.torch._layers import Memory, Network
from markovkit.torch._options import Sizes, generator_for
from markovkit.torch._series import Indices, Pieces, Series, values_before

MOST_NUMBERS = 2**28
# How many futures are simulated at once, and averaged for the steps beyond the first.
_DRAWS = 256
# The numbers that the widest array of one batch may hold.
_BATCH_NUMBERS = 2**20


@dataclass(frozen=True)
class Standing:
    """Some sequences at the point where their next row is due."""

    outputs: Tensor
    before: Tensor
    memory: Memory

    def repeated(self, count: int) -> "Standing":
        """One sequence so many times."""
        outputs, before, *memory = (
            part.expand(count, *part.shape[1:])
            for part in (self.outputs, self.before, *self.memory)
        )
        return Standing(outputs, before, memory)


class Predictor:
    """It has no weights until it is given some. Only training changes them after that."""

    def __init__(self, architecture: str, sizes: Sizes, emission: Emission) -> None:
        self.architecture, self.sizes, self.emission = architecture, sizes, emission
        self.network = Network(
            architecture, sizes, emission.inputs, emission.outputs, emission.constants
        )
        self.parameter_count = sum(part.numel() for part in self.network.parameters())
        if self.parameter_count > MOST_NUMBERS:
            raise InputError(
                f"these sizes make {self.parameter_count} parameters, and the limit is "
                f"{MOST_NUMBERS}"
            )
        attention = sizes.get("heads", 0) * 2 * sizes["context"]
        row = max(4 * sizes["width"], attention, emission.outputs * emission.columns)
        self._batch_rows = max(1, _BATCH_NUMBERS // row)
        # Attention costs the square of the steps that are taken together.
        self._stride = min(self._batch_rows, 64 if attention else 4096)
        # How far back a row can bear on a prediction.
        self._reach = sizes["layers"] * sizes["context"] if attention else 2**50

    def with_weights(self, weights: dict[str, Tensor]) -> "Predictor":
        """The same with copies of these."""
        other = Predictor(self.architecture, self.sizes, self.emission)
        shapes = {name: tuple(part.shape) for name, part in other.network.state_dict().items()}
        for name in sorted({*shapes, *weights}):
            given = tuple(weights[name].shape) if name in weights else None
            if given != shapes.get(name):
                raise InputError(
                    f'the weights "{name}" have the shape {given}, but these sizes need '
                    f"{shapes.get(name)}"
                )
        copies = {
            name: part.detach().to(torch.float32, copy=True) for name, part in weights.items()
        }
        other.network.load_state_dict(copies, assign=True)
        return other

    def log_densities_of(self, hidden: Tensor, series: Series, rows: Tensor) -> Tensor:
        """Of the rows with these numbers, given what the network made of the rows before each."""
        return self.emission.log_densities(
            self.network.head(hidden),
            self.network.constants,
            series.rows[rows],
            series.before[rows],
        )

    def log_densities(self, series: Series, pieces: Pieces, start: int = 0) -> Floats:
        """Of each row from the step `start` of a piece on, given those before it. Others get 0."""
        pieces = pieces.take(np.argsort(pieces.begins))
        scored = Pieces(pieces.begins + start, pieces.ends).take(pieces.lengths > start)
        # Where old rows are forgotten altogether, parts of one sequence can run side by side.
        scored = scored.cut(16 * self._reach)
        owners = np.searchsorted(pieces.begins, scored.begins, "right") - 1
        runs = Pieces(np.maximum(pieces.begins[owners], scored.begins - self._reach), scored.ends)
        order, logs = np.argsort(-runs.lengths, kind="stable"), np.zeros(len(series.rows))
        while order.size:
            count = self._batch_rows // min(
                self._stride, runs.ends[order[0]] - runs.begins[order[0]]
            )
            some, order = order[:count], order[count:]
            for rows, hidden in self._run_together(series, runs.take(some), scored.begins[some]):
                logs[rows.numpy()] = self.log_densities_of(hidden, series, rows).numpy()
        return logs

    def _run_together(
        self, series: Series, runs: Pieces, firsts: Indices
    ) -> Iterator[tuple[Tensor, Tensor]]:
        """Yields rows from each run's first on, and what the network makes of those before them.

        The longest runs come first, so that those which end drop off the batch.
        """
        memory: Memory = []
        longest = int(runs.lengths[0])
        for step in range(0, longest, self._stride):
            active = int(np.count_nonzero(runs.lengths > step))
            rows, wanted = runs.take(slice(active)).grid(step, min(self._stride, longest - step))
            hidden, memory = self.network(series.inputs[rows], [part[:active] for part in memory])
            if (wanted := wanted & (rows >= torch.from_numpy(firsts[:active, None]))).any():
                yield rows[wanted], hidden[wanted]

    def at_beginning(self) -> Standing:
        """Before the first row of a sequence."""
        nothing = torch.full((1, self.emission.columns), torch.nan, dtype=torch.float64)
        return self.after_row(Standing(nothing, nothing, []), nothing)

    def after_rows(self, standing: Standing, rows: Floats) -> Standing:
        """One sequence, so many rows on."""
        known = np.concatenate([standing.before.numpy(), rows])
        before = torch.from_numpy(values_before(known, np.array([0, len(known)]))[1:])
        values, memory = torch.from_numpy(rows), standing.memory
        inputs = self.emission.encode(values[:-1], before[:-1])[None]
        for step in range(max(0, len(rows) - self._reach), len(rows) - 1, self._stride):
            _, memory = self.network(inputs[:, step : step + self._stride], memory)
        return self.after_row(Standing(standing.outputs, before[-1:], memory), values[-1:])

    def after_row(self, standing: Standing, rows: Tensor) -> Standing:
        """One step on, with a row for each sequence."""
        inputs = self.emission.encode(rows, standing.before)[:, None]
        hidden, memory = self.network(inputs, standing.memory)
        before = torch.where(rows.isnan(), standing.before, rows)
        return Standing(self.network.head(hidden[:, 0]), before, memory)

    def _simulate(
        self, standing: Standing, steps: int, generator: torch.Generator
    ) -> Iterator[tuple[Standing, Tensor]]:
        """Yields where the sequences stand at each step, and the rows drawn from there."""
        for step in range(steps):
            rows = self.emission.draw(
                standing.outputs, self.network.constants, standing.before, generator
            )
            yield standing, rows
            if step + 1 < steps:
                standing = self.after_row(standing, rows)

    def fill(self, futures: Floats, standing: Standing, generator: torch.Generator) -> None:
        """Draws futures of one sequence into an array of paths x steps x D."""
        for first in range(0, len(futures), _DRAWS):
            some = futures[first : first + _DRAWS]
            drawn = self._simulate(standing.repeated(len(some)), some.shape[1], generator)
            for step, (_, rows) in enumerate(drawn):
                some[:, step] = rows.numpy()

    def check_forecast(self, sequences: int, steps: int, paths: int) -> None:
        """Raises InputError if so much would not fit."""
        emission, draws = self.emission, _DRAWS if steps > 1 else 1
        row = emission.outputs * (1 if emission.symbols else draws * emission.columns)
        _core.check_forecast_size(steps, paths, sequences, row, emission.columns)

    def look_ahead(self, standing: Standing, steps: int) -> list[Any]:
        """The distribution of each of the next rows of one sequence, as `Emission.law` takes it."""
        futures = self._simulate(
            standing.repeated(_DRAWS if steps > 1 else 1), steps, generator_for(0)
        )
        constants = self.network.constants
        return [self.emission.pooled(now.outputs, constants, now.before) for now, _ in futures]
