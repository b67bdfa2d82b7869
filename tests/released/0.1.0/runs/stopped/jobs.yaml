# Frozen by gridrun, with defaults and overrides applied.
version: 1
name: builtins
device: cpu
jobs:
  - name: pinned
    seed: 7
    keep: failed
    op: add
    shape: 4
    expect: {c: {digest: ffffffffffffffffffffffffffffffff}}
  - name: timed
    seed: 7
    keep: failed
    op: add
    shape: 1000
    verify: sample
    timing: {samples: 5}
