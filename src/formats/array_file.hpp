// Reading arrays from files, in any of the formats.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "array/source.hpp"
#include "base/file.hpp"
#include "base/shape.hpp"

namespace gridrun {

// What a job may state about a table, where the file leaves it open.
struct TableOptions {
  using Column = std::variant<std::uint64_t, std::string>;  // counted from 0, or named

  std::optional<char> separator;  // a space stands for any run of spaces and tabs
  std::optional<char> decimal;
  std::optional<bool> header;
  std::uint64_t skip = 0;       // lines
  std::vector<Column> columns;  // none for all

  bool operator==(const TableOptions&) const = default;
};

struct FileOptions {
  std::optional<std::string> tensor;
  TableOptions table;

  bool operator==(const FileOptions&) const = default;
};

// An input file of numbers. Every problem is a BadInput naming the file, the line and the cause.
class ArrayFile {
 public:
  virtual ~ArrayFile() = default;

  // The dtype that the file states, if any.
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

// By its extension, in any letter case. A file that changes afterwards is refused when read.
std::unique_ptr<ArrayFile> open_array_file(const Path& path, const FileOptions& options = {});

}  // namespace gridrun
