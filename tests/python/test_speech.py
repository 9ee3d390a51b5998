"""Audio files, cepstral features and the word loop."""

import os
import struct
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import fft, ndimage, signal

import markovkit as mk

pytestmark = pytest.mark.skipif(not mk.audio_available(), reason="built without libsndfile")

NOISE = np.random.default_rng(0).uniform(-0.5, 0.5, 4000)


SPHERE = b"""NIST_1A
   1024
channel_count -i 1
sample_count -i 40
sample_rate -i 8000
sample_n_bytes -i 2
sample_byte_format -s2 01
end_head
""".ljust(1024)


def wav(samples, rate=8000, bits=16, real=False, declared=None, before=b""):
    """The bytes of a WAV file; `samples` may have a column for each channel."""
    samples = np.asarray(samples, float).reshape(len(samples), -1 if len(samples) else 1)
    channels, width = samples.shape[1], bits // 8
    if real:
        data = samples.astype(f"<f{width}").tobytes()
    else:
        whole = np.round(samples * 2 ** (bits - 1)).astype("<i4")
        data = whole.view(np.uint8).reshape(-1, 4)[:, :width].tobytes()
    block = channels * width
    form = struct.pack("<IHHIIHH", 16, 3 if real else 1, channels, rate, rate * block, block, bits)
    body = b"WAVEfmt " + form + before + b"data" + struct.pack("<I", declared or len(data)) + data
    return b"RIFF" + struct.pack("<I", declared or len(body)) + body


@pytest.fixture
def put(tmp_path):
    def write(content, name="sound.wav"):
        (tmp_path / name).write_bytes(content)
        return tmp_path / name

    return write


@pytest.fixture(scope="module")
def digits(spoken_digits):
    """A classifier, and the test recordings with their labels."""
    files = sorted(spoken_digits.glob("test/*/*.wav"), key=lambda path: path.stem[2:])
    sounds = [mk.read_audio(path).samples for path in files]
    return mk.fit_classifier(spoken_digits / "train").model, sounds, [p.parent.name for p in files]


@pytest.mark.parametrize(("bits", "real"), [(16, 0), (24, 0), (32, 0), (32, 1), (64, 1)])
def test_every_encoding_gives_the_mean_of_the_channels(put, bits, real):
    audio = mk.read_audio(put(wav(np.c_[NOISE, NOISE[::-1]], 44100, bits, real)))
    assert audio.sample_rate == 44100
    np.testing.assert_allclose(audio.samples, (NOISE + NOISE[::-1]) / 2, atol=2.0 ** -min(bits, 23))


def test_a_file_cut_anywhere_is_refused_by_name(put):
    whole = wav(NOISE[:20], before=b"LIST\4\0\0\0INFO")
    for size in range(len(whole)):
        with pytest.raises(mk.InputError, match=r"sound\.wav: .*(empty|header|truncated|no samp)"):
            mk.read_audio(put(whole[:size]))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", r"empty \(0 bytes\)"),
        (wav([]), "no samples"),
        (wav(NOISE)[:4044], r"truncated at 0.250 s \(sample 2000\).*4000 of the 8000 bytes"),
        (wav(NOISE, before=b"JUNK\2\0\0\0.." * 400)[:-100], "truncated at"),
        (wav(NOISE, declared=2**30), "truncated at 0.500 s"),
        (wav([0, 0, np.nan], bits=32, real=True), "sample 2.*not a finite"),
        (SPHERE + bytes(60), "declares 40 samples"),
        (wav(NOISE, rate=2), "sample rate is 2"),
        (b"year,count\n" * 50, "header"),
    ],
    ids=range(9),
)
def test_a_bad_file_is_refused_with_its_name_and_the_place(put, content, message):
    with pytest.raises(mk.InputError, match=r"sound\.wav: .*" + message):
        mk.read_audio(put(content))


def mp3_frames(header, size, side, counted):
    """Twelve silent frames of one channel, perhaps after one that counts them."""
    count = header + bytes(side) + b"Info" + struct.pack(">II", 1, 12)
    return [count.ljust(size, b"\0")] * counted + [header.ljust(size, b"\0")] * 12


@pytest.mark.parametrize("counted", [False, True])
@pytest.mark.parametrize(
    ("header", "size", "side"),
    [(b"\xff\xfb\x90\xc0", 417, 17), (b"\xff\xf3\x4a\xc0", 145, 9), (b"\xff\xe3\x28\xc0", 144, 9)],
    ids=["44100", "16000", "8000"],
)
def test_an_mp3_file_that_was_cut_is_refused(put, header, size, side, counted):
    whole = b"ID3\3\0\0\0\0\1\2" + bytes(130) + b"".join(mp3_frames(header, size, side, counted))
    for tag in (b"", b"TAG" + bytes(125)):
        assert len(mk.read_audio(put(whole + tag, "sound.mp3")).samples) > 10 * 576
    for lost in [1, size - 2, 5 * size + 50] + [2 * size, 4 * size] * counted:
        with pytest.raises(mk.InputError, match=r"sound\.mp3: the file is truncated .*frame"):
            mk.read_audio(put(whole[:-lost], "sound.mp3"))


@pytest.mark.parametrize("declared", [0xFFFFFFFF, 0x7FFFF000])
def test_a_file_that_was_written_to_a_pipe_is_read_to_its_end(put, declared):
    assert len(mk.read_audio(put(wav(NOISE, declared=declared))).samples) == len(NOISE)


def crc(data, polynomial, bits):
    left = 0
    for byte in data:
        left ^= byte << bits - 8
        for _ in range(8):
            left = left << 1 ^ (polynomial if left >> bits - 1 else 0)
    return data + left.to_bytes(bits // 8, "big")


def flac(declared):
    """Three frames of 192 samples, each of which is a quarter."""
    form = 8000 << 44 | 15 << 36 | declared
    head = b"fLaC\x80\0\0\x22" + struct.pack(">HH6xQ16x", 192, 192, form)
    starts = (crc(b"\xff\xf8\x14\x08" + bytes([k]), 0x107, 8) for k in range(3))
    return head + b"".join(crc(start + b"\0\x20\0", 0x18005, 16) for start in starts)


@pytest.fixture
def pipe():
    out, into = os.pipe()

    def fill(content):
        with open(into, "wb") as file:
            file.write(content)
        return f"/dev/fd/{out}"

    yield fill
    os.close(out)


@pytest.mark.parametrize("declared", [0, 576])
def test_flac_is_read_from_a_file_or_a_pipe_with_or_without_its_length(put, pipe, declared):
    for path in (put(flac(declared), "sound.flac"), pipe(flac(declared))):
        np.testing.assert_array_equal(mk.read_audio(path).samples, np.full(576, 0.25))


@pytest.mark.parametrize("cut", [flac(768), SPHERE + bytes(60)], ids=["flac", "sphere"])
def test_a_pipe_that_was_cut_is_refused_in_any_format(pipe, cut):
    with pytest.raises(mk.InputError, match=r"truncated.*declares (768|40) samples"):
        mk.read_audio(pipe(cut))


def test_training_on_a_pipe_asks_for_the_rate(put, pipe):
    with pytest.raises(mk.InputError, match="only once, so give the sample_rate"):
        mk.fit_classifier([put(wav(NOISE)), Path(pipe(wav(NOISE)))], ["a", "b"])


def test_a_name_does_not_make_text_audio(put):
    with pytest.raises(mk.InputError, match=r"sound\.au: cannot read the audio header"):
        mk.read_audio(put(b"year,count\n" * 50, "sound.au"))


@pytest.mark.parametrize(
    ("given", "wanted"), [(44100, 8000), (8000, 16000), (11025, 8000), (22051, 8000), (8000, 8001)]
)
def test_conversion_keeps_a_tone_in_phase_and_removes_one_that_would_alias(given, wanted):
    def tone(hertz, rate):
        return np.sin(2 * np.pi * hertz * np.arange(3 * rate) / rate)

    sound = tone(3590, given) + (tone(4010, given) if given > wanted else 0)
    found = mk.Audio(sound, given).resample(wanted).samples
    np.testing.assert_allclose(found[500:-500], tone(3590, wanted)[500:-500], atol=1e-4)


@given(st.integers(1, 300), st.sampled_from([1000, 7999, 8000, 48_000]))
def test_a_recording_is_converted_as_if_silence_lay_around_it(size, rate):
    alone = mk.Audio(NOISE[:size], 12_000).resample(rate).samples
    padded = mk.Audio(np.pad(NOISE[:size], (12_000, 2000)), 12_000).resample(rate).samples
    assert len(alone) == max(int(size * rate / 12_000 + 0.5), 1)
    np.testing.assert_allclose(alone, padded[rate : rate + len(alone)], atol=1e-6)


@pytest.mark.parametrize("rate", [4000, 8000, 16000])
def test_features_match_their_definition(rate):
    x = (NOISE * np.linspace(1, 0, len(NOISE)) ** 3).astype(np.float32).astype(float)
    hop, size = rate // 100, rate // 40
    first = hop * np.arange(len(x) // hop) + hop // 2 - size // 2
    frames = x[np.clip(first[:, None] + np.arange(size), 0, len(x) - 1)]
    frames -= frames.mean(axis=1, keepdims=True)
    frames -= 0.97 * np.c_[frames[:, 0], frames[:, :-1]]
    powers = np.abs(np.fft.rfft(frames * np.hamming(size), rate * 32 // 1000)) ** 2
    mels = np.log1p(np.linspace(0, rate / 2, powers.shape[1]) / 700)
    edges = np.linspace(np.log1p(100 / 700), np.log1p(0.45 * rate / 700), 26)
    bands = powers @ np.array([np.interp(mels, edges[k : k + 3], [0, 1, 0]) for k in range(24)]).T
    level = ndimage.maximum_filter1d(bands.sum(axis=1), 61, mode="nearest")
    parts = [fft.dct(np.log(bands / level[:, None] + 1e-5), norm="ortho")[:, :13]]
    for _ in range(2):
        parts.append(signal.savgol_filter(parts[-1], 5, 1, deriv=1, axis=0, mode="nearest"))
    found = mk.SpeechFeatures(trim=False)(mk.Audio(x, rate))
    np.testing.assert_allclose(found, np.hstack(parts), atol=1e-9)


@given(st.integers(-40, 40), st.integers(1, 1000))
def test_features_are_finite_and_ignore_the_volume(octaves, length):
    features, x = mk.SpeechFeatures(), NOISE[: length + 1]
    found = features(mk.Audio(x * 2.0**octaves, 8000))
    assert np.isfinite(found).all()
    np.testing.assert_array_equal(found, features(mk.Audio(x, 8000)))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: mk.SpeechFeatures()(mk.Audio(np.ones(800), 8000, "hum")), "hum: .* silent"),
        (lambda: mk.Audio(np.ones((2, 800)), 8000), "a row per sample"),
        (lambda: mk.SpeechFeatures(step=0), "step is 0"),
        (lambda: mk.SpeechFeatures(coefficients=40), "the 24 filters"),
        (lambda: mk.read_audio("absent.wav"), "absent.wav: cannot read"),
    ],
)
def test_bad_sound_and_settings_are_refused(call, message):
    with pytest.raises(mk.InputError, match=message):
        call()


def test_recordings_of_mixed_rates_are_modelled_at_the_lowest(put):
    sounds = [mk.Audio(NOISE, 22050), str(put(wav(np.cumsum(NOISE) / 99, 11025)))]
    model = mk.fit_classifier(sounds, ["hiss", "rumble"]).model
    assert model.features == mk.SpeechFeatures(sample_rate=11025)
    assert model.predict(sounds).tolist() == ["hiss", "rumble"]
    with pytest.warns(mk.FitWarning, match="at 8000 samples a second"):
        model.predict(mk.Audio(NOISE, 8000))
    assert model.recognize(mk.Audio(np.zeros(4000), 11025)) == []


def test_spoken_digits_reach_99_percent(digits):
    model, sounds, labels = digits
    assert model.classify([mk.Audio(x, 8000) for x in sounds], labels).accuracy >= 0.99


def test_another_rate_stereo_and_noisy_pauses_keep_the_accuracy(digits, put):
    model, sounds, labels = digits
    random, files = np.random.default_rng(0), []
    for k, x in enumerate(sounds[::3]):
        noisy = np.pad(x, 3000) + 0.03 * x.std() * random.standard_normal(len(x) + 6000)
        fast = signal.resample_poly(noisy / 2, 441, 160)
        files.append(put(wav(np.c_[fast, fast / 2], 22050, 24), f"{k}.wav"))
    assert model.classify(files, labels[::3]).accuracy >= 0.97


@pytest.mark.parametrize("gap", [0, 4000])
def test_joined_digits_are_found_at_their_times(digits, gap):
    model, sounds, labels = digits
    right = heard = 0
    for first in range(0, 300, 10):
        order = first + np.random.default_rng(first).permutation(10)
        parts = [np.pad(sounds[k], (0, gap)) for k in order]
        ends = np.cumsum([len(part) for part in parts]) / 8000
        words = model.recognize(mk.Audio(np.concatenate(parts), 8000))
        found = {(int(ends.searchsorted((w.start + w.end) / 2)), w.label) for w in words}
        right += len(found & set(enumerate(labels[k] for k in order)))
        heard += len(words)
    assert right >= 0.95 * max(heard, 300)


def test_only_left_to_right_models_of_speech_make_a_loop():
    sounds = [mk.Audio(NOISE, 8000), mk.Audio(np.cumsum(NOISE), 8000)]
    connected = mk.fit_classifier(sounds, [0, 1], topology="full", states=2).model
    with pytest.raises(mk.InputError, match="left-to-right"):
        connected.recognize(sounds[0])
    with pytest.raises(mk.InputError, match="classifier of speech"):
        mk.fit_classifier([NOISE[:20], NOISE[20:40]], [0, 1]).model.recognize(sounds[0])
