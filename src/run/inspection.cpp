#include <algorithm>

#include "run/rig.hpp"

namespace gridrun {
namespace {

// Chunk-sized host memory that each thread keeps from case to case.
Bytes thread_scratch(std::size_t which, std::size_t bytes) {
  thread_local std::vector<HostMemory> blocks;
  while (blocks.size() <= which) blocks.emplace_back(Channel::staging_bytes);
  return blocks[which].bytes().first(bytes);
}

Inspection blank_inspection(const Case& spec) {
  Inspection reports;
  for (const Buffer& buffer : spec.buffers) reports.push_back({{buffer.dtype, buffer.shape}});
  return reports;
}

}  // namespace

void Rig::inspect_piece(const Trial& trial, Depth depth, const Piece& piece, BufferReport& report,
                        ArraySink* sink) {
  const Buffer& buffer = trial.buffers[piece.buffer];
  const ConstBytes found = clock_.during(Stage::download, [&] {
    return device_.channel(piece.thread).fetch(buffers_[piece.buffer] + piece.offset, piece.bytes);
  });
  // An input as it was uploaded. One that is not held is made again, into this thread's scratch.
  const auto original = [&](std::size_t input) -> ConstBytes {
    if (trial.held[input]) return trial.held[input]->bytes().subspan(piece.offset, piece.bytes);
    return thread_scratch(input + 1, piece.bytes);
  };
  clock_.during(Stage::verify, [&] {
    if (!buffer.is_input()) report.poison.count(buffer.dtype, found);
    if (depth != Depth::everything) return;
    if (!buffer.is_output) {
      if (!trial.held[piece.buffer]) {
        buffer.source->read(piece.first, thread_scratch(piece.buffer + 1, piece.bytes));
      }
      report.findings.compare(piece.first, found, original(piece.buffer));
      return;
    }
    std::vector<ConstBytes> inputs;
    for (std::size_t i = 0; i < piece.buffer && spec_.operation->streams_inputs(); ++i) {
      inputs.push_back(original(i));
    }
    report.findings.check(trial.expectations[piece.buffer], piece.first, inputs, found,
                          thread_scratch(0, piece.bytes));
  });
  if (sink) sink->take(piece.chunk, piece.first, found);
}

Inspection Rig::inspect(const Trial& trial, Depth depth, const Path& folder) {
  const bool whole = depth == Depth::everything;
  Sinks sinks(buffers_.size());
  for (std::size_t i = 0; i < sinks.size(); ++i) {
    const Buffer& buffer = trial.buffers[i];
    if (buffer.is_output || whole) bytes_downloaded_ += buffer.bytes();
    if (!buffer.is_output) continue;
    sinks[i] = std::make_unique<ArraySink>(
        buffer, folder.empty() ? Path() : folder / spec_.files[i].output, spec_.print, clock_);
  }

  Inspection reports = blank_inspection(spec_);
  std::vector<Inspection> by_thread(thread_count());
  for_each_piece(sinks, [&](const Piece& piece) {
    const std::size_t i = piece.buffer;
    if (whole && piece.chunk == 0 && guarded_) {
      clock_.during(Stage::verify,
                    [&] { check_guards(i, device_.channel(piece.thread), reports[i]); });
    }
    if (piece.bytes == 0 || !(whole || sinks[i])) return;
    Inspection& own = by_thread[piece.thread];
    if (own.empty()) own = blank_inspection(spec_);
    inspect_piece(trial, depth, piece, own[i], sinks[i].get());
  });

  for (std::size_t i = 0; i < reports.size(); ++i) {
    for (const Inspection& part : by_thread) {
      if (part.empty()) continue;
      reports[i].findings.merge(part[i].findings);
      reports[i].poison.merge(part[i].poison);
    }
    if (sinks[i]) reports[i].record = sinks[i]->finish();
  }
  return reports;
}

Inspection Rig::inspect_guards() {
  Inspection reports = blank_inspection(spec_);
  for (std::size_t i = 0; i < reports.size(); ++i) check_guards(i, device_.channel(0), reports[i]);
  return reports;
}

}  // namespace gridrun
