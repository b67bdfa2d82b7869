// The source that nvcc is given: it includes the user's file, and exports the functions and
// variables that jobs name, with their types.
#pragma once

#include <string>

#include "case/program.hpp"
#include "compile/declarations.hpp"

namespace gridrun {

// nvcc gives this as the place of a mistake in a name.
constexpr std::string_view job_names_place = "(the names in the job file)";

struct ExportedFunction {
  std::string name;
  std::optional<Declaration> overload;  // which one, if the name has several
};

// The library knows each by its index here.
struct Exports {
  std::vector<ExportedFunction> functions;
  std::vector<std::string> symbols;
};

std::string wrapper_source(const KernelVariant& variant, const Exports& exports);
// The variant's macros, and then `file` as it is.
std::string including_source(const KernelVariant& variant, const std::filesystem::path& file);

}  // namespace gridrun
