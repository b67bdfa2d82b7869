// An array of a case: what it holds before the launch, and which files it goes to.
#pragma once

#include <string>

#include "array/source.hpp"
#include "base/shape.hpp"

namespace gridrun {

// One that is both an input and an output is updated in place.
struct Buffer {
  std::string name;
  Dtype dtype = Dtype::f32;
  Shape shape;
  SharedSource source;  // an input's
  bool is_output = false;
  bool is_from_file = false;
  // Names in the case's folder. An input is saved only if the job asks.
  std::string input_file;
  std::string output_file;
  // The kernel may read and write it, and it is not compared. Each launch finds it as its source
  // has it, or poisoned.
  bool is_scratch = false;

  [[nodiscard]] bool is_input() const { return source != nullptr; }
  [[nodiscard]] bool is_in_place() const { return is_input() && is_output; }
  [[nodiscard]] bool is_written() const { return is_output || is_scratch; }
  // Whether each launch needs its content put back.
  [[nodiscard]] bool is_restored() const { return is_input() && is_written(); }
  [[nodiscard]] std::uint64_t count() const { return element_count(shape); }
  [[nodiscard]] std::uint64_t bytes() const { return saturating_multiply(count(), size_of(dtype)); }
};

}  // namespace gridrun
