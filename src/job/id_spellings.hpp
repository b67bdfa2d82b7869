// How swept words are spelled in case ids. Scripts and run folders hold ids, so these lists are
// frozen as 0.1.0 had them, whatever dtypes and keys are added.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace gridrun {

// The one spelling of `word` as a value of `key`; nothing if it stays as written.
// `is_users_key` says that the user named the key, as with a macro called `dtype`.
std::optional<std::string> id_spelling(std::string_view word, std::string_view key,
                                       bool is_users_key);

}  // namespace gridrun
