"""Past each limit comes a refusal that names it, within a cap on memory."""

import gzip
import re
import resource
import sys
from pathlib import Path

import numpy as np
import pytest

import markovkit as mk
from specimens import TRANSITIONS, blocks, levels, noise

ROOT = Path(__file__).parents[2]
LIMITS = {
    name: 2 ** int(power) if power else int(number.replace("'", ""))
    for name, power, number in re.findall(
        r"constexpr std::size_t (\w+) = (?:two_to\((\d+)\)|([\d']+));",
        (ROOT / "src/core/limits.hpp").read_text(),
    )
}
X = blocks()

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")


def listed(path, key):
    return 1024 * int(re.search(rf"{key}:\s*(\d+)", Path(path).read_text())[1])


@pytest.fixture(autouse=True)
def _capped_memory_in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MARKOVKIT_THREADS", "1")
    before = resource.getrlimit(resource.RLIMIT_AS)
    cap = listed("/proc/self/status", "VmSize") + 2**30
    resource.setrlimit(resource.RLIMIT_AS, (cap, before[1]))
    yield
    resource.setrlimit(resource.RLIMIT_AS, before)


def ring(states):
    return mk.Edges((k, (k + step) % states, 0.5) for k in range(states) for step in (0, 1))


def ring_hmm(states, start=None):
    start = start or np.full(states, 1 / states)
    return mk.HMM(start, ring(states), mk.Poisson(np.arange(1.0, states + 1)))


def absorbing(states):
    """As many passing states, each of which falls into its own trap."""
    moves = ((k, states + k % states, 1) for k in range(2 * states))
    return mk.MarkovChain(mk.Edges(moves))


def custom(parameters=1, columns=1):
    class Wide(mk.CustomEmission):
        domains = {"values": "real"}  # noqa: RUF012

        def log_densities(self, rows):
            return np.zeros((len(rows), 1))

    return mk.HMM([1], [[1]], Wide(columns=columns, values=np.zeros((1, parameters))))


def tie_across_rows(states):
    stays = [f"transitions[{k}, {k}]" for k in range(states)]
    return ring_hmm(states).with_constraints(tied=[stays]).fit([1, 2], max_iterations=1)


def fix_one_covariance(columns):
    model = mk.HMM([1], [[1]], mk.Gaussian(np.zeros((1, columns)), covariances=[np.eye(columns)]))
    return model.fit(noise(200, columns), fixed=["covariances[0, 0, 1]"], max_iterations=1)


def fix_one_weight(size):
    unit = np.eye(size)
    model = mk.LinearDynamicalSystem(unit / 2, unit, unit + 0.1, unit, np.zeros(size), unit)
    return model.fit(noise(200, size), fixed=["transition[0, 0]"], method="em", max_iterations=1)


def rare_symbols(states, count):
    emission = mk.Categorical(np.full((states, count), 1 / count))
    model = mk.HMM(np.full(states, 1 / states), np.eye(states), emission)
    return model.standard_errors(np.arange(count))


def written(name, content):
    Path(name).write_bytes(content)
    return name


def packed(start, megabytes, unit=b" "):
    member = gzip.compress(unit * (2**20 // len(unit)))
    return written("packed.gz", gzip.compress(start) + member * megabytes)


# Each takes the first size past its limit.
DIRECT = {
    "restarts": [
        lambda n: mk.fit_hmm(X, 2, restarts=n),
        lambda n: mk.fit_mixture(X, 2, restarts=n),
        lambda n: mk.fit_arima(X, restarts=n),
        lambda n: mk.fit_lds(X, 1, restarts=n),
        lambda n: mk.fit_switching(X, 2, 1, restarts=n),
    ],
    "sizes_to_select": [lambda n: mk.select_hmm(noise(n), range(1, n + 1))],
    "input_columns": [lambda n: mk.fit_hmm(noise(600), 2, covariates=noise(600, n))],
    "harmonics": [lambda n: mk.seasonal_terms([1, 2], 10**6, n)],
    "sample_length": [
        levels().sample,
        mk.MarkovChain(TRANSITIONS).sample,
        mk.ARIMA(ar=[0.5]).sample,
        mk.LinearDynamicalSystem(1, 1, 1, 1, 0, 1).sample,
        mk.SwitchingAutoregression(TRANSITIONS, means=[0, 1], variances=[1, 1]).sample,
    ],
    "correlation_lags": [lambda n: mk.acf(noise(2 * n), n)],
    "replicates": [lambda n: levels().bootstrap(X, n)],
    "free_parameters": [lambda n: rare_symbols(1, n + 1)],
    "tied_rows": [tie_across_rows],
    "dense_states": [
        lambda n: mk.fit_hmm(noise(n), n),
        lambda n: mk.select_hmm(noise(n), [1, n]),
        lambda n: mk.MarkovChain(ring(n)).mean_first_passage(),
        lambda n: ring_hmm(n, "stationary").gradient([1, 2]),
    ],
    "components": [lambda n: mk.fit_mixture(noise(n), n)],
    "custom_columns": [lambda n: custom(columns=n)],
    "custom_parameters": [custom],
    "best_paths": [lambda n: levels().best_paths(X, n)],
    "online_block": [lambda n: mk.OnlineEM(levels(), block=n)],
    "arima_order": [lambda n: mk.fit_arima(X, (n, 0, 0)), lambda n: mk.ARIMA(ma=np.zeros(n))],
    "seasonal_order": [lambda n: mk.fit_arima(X, (0, 0, 0), seasonal=(0, 0, n, 2))],
    "differences": [lambda n: mk.ARIMA(differences=n)],
    "seasonal_differences": [lambda n: mk.ARIMA(seasonal_differences=n, period=2)],
    "seasonal_lag": [lambda n: mk.fit_arima(X, period=n)],
    "arima_regressors": [lambda n: mk.ARIMA(coefficients=np.zeros(n))],
    "switching_terms": [lambda n: mk.fit_switching(noise(2000), 1, n)],
    "linear_dimensions": [lambda n: mk.fit_lds(X, n)],
    "mel_filters": [lambda n: mk.SpeechFeatures(filters=n)],
    "pen_points": [lambda n: mk.PenFeatures(points=n)],
    "report_steps": [lambda n: levels().report(X, steps=n)],
    "trellis_steps": [lambda n: levels().report(X, trellis_steps=n)],
    "json_depth": [lambda n: mk.from_json('{"a": ' + "[" * n)],
}

# Products and the like, each with what the limit is divided by in its message.
DERIVED = {
    "forecast_numbers": (lambda: mk.ARIMA().forecast(X, 4, paths=2**27), 4),
    "backtest_forecasts": (lambda: levels().backtest(noise(20_000), start=1, steps=20_000), 1),
    "parameter_steps": (lambda: rare_symbols(20, 2000), 1),
    "joined_parameters": (lambda: fix_one_covariance(95), 1),
    "emission_numbers": (lambda: mk.fit_hmm(noise(500, 400), 500), 1),
    "logit_sums": (lambda: mk.fit_hmm(noise(900), 300, covariates=noise(900, 2)), 1),
    "path_numbers": (lambda: levels().sample_paths(X, 2**30), len(X)),
    "lag_numbers": (lambda: mk.FixedLagSmoother(levels(), 2**30), 4),
    "analysis_numbers": (lambda: absorbing(17_000).absorption(), 1),
    "bridged_moves": (lambda: mk.fit_chain([*"abc" * 9, None, "a"], 11, gaps="bridge"), 1),
    "regime_paths": (lambda: mk.fit_switching(X, 2, 12), 1),
    "driven_regime_paths": (lambda: mk.fit_switching(X, 2, 9, covariates=noise(len(X))), 1),
    "regime_sums": (lambda: mk.fit_switching(noise(9000), 70, 500, form="intercept"), 1),
    "coupled_weights": (lambda: fix_one_weight(64), 1),
    "line_bytes": (lambda: mk.read_bed(packed(b"chr1", 65)), 1),
    "decompressed_bytes": (lambda: mk.load(packed(b"{", 10_000)), 1),
}
# These have tests of their own below, but for loop_words, which takes too long to reach.
OTHERS = {"replicate_estimates", "analysed_moves", "loop_words", "expansion"}


def test_every_limit_is_tried_and_documented():
    assert {*DIRECT, *DERIVED, *OTHERS} == set(LIMITS)
    page = (ROOT / "docs/limits.md").read_text()
    for name, most in LIMITS.items():
        forms = [f"{most:,}", f"2^{most.bit_length() - 1}"][: 1 + (most.bit_count() == 1)]
        assert any(re.search(rf"[ |]{re.escape(form)}[ ,]", page) for form in forms), name


@pytest.mark.parametrize("name", DIRECT)
def test_one_more_than_a_limit_is_refused(name):
    most = LIMITS[name]
    for call in DIRECT[name]:
        with pytest.raises(mk.InputError, match=rf"is {most + 1}, and the limit is {most}\b"):
            call(most + 1)


@pytest.mark.parametrize("name", DERIVED)
def test_sizes_that_together_pass_a_limit_are_refused(name):
    call, divisor = DERIVED[name]
    with pytest.raises(mk.InputError, match=rf"the limit is {LIMITS[name] // divisor}\b"):
        call()


def test_a_bootstrap_of_a_large_model_has_fewer_replicates():
    with pytest.raises(mk.InputError, match="replicates is 1000000, and the limit is"):
        ring_hmm(100).bootstrap([1, 2], 10**6)


def test_a_smoothed_chain_of_many_symbols_is_not_analysed():
    chain = mk.fit_chain(np.arange(6000), pseudocount=1).model
    with pytest.raises(mk.InputError, match=f"the limit is {LIMITS['analysed_moves']}"):
        chain.stationary()


def test_a_small_file_cannot_declare_any_number_of_columns():
    text = (ROOT / "tests/saved/1/hmm-custom.json").read_text()
    with pytest.raises(mk.InputError, match="is 2147483648, and the limit is 65536"):
        mk.from_json(text.replace('"columns": 1', f'"columns": {2**31}'))


def test_a_long_title_is_refused_and_a_long_sequence_is_not():
    with pytest.raises(mk.InputError, match=r"packed\.gz:1: the line's length"):
        mk.read_fasta(packed(b">", 65, b"a"))
    assert len(mk.read_fasta(packed(b">chr1\n", 65, b"ACGT"))["chr1"]) == 65 * 2**20


def test_a_file_that_is_compressed_as_data_are_may_expand_further():
    lines = b"".join(b"#%4000d\n" % number for number in noise(260) * 10**18)
    padded = np.random.default_rng(0).bytes(4000).hex().encode()
    member = gzip.compress(lines + b"#" + padded + b"\n")
    assert len(member) * LIMITS["expansion"] > 2**20
    assert mk.read_bed(written("a.gz", member * 135 + gzip.compress(b"c\t1\t2\n")))[0].end == 2


def test_a_job_within_the_limits_and_beyond_the_memory_says_so():
    rows = np.zeros(listed("/proc/meminfo", "MemTotal") // 10**5, np.uint8)
    with pytest.raises(MemoryError, match=r"needs [\d.]+ GB more, and [\d.]+ GB is free"):
        ring_hmm(100_000).smooth(rows)


@pytest.mark.parametrize("size", [-1, 2**63, 2**64, np.nan, np.inf, 2.5])
def test_a_size_that_is_no_size_is_refused(size):
    for name in ("restarts", "sample_length", "replicates", "best_paths", "linear_dimensions"):
        for call in DIRECT[name]:
            with pytest.raises(mk.InputError):
                call(size)
