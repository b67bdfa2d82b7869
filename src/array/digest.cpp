#include "array/digest.hpp"

#include <fmt/format.h>
#include <xxhash.h>

#include <vector>

#if GRIDRUN_XXHASH_DISPATCH
#include <xxh_x86dispatch.h>  // redirects the calls below to AVX2 or AVX-512
#endif

namespace gridrun {

Hasher::Hasher() : state_(XXH3_createState(), [](XXH3_state_s* state) { XXH3_freeState(state); }) {
  if (!state_) throw std::bad_alloc();
  XXH3_128bits_reset(state_.get());
}

void Hasher::add(ConstBytes bytes) {
  XXH3_128bits_update(state_.get(), bytes.data(), bytes.size());
}

void Hasher::add_field(std::string_view text) {
  const std::string field = fmt::format("{}:{}", text.size(), text);
  add(std::as_bytes(std::span(field)));
}

std::string Hasher::digest() const {
  const XXH128_hash_t hash = XXH3_128bits_digest(state_.get());
  return fmt::format("{:016x}{:016x}", hash.high64, hash.low64);
}

std::string digest_of(ConstBytes bytes) {
  Hasher hasher;
  hasher.add(bytes);
  return hasher.digest();
}

std::string digest_of_file(const Path& path) {
  const InputFile file(path);
  std::vector<std::byte> block(std::min<std::uint64_t>(file.size(), 256 << 10));
  Hasher hasher;
  for (std::uint64_t offset = 0; offset < file.size(); offset += block.size()) {
    const Bytes part = Bytes(block).first(std::min(block.size(), file.size() - offset));
    file.read_at(offset, part);
    hasher.add(part);
  }
  file.require_stamp(file.stamp());
  return hasher.digest();
}

bool is_digest(std::string_view text) {
  return text.size() == 32 && text.find_first_not_of("0123456789abcdef") == std::string_view::npos;
}

std::uint32_t stream_for(std::string_view input_name) {
  return XXH32(input_name.data(), input_name.size(), 0);
}

}  // namespace gridrun
