"""The models and data of the rows in series.py."""

import json
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import markovkit as mk


@dataclass(frozen=True)
class Shape:
    """Data drawn from one of `MODELS`, with a share missing, and perhaps in short sequences."""

    model: str
    gaps: float = 0
    short: bool = False

    def __str__(self) -> str:
        return self.model + ", gaps" * (self.gaps > 0) + ", short sequences" * self.short


@dataclass(frozen=True)
class Case:
    """`inputs` are the keywords that go with `rows`, and `names` those that go with the file."""

    model: Any
    rows: np.ndarray
    inputs: dict[str, Any]
    names: dict[str, object]
    model_file: Path
    data_file: Path

    @property
    def pieces(self) -> list[np.ndarray]:
        """Each sequence."""
        return np.split(self.rows, np.cumsum(self.inputs.get("lengths", []), dtype=int)[:-1])


def _system(states: int, columns: int, *, correlated: bool) -> mk.LinearDynamicalSystem:
    random = np.random.default_rng(states)
    transition = random.normal(size=(states, states))
    moves, noise = (random.normal(size=(size, size)) for size in (states, columns))
    return mk.LinearDynamicalSystem(
        0.9 * transition / abs(np.linalg.eigvals(transition)).max(),
        random.normal(size=(columns, states)),
        moves @ moves.T / states + np.eye(states) / 3,
        np.eye(columns) + correlated * noise @ noise.T / columns,
        diagonal=[] if correlated else ["observation_covariance"],
    )


MODELS: dict[str, Any] = {
    "ARMA(3,1)": mk.ARIMA([0.6, -0.3, 0.2], [0.45], mean=7),
    "ARIMA(1,1,1)(0,1,1)[7]": mk.ARIMA(
        [0.4], [0.3], differences=1, seasonal_ma=[-0.55], seasonal_differences=1, period=7
    ),
    "AR(2), 11 regressors": mk.ARIMA([0.5, 0.25], coefficients=np.linspace(-1, 2, 11)),
    "LDS 5x3": _system(5, 3, correlated=True),
    "LDS 11x2": _system(11, 2, correlated=True),
    "LDS 27x5": _system(27, 5, correlated=False),
    "LDS 2x5": _system(2, 5, correlated=False),
    "LDS 3x37": _system(3, 37, correlated=False),
    "LDS 3x19 correlated": _system(3, 19, correlated=True),
    "local trend": mk.LinearDynamicalSystem([[1, 1], [0, 1]], [1, 0], [0.5, 0.01], 2),
    "switching mean": mk.SwitchingAutoregression(
        [[0.93, 0.07], [0.15, 0.85]], means=[-1, 1.5], ar=[0.3, -0.2, 0.1], variances=0.7
    ),
    "switching intercept": mk.SwitchingAutoregression(
        0.88 * np.eye(3) + 0.04,
        intercepts=[-2, 0, 2.5],
        ar=[[0.2, 0.1], [0.6, -0.2], [-0.3, 0.1]],
        variances=[1, 0.4, 2],
    ),
}


@cache
def case(shape: Shape, rows: int, folder: Path) -> Case:
    """Draws the data, and saves them and the model for the routes that read files."""
    random = np.random.default_rng(rows)
    model = MODELS[shape.model]
    inputs: dict[str, Any] = {}
    table: dict[str, np.ndarray] = {}
    if isinstance(model, mk.ARIMA) and len(model.coefficients):
        inputs["regressors"] = random.normal(size=(rows, len(model.coefficients)))
        table = {f"x{k}": column for k, column in enumerate(inputs["regressors"].T)}
    names: dict[str, object] = {"regressors": list(table)} if table else {}
    values = np.array(model.sample(rows, seed=1, **inputs).observations)
    values[random.random(values.shape) < shape.gaps] = np.nan
    columns = {f"y{k}": column for k, column in enumerate(values.reshape(rows, -1).T)}
    if shape.short:
        ends = np.cumsum(random.integers(15, 40, rows // 15))
        inputs["lengths"] = np.diff([0, *ends[ends < rows - 15], rows])
        names["by"] = "id"
        table["id"] = np.repeat(np.arange(len(inputs["lengths"])), inputs["lengths"])
    files = [folder / f"series {shape} {rows}.{kind}" for kind in ("json", "csv")]
    names["columns"] = list(columns)
    model.save(files[0])
    files[0].write_text(json.dumps(json.loads(files[0].read_text()) | names))
    pd.DataFrame(table | columns).round(5).to_csv(files[1], index=False, na_rep="NA")
    return Case(model, values, inputs, names, *files)
