// Cuts a case's buffers into stretches that fit a copy stream, and visits them on all cores.
#pragma once

#include "execute/array_sink.hpp"

namespace gridrun {

struct Piece {
  std::size_t buffer;
  std::uint64_t chunk;
  std::uint64_t first;  // element
  std::size_t offset;
  std::size_t bytes;
  unsigned thread;
};

// One for each buffer; null where nothing is recorded.
using Sinks = std::vector<std::unique_ptr<ArraySink>>;

// Every buffer has a first piece, even an empty one. Unless the case holds its inputs, one thread
// takes a chunk's pieces in the buffers' order.
void for_each_piece(const Case& spec, const Sinks& sinks,
                    const std::function<void(const Piece&)>& visit);

}  // namespace gridrun
