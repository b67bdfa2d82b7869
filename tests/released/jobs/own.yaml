# An own kernel, against a formula and a function. `short` leaves its tail unwritten.
name: own
defaults:
  kernel: {file: scale.cu, name: scale, template: [dtype]}
  shape: 100
  inputs: [x]
  outputs: [y]
  args: [x, y, 100, 3]
  launch: {block: 32}
jobs:
  - {name: formula, expect: {y: {formula: 3 * x}}, sweep: {dtype: [f32, i32]}}
  - {name: pause, expect: {y: {formula: 3 * x}}, soak: 1s}
  - {name: function, reference: {function: scale_cpu}}
  - {name: short, expect: {y: {formula: 3 * x}}, launch: {grid: 3}}
