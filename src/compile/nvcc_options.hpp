// The options that nvcc gets for a variant: gridrun's defaults, and the job's own.
#pragma once

#include <string>
#include <vector>

#include "base/text.hpp"
#include "case/program.hpp"

namespace gridrun {

// Both to compile and to link.
std::vector<std::string> nvcc_options(const KernelVariant& variant, int architecture);

// Takes out the options with these names, and their values, if `unwanted` says so of the value.
void remove_options(std::vector<std::string>& options, Words names,
                    bool (*unwanted)(std::string_view value));

// Those that nvcc reads from the environment.
std::vector<std::string> inherited_nvcc_options();

}  // namespace gridrun
