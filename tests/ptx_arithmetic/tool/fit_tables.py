"""Prints src/ptx/arithmetic/special_tables.hpp from what the GPU computes. Needs CuPy.

The special-function unit cuts an input range into segments. Within one it takes 17 bits u of the
input, and cuts bias + (c0 << 14) + c1 u + c2 square(u) down to the result's precision. Each result
thus bounds that sum from both sides, and a row is the integers that meet all the bounds.
"""

import itertools
from typing import NamedTuple

import numpy as np

ONE = 0x3F800000
BINADE = 1 << 23
GRAIN = 1 << 14
OFFSETS = np.arange(1 << 17)
SQUARES = sum((OFFSETS >> i & 1) * (OFFSETS >> (18 - i)) for i in range(17)) >> 1
TANH_SEGMENT_BITS = dict(zip(range(-8, 3), (0, 0, 0, 1, 1, 2, 2, 2, 3, 4, 3), strict=True))


class Samples(NamedTuple):
    position: np.ndarray  # the segment, followed by u
    low: np.ndarray  # low <= sum < high, in units of 2^-40
    high: np.ndarray


def measure(function, first, last):
    """The f32 bits from `first` to before `last`, and the GPU's result for each."""
    import cupy

    suffix = "f32" if function == "tanh" else "ftz.f32"
    code = f'asm("{function}.approx.{suffix} %0, %1;" : "=r"(y) : "r"(x));'
    kernel = cupy.ElementwiseKernel("uint32 x", "uint32 y", code, function + "_bits")
    inputs = np.arange(first, last)
    return inputs, as_float(kernel(cupy.asarray(inputs, dtype=np.uint32)).get())


def as_float(bits):
    return bits.astype(np.uint32).view(np.float32).astype(np.float64)


def samples(position, results, scale=1.0, finest=1):
    step = np.maximum(np.spacing(results.astype(np.float32)) * scale * 2.0**40, finest)
    low = (results * scale * 2.0**40).astype(np.int64)
    return Samples(position, low, low + step.astype(np.int64))


def from_one(function, binades=1, shift=0, **options):
    # The unit knows the result for 1 itself without its table.
    inputs, results = measure(function, ONE + 1, ONE + binades * BINADE)
    return samples((inputs - ONE) << shift, results, **options)


def sine():
    inputs, results = measure("sin", ONE + 2 * BINADE, ONE + 3 * BINADE)
    turns = as_float(inputs) * float(np.float32(0.5 / np.pi))
    turns = (turns.view(np.int64) >> 29 << 29).view(np.float64)  # as f32, towards zero
    phase = (turns * 2**25).astype(np.int64)
    return samples(np.where(phase & BINADE, ~phase, phase) % BINADE, np.abs(results))


def tanh():
    parts, first_row = [], 0
    for exponent, bits in TANH_SEGMENT_BITS.items():
        inputs, results = measure("tanh", ONE + exponent * BINADE, ONE + (exponent + 1) * BINADE)
        position = (first_row << 17) + (inputs % BINADE >> (6 - bits))
        parts.append(samples(position, results, scale=2.0 ** max(0, -1 - exponent)))
        first_row += 1 << bits
    return Samples(*map(np.concatenate, zip(*parts, strict=True)))


def fit_segment(u, low, high):
    """c1 and c2, and the range that they leave for the constant."""
    terms = np.stack([np.ones(len(u)), u, SQUARES[u]], axis=1)
    guess = np.rint(np.linalg.lstsq(terms, (low + high) / 2, rcond=None)[0]).astype(np.int64)
    for step1, step2 in itertools.product((0, 1, -1, 2, -2), repeat=2):
        c1, c2 = int(guess[1]) + step1, int(guess[2]) + step2
        rest = c1 * u + c2 * SQUARES[u]
        constants = range((low - rest).max(), (high - rest).min())
        if constants:
            return c1, c2, constants
    raise ValueError(f"no integers near {guess} fit")


def fit(data):
    order = np.argsort(data.position, kind="stable")
    position, low, high = (column[order] for column in data)
    edges = np.searchsorted(position, np.arange((position[-1] >> 17) + 2) << 17)
    segments = [
        fit_segment(position[a:b] % len(OFFSETS), low[a:b], high[a:b])
        for a, b in itertools.pairwise(edges)
    ]

    def rows(bias):
        return [(-((bias - c.start) // GRAIN), c1, c2) for c1, c2, c in segments]

    def fits(bias):
        return all((bias - c.start) % GRAIN < len(c) for _, _, c in segments)

    bias = next(filter(fits, range(GRAIN)))
    return bias, rows(bias)


def print_table(name, data):
    bias, rows = fit(data)
    print(f"\ninline constexpr Table<{len(rows)}> {name}_table{{{bias}, {{{{")
    cells = [f"{{{c0}, {c1}, {c2}}}," for c0, c1, c2 in rows]
    for first in range(0, len(cells), 3):
        print("    " + " ".join(cells[first : first + 3]))
    print("}}};")


HEADER = """\
// The quadratics of the H100's special-function unit, as tests/ptx_arithmetic/tool/fit_tables.py
// fits and prints them.
#pragma once

#include <array>
#include <cstdint>

namespace gridrun::ptx::arithmetic::special {

template <std::size_t Count>
struct Table {
  std::int32_t bias;
  std::array<std::array<std::int32_t, 3>, Count> rows;
};

// clang-format off"""


def main():
    print(HEADER)
    print_table("reciprocal", from_one("rcp", shift=1))
    print_table("reciprocal_root", from_one("rsqrt", binades=2))
    print_table("square_root", from_one("sqrt", binades=2))
    print_table("exp2", from_one("ex2", scale=0.5))
    print_table("log2", from_one("lg2", finest=16))
    print_table("sine", sine())
    print_table("tanh", tanh())
    print("// clang-format on\n\n}  // namespace gridrun::ptx::arithmetic::special")


if __name__ == "__main__":
    main()
