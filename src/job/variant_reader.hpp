// Reads the keys that say how a user's file is compiled.
#pragma once

#include "case/program.hpp"
#include "job/case_reader.hpp"

namespace gridrun {

// How to compile, from a map that has a `file`: all but the names that are wanted of it.
KernelVariant read_build(CaseReader& reader, const Node& kernel);
// What to compile, from a job's `kernel`. The case's dtype must be known.
KernelVariant read_variant(CaseReader& reader, const Node& kernel);

// A C++ name, perhaps in a namespace or with template arguments.
std::string read_cpp_name(const Node& node, std::string_view what);
Path read_source_path(CaseReader& reader, const Node& node);

}  // namespace gridrun
