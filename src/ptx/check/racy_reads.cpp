#include "ptx/check/racy_reads.hpp"

#include "ptx/execute/grid.hpp"

namespace gridrun::ptx {
namespace {

// Later blocks mostly repeat the first ones, so these stand for the rest.
constexpr std::size_t most_racy_words = 1 << 18;

}  // namespace

RacyReads::Key RacyReads::key_of(const Span& span, std::uint64_t offset, const Site& site,
                                 const Event& read) {
  const bool shared = span.region->space == Space::shared;
  return {site.number, (span.region->address + offset) / 4, shared ? read.block : 0,
          shared ? read.time : 0};
}

void RacyReads::add(const Span& span, unsigned lane, const Site& read_site, const Event& read,
                    const Event& write) {
  if (!sites_.insert(read_site.number).second && writers_.size() >= most_racy_words) return;
  for (unsigned byte = 0; byte < span.size; byte += 4) {
    Event& writer =
        writers_.try_emplace(key_of(span, span.offsets[lane] + byte, read_site, read), write)
            .first->second;
    // With two writers, neither can read the word back safely.
    if (writer.block != write.block || writer.thread != write.thread) writer.thread = ~0U;
  }
}

LaneMask RacyReads::lanes_of(const Span& span, const Warp& warp) const {
  if (!has(*span.site)) return 0;
  const Event now{warp.block.order.block, warp.block.order.now};
  return lanes_where(span.lanes, [&](unsigned lane) {
    for (unsigned byte = 0; byte < span.size; byte += 4) {
      const auto writer = writers_.find(key_of(span, span.offsets[lane] + byte, *span.site, now));
      if (writer == writers_.end()) continue;
      if (writer->second.block != now.block || writer->second.thread != warp.thread(lane))
        return true;
    }
    return false;
  });
}

}  // namespace gridrun::ptx
