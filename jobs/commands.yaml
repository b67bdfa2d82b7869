# Outside programs as cases. These two are on any Linux machine.
jobs:
  - name: sum
    command: [awk, "BEGIN { for (i = 1; i <= {n}; i++) sum += i; print \"sum:\", sum }"]
    sweep: {params.n: [10, 100, 1000]}
    metrics: {sum: '^sum: (\d+)$'}
    limits: {metrics.sum: {min: n * (n + 1) / 2, max: n * (n + 1) / 2}}

  - name: checksum
    command: [cksum, /dev/null]
    expect: {stdout: "^4294967295 0 "}
    limits: {process.seconds: {max: 60}}
