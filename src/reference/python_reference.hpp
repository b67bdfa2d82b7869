// A Python function, or an expression over NumPy arrays, as a reference.
#pragma once

#include "case/reference.hpp"
#include "reference/python.hpp"

namespace gridrun {

// It checks the buffers `checked`, which are among the call's outputs.
SharedReference python_reference(std::shared_ptr<Python> python, PythonCall call,
                                 std::vector<std::size_t> checked);

}  // namespace gridrun
