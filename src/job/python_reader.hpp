// The entries of a job that are Python: {numpy: EXPRESSION} and {file: X.py, function: F}.
#pragma once

#include "job/case_reader.hpp"
#include "reference/python.hpp"

namespace gridrun {

bool is_python_entry(const Node& entry);

// Makes the entry the reference of those of `outputs` that have none yet. `outputs` is in the order
// that it returns them. Returns the buffers that it reads.
std::vector<std::size_t> read_python_reference(CaseReader& reader, const Node& entry,
                                               std::span<const std::size_t> outputs);

// The array that the entry makes for the input `name`, or has made when the run was frozen.
std::shared_ptr<const ArrayFile> read_python_input(CaseReader& reader, const Node& entry,
                                                   std::string_view name);

}  // namespace gridrun
