// Choosing one array of a file that has many.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "base/file.hpp"

namespace gridrun {

// Where `wanted` is among `names`. It may be left out if there is one name. Throws BadInput with
// the nearest names.
std::size_t find_tensor(const Path& path, std::span<const std::string> names,
                        const std::optional<std::string>& wanted);

// "model.safetensors: tensor 'wte.weight'", to start a message with.
std::string tensor_label(const Path& path, std::string_view name);

}  // namespace gridrun
