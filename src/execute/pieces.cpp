#include "execute/pieces.hpp"

#include "execute/footprint.hpp"
#include "execute/test_data.hpp"

namespace gridrun {

void for_each_piece(const Case& spec, const Sinks& sinks,
                    const std::function<void(const Piece&)>& visit) {
  const std::vector<Buffer>& buffers = spec.buffers;
  std::size_t widest = 1;
  std::uint64_t longest = 1;
  for (const Buffer& buffer : buffers) {
    widest = std::max(widest, size_of(buffer.dtype));
    longest = std::max(longest, buffer.count());
  }
  const std::uint64_t step = CopyStream::staging_bytes / widest;
  const std::size_t tasks_per_chunk =
      holds_inputs(spec) && spreads_over_buffers(spec) ? buffers.size() : 1;
  feed_sinks(
      sinks, ceil_div(longest, step) * tasks_per_chunk, [&](std::uint64_t task, unsigned thread) {
        const std::uint64_t chunk = task / tasks_per_chunk;
        const std::uint64_t first = chunk * step;
        for (std::size_t i = task % tasks_per_chunk; i < buffers.size(); i += tasks_per_chunk) {
          const std::uint64_t count = buffers[i].count();
          const std::size_t size = size_of(buffers[i].dtype);
          if (chunk == 0 || first < count) {
            visit({i, chunk, first, first * size, std::min(step, count - first) * size, thread});
          }
        }
      });
}

}  // namespace gridrun
