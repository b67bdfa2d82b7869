"""What python.yaml checks its kernels against. Parameters are matched to inputs by name."""

import numpy as np


def softmax(x):
    exponentials = np.exp(x.astype(np.float64))
    sums = exponentials.sum(axis=1, keepdims=True)
    return {"y": exponentials / sums, "log_sum": np.log(sums)}
