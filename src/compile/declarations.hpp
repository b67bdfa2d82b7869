// The functions that a user's files declare, read from preprocessed C++. This is no parser: it may
// miss one, so it only words messages, drafts jobs and names overloads, which nvcc then checks.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace gridrun {

struct Parameter {
  std::string text;  // without a default value: "const float * x"
  std::string name;  // empty if it has none
  // Of a pointer, as far as the body shows.
  bool is_read = false;
  bool is_written = false;
};

struct Declaration {
  std::vector<std::string> namespaces;  // outermost first; an anonymous one is empty
  std::string name;
  bool is_kernel = false;
  bool has_body = false;
  bool launches = false;  // whether its body has a <<< >>>
  bool uses_y = false;    // as in threadIdx.y
  bool is_template = false;
  std::vector<Parameter> template_parameters;
  std::vector<Parameter> parameters;

  [[nodiscard]] std::string full_name() const;
};

// Kernels and host functions outside classes, but not those of the system's headers. One that is
// declared and also defined comes once.
std::vector<Declaration> find_declarations(std::string_view preprocessed);

// Those that a job may mean by `name`, which may have namespaces and template arguments.
std::vector<Declaration> declarations_named(const std::vector<Declaration>& all,
                                            std::string_view name);

}  // namespace gridrun
