// Lists of nodes and numbers in Slurm's short form.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace gridrun {

// Slurm's host list syntax: "gpu[01-03,07],rack[1-2]n[1-4]". Each name comes once, in the order
// written. Throws BadInput, where `scontrol show hostnames` would make a name out of "n[1-".
std::vector<std::string> expand_host_list(std::string_view list);

// "0-3,7", from rising numbers.
std::string format_ranges(const std::vector<unsigned>& numbers);

}  // namespace gridrun
