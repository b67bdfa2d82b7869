// The files that decide what a build gives: those that it read, and those that it looked for and
// would have read had they been there.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "base/file.hpp"
#include "case/program.hpp"

namespace gridrun {

// Whether it is an object or a library, by its name.
bool is_linked(const Path& file);

// `read` is what the compiler and the linker reported, which after a failure may be nothing.
// A user's paths are relative to the source's folder, and keep each "..", which may follow a link.
std::set<Path> build_inputs(const KernelVariant& variant, const std::vector<Path>& read);

// Changes when the file does. Empty if there is none.
std::string fingerprint(const Path& source_folder, const Path& file);

// The settings of the environment that say where to look for headers, libraries and compilers.
std::vector<std::string> search_settings();

}  // namespace gridrun
