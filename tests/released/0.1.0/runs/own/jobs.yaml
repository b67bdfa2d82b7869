# Frozen by gridrun, with defaults and overrides applied.
version: 1
name: own
device: auto
frozen:
  scale.cu: inputs/src/scale.cu
jobs:
  - name: formula
    kernel: &shared1 {file: scale.cu, name: scale, template: [dtype]}
    shape: 100
    inputs: &shared2 [x]
    outputs: &shared3 [y]
    args: &shared4 [x, y, 100, 3]
    launch: &shared5 {block: 32}
    expect: {y: {formula: 3 * x}}
    sweep: {dtype: [f32, i32]}
  - name: pause
    kernel: *shared1
    shape: 100
    inputs: *shared2
    outputs: *shared3
    args: *shared4
    launch: *shared5
    expect: {y: {formula: 3 * x}}
    soak: 1s
  - name: function
    kernel: *shared1
    shape: 100
    inputs: *shared2
    outputs: *shared3
    args: *shared4
    launch: *shared5
    reference: {function: scale_cpu}
  - name: short
    kernel: *shared1
    shape: 100
    inputs: *shared2
    outputs: *shared3
    args: *shared4
    launch: {block: 32, grid: 3}
    expect: {y: {formula: 3 * x}}
