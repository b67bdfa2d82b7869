// The header of NumPy's .npy format, which the members of an .npz have too.
#pragma once

#include <cstdint>
#include <string>

#include "formats/stored_array.hpp"

namespace gridrun {

// Fills `into` from the first byte on.
using ReadPrefix = std::function<void(Bytes into)>;

// Also checks that the `size` bytes hold just the elements that the header promises.
StoredArray read_npy_header(const std::string& label, std::uint64_t size, const ReadPrefix& read);

// All that comes before the elements.
std::string format_npy_header(Dtype dtype, const Shape& shape);

}  // namespace gridrun
