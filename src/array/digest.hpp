// The hashes that records use to name arrays and files.
#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "base/file.hpp"
#include "numeric/element.hpp"

struct XXH3_state_s;

namespace gridrun {

// XXH3-128 of a stream of bytes.
class Hasher {
 public:
  Hasher();
  void add(ConstBytes bytes);
  // Adds its length too, so that ("ab", "c") differs from ("a", "bc").
  void add_field(std::string_view text);
  // As `xxhsum -H2` prints it.
  [[nodiscard]] std::string digest() const;

 private:
  std::unique_ptr<XXH3_state_s, void (*)(XXH3_state_s*)> state_;
};

std::string digest_of(ConstBytes bytes);
std::string digest_of_file(const Path& path);
bool is_digest(std::string_view text);

// XXH32 with seed 0: which Philox stream an input draws from.
std::uint32_t stream_for(std::string_view input_name);

}  // namespace gridrun
