"""The manual's definitions of digests and seeded inputs, sharing no code with gridrun."""

import ctypes
import math
from fractions import Fraction

import numpy as np

STORAGE = {
    "f32": "<f4",
    "f64": "<f8",
    "f16": "<f2",
    "bf16": "V2",
    "i32": "<i4",
    "i64": "<i8",
    "u32": "<u4",
    "u8": "u1",
    "i8": "i1",
    "i16": "<i2",
    "u16": "<u2",
    "u64": "<u8",
    "bool": "?",
}
# Significant bits, and the exponent of the smallest subnormal.
FLOATS = {"f32": (24, -149), "f64": (53, -1074), "f16": (11, -24), "bf16": (8, -133)}
FP8 = {"f8e4m3": (4, -9), "f8e5m2": (3, -16)}
PRECISION = FLOATS | FP8
WORD = 2**32 - 1


class Hash128(ctypes.Structure):
    _fields_ = [("low", ctypes.c_uint64), ("high", ctypes.c_uint64)]


xxhash = ctypes.CDLL("libxxhash.so.0")
xxhash.XXH32.restype = ctypes.c_uint32
xxhash.XXH3_128bits.restype = Hash128


def digest(array):
    data = array.tobytes()
    value = xxhash.XXH3_128bits(data, ctypes.c_size_t(len(data)))
    return f"{value.high:016x}{value.low:016x}"


def rounded(value, dtype):
    """An exact value rounded once, to nearest even. It does not overflow."""
    value = Fraction(value)
    bits, least = PRECISION[dtype]
    exponent = value.numerator.bit_length() - value.denominator.bit_length()
    exponent += abs(value) >= Fraction(2) ** exponent
    step = Fraction(2) ** max(exponent - bits, least)
    return float(round(value / step) * step)


def fma(a, b, c, dtype):
    return rounded(Fraction(a) * Fraction(b) + Fraction(c), dtype)


def stored(values, dtype):
    """An array of the dtype, with f64 values rounded once and each NaN the positive quiet one."""
    if dtype not in FLOATS:
        return np.array(values, STORAGE[dtype])
    values = np.array(values, np.float64)
    bits, least = FLOATS[dtype]
    with np.errstate(all="ignore"):
        step = np.maximum(np.frexp(values)[1] - bits, least)
        values = np.ldexp(np.rint(np.ldexp(values, -step)), step)
        values = np.where(np.isnan(values), np.nan, values)
        if dtype != "bf16":
            return values.astype(STORAGE[dtype])
        return (values.astype("<f4").view("<u4") >> 16).astype("<u2").view("V2")


def widened(array):
    """Floats as f64; integers as they are."""
    if array.dtype.kind == "V":
        array = (array.view("<u2").astype("<u4") << 16).view("<f4")
    with np.errstate(invalid="ignore"):
        return array.astype(np.float64) if array.dtype.kind == "f" else array


def philox(counter, key):
    (c0, c1, c2, c3), (k0, k1) = counter, key
    for _ in range(10):
        p0, p1 = 0xD2511F53 * c0, 0xCD9E8D57 * c2
        c0, c1, c2, c3 = (p1 >> 32) ^ c1 ^ k0, p1 & WORD, (p0 >> 32) ^ c3 ^ k1, p0 & WORD
        k0, k1 = (k0 + 0x9E3779B9) & WORD, (k1 + 0xBB67AE85) & WORD
    return c0, c1, c2, c3


def word_bits(dtype):
    return 64 if dtype in ("f64", "i64", "u64") else 32


def word(seed, name, dtype, i):
    block, place = divmod(i, 128 // word_bits(dtype))
    stream = xxhash.XXH32(name.encode(), ctypes.c_size_t(len(name.encode())), 0)
    words = philox((block & WORD, block >> 32, stream, 0), (seed & WORD, seed >> 32))
    return words[place] if word_bits(dtype) == 32 else words[2 * place] | words[2 * place + 1] << 32


def uniform(seed, name, dtype, i, lo, hi):
    w = word(seed, name, dtype, i)
    if dtype not in PRECISION:
        return lo + (w * (hi - lo) >> word_bits(dtype))
    lo, hi = rounded(lo, dtype), rounded(hi, dtype)
    wide, unit = ("f64", (w >> 11) * 2.0**-53) if dtype == "f64" else ("f32", (w >> 8) * 2.0**-24)
    value = rounded(fma(unit, rounded(Fraction(hi) - Fraction(lo), wide), lo, wide), dtype)
    gap = 2.0 ** PRECISION[dtype][1]
    while value >= hi:
        value, gap = rounded(Fraction(hi) - Fraction(gap), dtype), gap * 2
    return value


def horner(coefficients, x):
    total = coefficients[-1]
    for coefficient in reversed(coefficients[:-1]):
        total = total * x + coefficient
    return total


ATANH = [1 / (2 * n + 1) for n in range(12)]
SINE = [(-1) ** n / float(math.factorial(2 * n + 1)) for n in range(11)]
COSINE = [(-1) ** n / float(math.factorial(2 * n)) for n in range(11)]


def normal_fractions(seed, name, dtype, i):
    words = [word(seed, name, dtype, i - i % 2 + j) for j in (0, 1)]
    return [(w >> 12) * 2.0**-52 if dtype == "f64" else w * 2.0**-32 for w in words]


def normal(seed, name, dtype, i, mean, sd):
    u, v = normal_fractions(seed, name, dtype, i)
    m, e = math.frexp(1 - u)
    if m < 0.75:
        m, e = 2 * m, e - 1
    t = (m - 1) / (m + 1)
    radius = math.sqrt(0 - 2 * (e * 0.6931471805599453 + 2 * t * horner(ATANH, t * t)))
    h = (v - 0.5) * math.pi
    s, c = h * horner(SINE, h * h), horner(COSINE, h * h)
    z = radius * (2 * s * c if i % 2 else (c - s) * (c + s))
    return rounded(fma(z, sd, mean, "f64"), dtype)
