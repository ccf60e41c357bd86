"""Fourier transforms, windows and audio files."""

import io

import numpy as np
import scipy.fft
import scipy.io.wavfile
import scipy.signal

from checks.engine.args import Arg
from checks.engine.op import COMPLEX, WIDE, family
from fixtures.domains import within_one
from fixtures.inputs import Array

spectral = family(x=Arg("b t"), dtypes=COMPLEX, inputs="ordinary odd large huge")
sampled = family(x=Arg("b t"), dtypes=WIDE, inputs="ordinary odd large offset")
PLANE = Arg("b h w")


def frames(x: Array, length: int, step: int) -> Array:
    return np.lib.stride_tricks.sliding_window_view(x, length, axis=-1)[:, ::step]


def wav_file(samples: Array) -> bytes:
    file = io.BytesIO()
    scipy.io.wavfile.write(file, 8000, np.asarray(samples, np.int16))
    return file.getvalue()


SAMPLES = np.array([[-32768, 32767], [0, -1], [12345, 1]])
OPS = [
    spectral("tf.signal.fft(x)", scipy.fft.fft),
    spectral("tf.signal.ifft(x)", scipy.fft.ifft),
    spectral("tf.signal.fft2d(x)", scipy.fft.fft2, x=PLANE),
    spectral("tf.signal.irfft(x)", scipy.fft.irfft, gradient=False),
    spectral("tf.signal.irfft(x, [9])", lambda x: scipy.fft.irfft(x, 9), gradient=False),
    sampled("tf.signal.rfft(x)", scipy.fft.rfft),
    sampled("tf.signal.rfft(x, [16])", lambda x: scipy.fft.rfft(x, 16), gradient=False),
    sampled("tf.signal.rfft2d(x)", scipy.fft.rfft2, x=PLANE),
    sampled("tf.signal.fftshift(x, 1)", lambda x: scipy.fft.fftshift(x, 1)),
    sampled("tf.signal.dct(x, norm='ortho')", lambda x: scipy.fft.dct(x, norm="ortho")),
    *(sampled(f"tf.signal.dct(x, {t})", lambda x, t=t: scipy.fft.dct(x, t)) for t in (1, 3, 4)),
    sampled("tf.signal.frame(x, 4, 3)", lambda x: frames(x, 4, 3)),
    sampled(
        "tf.signal.stft(x, 4, 2)",
        lambda x: scipy.fft.rfft(frames(x, 4, 2) * scipy.signal.get_window("hann", 4)),
    ),
    *(
        sampled(
            f"tf.signal.{name}_window(x.shape[1], {periodic}, x.dtype) * x",
            lambda x, name=name, periodic=periodic: (
                scipy.signal.get_window(name, x.shape[1], periodic) * x
            ),
            inputs="ordinary odd",
            gradient=False,
            label=f"{name}_window(periodic={periodic})",
        )
        for name, periodic in [("hann", True), ("hamming", False)]
    ),
    sampled(
        f"tf.audio.decode_wav(bytes.fromhex({wav_file(SAMPLES).hex()!r}))[0] * x",
        lambda x: SAMPLES / 32768 * x,
        x=Arg("3 2"),
        dtypes=("float32",),
        label="decode_wav",
    ),
    sampled(
        "tf.io.decode_raw(tf.audio.encode_wav(x, 8000), 'uint8')",
        lambda x: np.frombuffer(wav_file(np.clip(x * 32768, -32768, 32767)), np.uint8),
        x=Arg("t 2", lambda x: np.round(within_one(x) * 40_000) / 32768),  # some must clip
        dtypes=("float32",),
        gradient=False,
        label="encode_wav",
    ),
]
