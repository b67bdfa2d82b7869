#include "execute/readback.hpp"

#include "array/host_array.hpp"
#include "execute/footprint.hpp"
#include "execute/pieces.hpp"

namespace gridrun {
namespace {

// Chunk-sized host memory that each thread keeps from case to case.
Bytes thread_scratch(std::size_t which, std::size_t bytes) {
  thread_local std::vector<HostMemory> blocks;
  while (blocks.size() <= which) blocks.emplace_back(CopyStream::staging_bytes);
  return blocks[which].bytes().first(bytes);
}

Readback blank_readback(const Case& spec) {
  Readback all;
  for (const Buffer& buffer : spec.buffers) all.push_back({{buffer.dtype, buffer.shape}});
  return all;
}

void compare_piece(const TestData& data, bool streams, const Piece& piece, ConstBytes found,
                   Mismatches& mismatches) {
  const auto& [buffers, held] = data.inputs;
  // An input as it was uploaded. One that is not held is made again, into this thread's scratch.
  const auto original = [&](std::size_t input) -> ConstBytes {
    const SharedArray& whole = data.inputs.held[input];
    if (whole) return whole->bytes().subspan(piece.offset, piece.bytes);
    return thread_scratch(input + 1, piece.bytes);
  };
  if (!buffers[piece.buffer].is_output) {
    if (!held[piece.buffer]) {
      buffers[piece.buffer].source->read(piece.first,
                                         thread_scratch(piece.buffer + 1, piece.bytes));
    }
    mismatches.compare(piece.first, found, original(piece.buffer));
    return;
  }
  std::vector<ConstBytes> inputs;
  for (std::size_t i = 0; i < piece.buffer && streams; ++i) inputs.push_back(original(i));
  mismatches.check(data.criteria[piece.buffer], piece.first, inputs, found,
                   thread_scratch(0, piece.bytes));
}

// Without `data`, only the outputs come back, and nothing is compared.
Readback read_back(LoadedCase& loaded, const TestData* data, const Path& folder) {
  const Case& spec = loaded.spec;
  StageClock& clock = loaded.clock;
  Sinks sinks(spec.buffers.size());
  for (std::size_t i = 0; i < sinks.size(); ++i) {
    const Buffer& buffer = spec.buffers[i];
    if (buffer.is_output || data) loaded.bytes_downloaded += buffer.bytes();
    if (!buffer.is_output) continue;
    sinks[i] = std::make_unique<ArraySink>(
        buffer, folder.empty() ? Path() : folder / buffer.output_file, spec.options.print, clock);
  }
  const bool streams = streams_inputs(spec);
  Readback all = blank_readback(spec);
  std::vector<Readback> by_thread(thread_count());
  for_each_piece(spec, sinks, [&](const Piece& piece) {
    const std::size_t i = piece.buffer;
    CopyStream& stream = loaded.stream(piece.thread);
    if (data && piece.chunk == 0) {
      clock.during(Stage::verify, [&] { all[i].guards = loaded.buffers.check_guards(i, stream); });
    }
    if (piece.bytes == 0 || !(data || sinks[i])) return;
    Readback& own = by_thread[piece.thread];
    if (own.empty()) own = blank_readback(spec);
    const ConstBytes found = clock.during(Stage::download, [&] {
      return stream.fetch(loaded.buffers.start(i) + piece.offset, piece.bytes);
    });
    clock.during(Stage::verify, [&] {
      if (!spec.buffers[i].is_input()) own[i].poison.count(spec.buffers[i].dtype, found);
      if (data) compare_piece(*data, streams, piece, found, own[i].mismatches);
    });
    if (sinks[i]) sinks[i]->take(piece.chunk, piece.first, found);
  });
  for (std::size_t i = 0; i < all.size(); ++i) {
    for (const Readback& part : by_thread) {
      if (part.empty()) continue;
      all[i].mismatches.merge(part[i].mismatches);
      all[i].poison.merge(part[i].poison);
    }
    if (sinks[i]) all[i].record = sinks[i]->finish();
  }
  return all;
}

}  // namespace

Readback read_back_and_compare(LoadedCase& loaded, const TestData& data, const Path& folder) {
  return read_back(loaded, &data, folder);
}

Readback read_back_outputs(LoadedCase& loaded, const Path& folder) {
  return read_back(loaded, nullptr, folder);
}

Readback read_back_guards(const LoadedCase& loaded) {
  Readback all = blank_readback(loaded.spec);
  for (std::size_t i = 0; i < all.size(); ++i) {
    all[i].guards = loaded.buffers.check_guards(i, loaded.stream());
  }
  return all;
}

}  // namespace gridrun
