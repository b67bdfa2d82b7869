#include "record/journal_lines.hpp"

#include <algorithm>

namespace gridrun {

std::string JournalLines::read(const Path& journal, const LinePlace& place) {
  constexpr std::uint64_t block_bytes = 32 << 10;
  const std::scoped_lock lock(mutex_);
  Block& block = blocks_[journal.native()];
  if (place.offset < block.offset || place.offset + place.size > block.offset + block.text.size()) {
    const InputFile file(journal);
    if (file.size() < place.offset + place.size) throw_damaged(journal, "it has been cut short");
    block.offset = place.offset;
    block.text.resize(std::min(std::max(block_bytes, place.size), file.size() - place.offset));
    file.read_at(place.offset, std::as_writable_bytes(std::span(block.text)));
  }
  return block.text.substr(place.offset - block.offset, place.size);
}

}  // namespace gridrun
