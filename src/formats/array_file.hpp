#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "array/source.hpp"
#include "base/file.hpp"
#include "base/shape.hpp"

namespace gridrun {

// An input file of numbers. Every problem is a BadInput naming the file, the line and the cause.
class ArrayFile {
 public:
  virtual ~ArrayFile() = default;

  // The dtype that the file states, if it is one of gridrun's.
  [[nodiscard]] virtual std::optional<Dtype> dtype() const = 0;

  // The shape that the file has when the job gives none. A table of one row or one column is a
  // vector, unless a `matrix` is wanted. An empty table or .bin has none, and is refused.
  [[nodiscard]] virtual Shape shape(Dtype dtype, bool matrix) const = 0;

  // The file's elements as `dtype`, every one checked to fit, so that reading cannot fail on a
  // value. Without `cast`, a file that states another dtype is refused.
  [[nodiscard]] virtual SharedSource source(Dtype dtype, const Shape& shape, bool cast) const = 0;

  // What was skipped or assumed, for the log: "skipped the header on line 1".
  [[nodiscard]] virtual std::vector<std::string> notes() const { return {}; }
};

// By its extension, in any letter case: .npy, .bin, .csv, .tsv or .txt.
std::unique_ptr<ArrayFile> open_array_file(const Path& path);

}  // namespace gridrun
