defaults:
  kernel: {file: twins.cu, template: [bug]}
  sweep: {params.bug: [0, 1]}
  shape: 4096
  launch: {block: 64}
  keep: none
jobs:
  - name: descend
    kernel: {name: descend}
    dtype: bf16
    inputs: {weight: {normal: [0, 1]}, slope: {normal: [0, 1]}}
    args: [weight, slope]
    expect: {weight: {formula: weight - 0.01 * slope}}
  - name: nudge
    kernel: {name: nudge}
    inputs: {value: {uniform: [1000, 2000]}, step: {uniform: [0.001, 0.01]}}
    args: [value, step]
    expect: {value: {formula: value + step, relative_to: change}}
  - name: pad
    kernel: {name: pad}
    inputs: {x: {normal: [0, 1]}}
    args: [x, y]
    expect: {y: {formula: -1e30 if i % 8 == 7 else 3 * x}}
  - name: share_out
    kernel: {name: share_out}
    inputs: {x: {normal: [0, 1]}}
    args: [x, y, 4096]
    expect: {y: {formula: -x}}
    timing: {samples: 5}
  - name: tally
    kernel: {name: tally}
    dtype: i32
    shape: 64
    inputs: {bin_of: {formula: i // 2}}
    args: [bin_of, counts]
    expect: {counts: {formula: 2 if i < 32 else 0}}
  - name: difference
    kernel: {name: difference}
    inputs: {x: {normal: [0, 1]}}
    args: [x, y]
    expect: {y: {formula: "x - (x[max(i - 1, 0)] if i > 0 else 0)"}}
  - name: copy
    kernel: {name: copy}
    sweep: {params.far: [-2**24, -2**17, -2**15, 2**15, 2**17, 2**24]}
    inputs: {x: {normal: [0, 1]}}
    args: [x, y, far]
    expect: {y: {formula: x}}
  - name: accumulate
    kernel: {name: accumulate}
    inputs: {x: {normal: [0, 1]}}
    args: [x, y]
    expect: {y: {formula: x}}
