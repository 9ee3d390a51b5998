"""Speech, on words of three gliding tones."""

import wave
from functools import cache
from pathlib import Path

import numpy as np

import markovkit as mk

from ..row import Floor, Job, Peer, Row

RATE, WORDS = 11_025, 5


def _word(number: int) -> np.ndarray:
    rng = np.random.default_rng(number)
    t = np.linspace(0, 1, rng.integers(RATE // 3, RATE // 2))
    ends = np.random.default_rng(number % WORDS).uniform(200, 4000, (2, 3, 1))
    phases = np.cumsum(ends[0] + t * (ends[1] - ends[0]), axis=1) * 2 * np.pi / RATE
    return np.asarray(rng.normal(np.sin(phases).sum(0) * np.sin(np.pi * t) / 5, 0.002))


def _write(path: Path, samples: np.ndarray) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with wave.open(str(path), "wb") as file:
        file.setparams((1, 2, RATE, 0, "NONE", ""))
        file.writeframes((samples * 32767).astype("<i2").tobytes())


@cache
def _recording(words: int, folder: Path) -> tuple[mk.Audio, Path]:
    path = folder / f"speech-{words}.wav"
    _write(path, np.concatenate([np.pad(_word(k), (0, k % 3 * 1500)) for k in range(words)]))
    return mk.read_audio(path), path


@cache
def _examples(words: int, folder: Path) -> Path:
    for k in range(words):
        _write(folder / f"words-{words}" / f"w{k % WORDS}" / f"{k}.wav", _word(k))
    return folder / f"words-{words}"


@cache
def _model(folder: Path) -> tuple[mk.Classifier, Path]:
    model = mk.fit_classifier(_examples(35, folder)).model
    model.save(path := folder / "speech.json")
    return model, path


def _cepstra(samples: np.ndarray) -> object:
    """The products of MFCCs, without their slopes or the search for pauses."""
    frames = np.lib.stride_tricks.sliding_window_view(samples, 276)[::110] * np.hamming(276)
    powers = np.abs(np.fft.rfft(frames, 512)) ** 2
    return np.log(powers @ np.ones((257, 24)) + 1e-5) @ np.ones((24, 13))


def _read(words: int, folder: Path) -> Job:
    path = _recording(words, folder)[1]
    return Job(
        python=lambda: mk.read_audio(path),
        cpp=["audio-read", path],
        beside=Floor("samples to floats", lambda: np.fromfile(path, "<i2") / np.float32(32768)),
    )


def _resample(words: int, folder: Path) -> Job:
    from scipy.signal import resample_poly

    audio, path = _recording(words, folder)
    return Job(
        python=lambda: audio.resample(8000),
        cpp=["audio-resample", path],
        beside=Peer("SciPy", lambda: resample_poly(audio.samples, 8000, RATE)),
    )


def _features(words: int, folder: Path) -> Job:
    audio, path = _recording(words, folder)
    return Job(
        python=lambda: mk.SpeechFeatures()(audio),
        cpp=["speech-features", path],
        beside=Peer("NumPy", lambda: _cepstra(audio.samples)),
    )


def _fit(words: int, folder: Path) -> Job:
    path, audio = _examples(words, folder), _recording(words, folder)[0]
    return Job(
        python=lambda: mk.fit_classifier(path),
        cpp=["speech-fit", path],
        program=["fit", "classifier", path],
        beside=Floor("NumPy's features", lambda: _cepstra(audio.samples)),
    )


def _classify(words: int, folder: Path) -> Job:
    (model, saved), path = _model(folder), _examples(words, folder)
    audio = _recording(words, folder)[0]
    return Job(
        python=lambda: model.classify(path),
        cpp=["speech-classify", saved, path],
        program=["classify", saved, path],
        beside=Floor("NumPy's features", lambda: _cepstra(audio.samples)),
    )


def _recognize(words: int, folder: Path) -> Job:
    (model, saved), (audio, path) = _model(folder), _recording(words, folder)
    return Job(
        python=lambda: model.recognize(audio),
        cpp=["speech-recognize", saved, path],
        program=["recognize", saved, path],
        beside=Floor("NumPy's features", lambda: _cepstra(audio.samples)),
    )


# A size is the number of words.
ROWS = [
    Row("audio read", 1, 35, _read),
    Row("audio resample", 1, 35, _resample),
    Row("speech features", 1, 35, _features),
    Row("speech fit", 0, 35, _fit),
    Row("speech classify", 1, 35, _classify),
    Row("speech recognize", 1, 35, _recognize),
]
