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

using BufferReadbacks = std::vector<BufferReadback>;

BufferReadbacks blank_readbacks(const Case& spec) {
  BufferReadbacks all;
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

Sinks sinks_for_outputs(const LoadedCase& loaded, const Path& folder) {
  Sinks sinks(loaded.spec.buffers.size());
  for (std::size_t i = 0; i < sinks.size(); ++i) {
    const Buffer& buffer = loaded.spec.buffers[i];
    if (!buffer.is_output) continue;
    sinks[i] =
        std::make_unique<ArraySink>(buffer, folder.empty() ? Path() : folder / buffer.output_file,
                                    loaded.spec.options.print, loaded.clock);
  }
  return sinks;
}

void gather(std::span<const BufferReadbacks> by_thread, const Sinks& sinks, Readback& all) {
  for (std::size_t i = 0; i < sinks.size(); ++i) {
    for (const BufferReadbacks& part : by_thread) {
      if (part.empty()) continue;
      all.buffers[i].mismatches.merge(part[i].mismatches);
      all.buffers[i].poison.merge(part[i].poison);
    }
    if (!sinks[i]) continue;
    all.buffers[i].record = sinks[i]->finish();
    if (all.write_error.empty()) all.write_error = sinks[i]->write_error();
  }
}

// Without `data`, only the outputs come back, and nothing is compared.
Readback read_back(LoadedCase& loaded, const TestData* data, const Path& folder) {
  const Case& spec = loaded.spec;
  StageClock& clock = loaded.clock;
  const Sinks sinks = sinks_for_outputs(loaded, folder);
  for (const Buffer& buffer : spec.buffers) {
    if (buffer.is_output || (data && !buffer.is_scratch)) loaded.bytes_downloaded += buffer.bytes();
  }
  const bool streams = streams_inputs(spec);
  Readback all{blank_readbacks(spec)};
  std::vector<BufferReadbacks> by_thread(thread_count());
  for_each_piece(spec, sinks, [&](const Piece& piece) {
    const std::size_t i = piece.buffer;
    CopyStream& stream = loaded.stream(piece.thread);
    if (piece.bytes == 0 || spec.buffers[i].is_scratch || !(data || sinks[i])) return;
    BufferReadbacks& own = by_thread[piece.thread];
    if (own.empty()) own = blank_readbacks(spec);
    const ConstBytes found = clock.during(Stage::download, [&] {
      return stream.fetch(loaded.buffers.start(i) + piece.offset, piece.bytes);
    });
    clock.during(Stage::verify, [&] {
      if (!spec.buffers[i].is_input()) own[i].poison.count(spec.buffers[i].dtype, found);
      if (data) compare_piece(*data, streams, piece, found, own[i].mismatches);
    });
    if (sinks[i]) sinks[i]->take(piece.chunk, piece.first, found);
  });
  gather(by_thread, sinks, all);
  return all;
}

}  // namespace

Readback read_back_and_compare(LoadedCase& loaded, const TestData& data, const Path& folder) {
  Readback all = read_back(loaded, &data, folder);
  all.strays =
      loaded.clock.during(Stage::verify, [&] { return loaded.buffers.find_stray_writes(); });
  ++loaded.launches_compared;
  return all;
}

Readback read_back_outputs(LoadedCase& loaded, const Path& folder) {
  return read_back(loaded, nullptr, folder);
}

}  // namespace gridrun
