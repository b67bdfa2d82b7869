"""Expressions against Python's own."""

import math
import random

import pytest
from job_helpers import generated, jobs, listed, refusal

NAMES = {"ceil": math.ceil, "floor": math.floor, "sqrt": math.sqrt, "inf": math.inf}
PARAMS = {"n": 1000, "x": -2.5, "y": 3}

EXPRESSIONS = [
    *["1e6", "1_000_000", "0x1F", ".5", "5.", "1.5E-3", "+7", "- -7", "2**20", "2**-2", "2**0.5"],
    *["-2**2", "(-2)**3", "2**3**2", "0**0", "10.0**22", "1.1**30", "8**(1/3)", "x**y"],
    *["7 / 2", "-7 // 2", "7 // -2", "-7 % 3", "7 % -3", "x // 2", "x % 2", "1 // 0.1", "6.0 % -3"],
    *["-5 // inf", "-0.0 // 1", "0.0 // -1", "0.1 + 0.2", "0.1 * 10 - 1", "n - y - 1", "n / y / 2"],
    *["1 < 2 < 3", "3 > 2 > 2", "1 == 1.0", "1 != 1", "2 <= y >= 1", "(1 < 2) + (2 < 3)"],
    *["2**53 + 1 > 2.0**53", "2.0**53 == 2**53 + 1", "2**62 < inf", "1 < 1.5", "-1 > -1.5"],
    *["0 or 5", "2 and 3", "0 and 1 // 0", "not 0", "not 1 == 2", "1 or 0 and 0", "4 if x else y"],
    *["ceil(n / 256)", "floor(x)", "ceil(x)", "abs(x)", "min(n, 8, y)", "max(x, y)", "sqrt(n)"],
]
INTEGERS = ["2**62 - 1 + 2**62", "-9223372036854775808", "3**39", "(2**62 + 1) // 3", "-3**39 % n"]


def evaluated(gridrun, dtype, expressions):
    params = ", ".join(f"{name}: {value}" for name, value in PARAMS.items())
    inputs = f"{{a: {{values: {expressions}}}}}"
    job = f"op: square, dtype: {dtype}, params: {{{params}}}, inputs: {inputs}"
    values = generated(gridrun, jobs(job))["square", "a"].tolist()
    return dict(zip(expressions, map(repr, values), strict=True))


def by_python(kind, expressions):
    return {text: repr(kind(eval(text, NAMES | PARAMS))) for text in expressions}


def random_expression(generator, depth):
    if depth == 0:
        return generator.choice(["n", "x", "y", "0", "1", "7", "-3", "0.1", "2.5e2"])
    left, right = (random_expression(generator, generator.randrange(depth)) for _ in "lr")
    operator = generator.choice(["+", "-", "*", "/", "//", "%", "<", ">=", "==", "and", "or"])
    form = generator.choice(["{}", "{}", "({})", "-({})", "abs({})", "floor({})", "min(y, {})"])
    return form.format(f"{left} {operator} {right}")


@pytest.mark.parametrize(
    ("dtype", "kind", "expressions"), [("f64", float, EXPRESSIONS), ("i64", int, INTEGERS)]
)
def test_listed_expressions(gridrun, dtype, kind, expressions):
    assert evaluated(gridrun, dtype, expressions) == by_python(kind, expressions)


def test_random_expressions(gridrun):
    generator = random.Random(1)
    want = {}
    while len(want) < 2000:
        try:
            want |= by_python(float, [random_expression(generator, 4)])
        except ZeroDivisionError:
            continue
    assert evaluated(gridrun, "f64", list(want)) == want


def test_params_use_each_other_in_any_order(gridrun):
    job = "op: add, shape: [rows, 010, 1e2], params: {rows: 2 * n, n: y + 1, y: 1}"
    assert listed(gridrun, jobs(job))["add"]["shape"] == [4, 10, 100]


@pytest.mark.parametrize(
    ("expression", "message"),
    [
        ("2**63", "'2**63' overflows a 64-bit integer"),
        ("-9223372036854775808 // -1", "overflows a 64-bit integer"),
        ("99999999999999999999", "99999999999999999999 overflows a 64-bit integer"),
        ("1e999", "1e999 is out of f64's range"),
        ("1e30", "shape is 1e+30, past the limit of 9223372036854775807"),
        ("n % 0", "'n % 0' divides by zero"),
        ("n / 3", "shape must be a whole number, but it is 3.3333333333333335; use // or ceil"),
        ("1 - n", "shape must be at least 0, but it is -9"),
        ("2^10", "unexpected '^10' in '2^10'; a power is written **"),
        ("1,000", "write 1000 or 1_000, 1.5, or a list as [4, 8]"),
        ('n == "f32"', "an expression has only numbers and params"),
        ("10k", "'10k' is not a number"),
        ("n +", "the expression 'n +' ends too early"),
        ("N", "unknown name 'N' in shape; did you mean 'n'?"),
        ("ciel(n)", "unknown function 'ciel'; did you mean 'ceil'?"),
        ("min(n)", "min takes two or more values"),
        ("exp(0)", "are for 'expect' formulas only"),
        ("loop", "the param 'loop' depends on itself"),
    ],
)
def test_bad_expressions(gridrun, expression, message):
    params = "n: 10, loop: loop + 1" if expression == "loop" else "n: 10"
    assert message in refusal(
        gridrun, jobs(f"op: add, params: {{{params}}}, shape: '{expression}'")
    )
