// Writes arrays in the formats that outputs may have.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "base/file.hpp"
#include "base/shape.hpp"
#include "numeric/dtype.hpp"

namespace gridrun {

enum class OutputFormat : std::uint8_t { npy, bin, csv, txt };

// By the extension, in any letter case.
std::optional<OutputFormat> output_format(const Path& file);

// Exact for .npy and .bin, and the least that it can be for text. Saturates.
std::uint64_t least_file_size(OutputFormat format, Dtype dtype, const Shape& shape);

// Writes an array chunk by chunk. The file appears, whole, on commit().
class ArrayWriter {
 public:
  ArrayWriter(const Path& path, Dtype dtype, Shape shape);

  // The file's bytes for the `elements` from index `first` on: `elements` itself, or text held in
  // `scratch`. Threads may encode chunks side by side.
  ConstBytes encode(std::uint64_t first, ConstBytes elements, std::string& scratch) const;
  // Takes the encoded chunks in order.
  void append(ConstBytes encoded);
  void commit();

 private:
  OutputFormat format_;
  Dtype dtype_;
  Shape shape_;
  OutputFile file_;
};

}  // namespace gridrun
