// An array whose file states its dtype and shape: what .npy, .npz and .safetensors have in common.
#pragma once

#include <functional>
#include <memory>
#include <string>

#include "formats/array_file.hpp"
#include "formats/file_bytes.hpp"

namespace gridrun {

struct StoredArray {
  std::string label;  // starts each message: the file, and the tensor if it has a name
  Dtype dtype = Dtype::f32;
  Shape shape;
  std::uint64_t offset = 0;  // of the first element
  bool big_endian = false;
  bool fortran_order = false;
  bool either_fp8 = false;  // the file does not tell the two apart, so the job may

  [[nodiscard]] std::uint64_t byte_count() const {
    return saturating_multiply(element_count(shape), size_of(dtype));
  }
};

// `prepare` gives the bytes, and may take long: it is called once, when elements are first wanted.
std::unique_ptr<ArrayFile> open_stored_array(StoredArray array, std::function<OpenBytes()> prepare);

}  // namespace gridrun
