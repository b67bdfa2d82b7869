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

// An input's stretch as it was uploaded: held in memory, or else made again.
ConstBytes original_stretch(const Trial& trial, std::size_t index, std::uint64_t first,
                            std::size_t bytes) {
  const Buffer& input = trial.buffers[index];
  if (trial.held[index])
    return trial.held[index]->bytes().subspan(first * size_of(input.dtype), bytes);
  const Bytes remade = thread_scratch(index + 1, bytes);
  input.source->read(first, remade);
  return remade;
}

Inspection blank_inspection(const Trial& trial) {
  Inspection reports;
  for (const Buffer& buffer : trial.buffers) reports.push_back({{buffer.dtype, buffer.shape}});
  return reports;
}

}  // namespace

Inspection Rig::inspect(const Trial& trial, Depth depth, const Path& folder) {
  const bool checks = depth == Depth::everything;
  const std::size_t count = buffers_.size();
  std::vector<std::unique_ptr<ArraySink>> sinks(count);
  for (std::size_t i = 0; i < count; ++i) {
    const Buffer& buffer = trial.buffers[i];
    if (buffer.is_output || checks) bytes_downloaded_ += buffer.bytes();
    if (!buffer.is_output) continue;
    sinks[i] = std::make_unique<ArraySink>(
        buffer, folder.empty() ? Path() : folder / spec_.files[i].output, spec_.print, clock_);
  }

  std::vector<Inspection> by_thread(thread_count());
  const std::uint64_t step = chunk_elements();
  for_each_chunk(longest_buffer(), step, sinks,
                 [&](std::uint64_t chunk, std::uint64_t first, unsigned thread) {
                   if (by_thread[thread].empty()) by_thread[thread] = blank_inspection(trial);
                   std::vector<ConstBytes> inputs;
                   for (std::size_t i = 0; i < count; ++i) {
                     const Buffer& buffer = trial.buffers[i];
                     if (first >= buffer.count() || !(buffer.is_output || checks)) continue;
                     const std::size_t size = size_of(buffer.dtype);
                     const ConstBytes found = clock_.during(Stage::download, [&] {
                       return device_.channel(thread).fetch(
                           buffers_[i] + (first * size),
                           std::min(step, buffer.count() - first) * size);
                     });
                     BufferReport& report = by_thread[thread][i];
                     clock_.during(Stage::verify, [&] {
                       if (!buffer.is_input()) report.poison.count(buffer.dtype, found);
                       if (!checks) return;
                       if (buffer.is_output)
                         return report.findings.check(trial.expectations[i], first, inputs, found,
                                                      thread_scratch(0, found.size()));
                       const ConstBytes original = original_stretch(trial, i, first, found.size());
                       report.findings.compare(first, found, original);
                       if (spec_.operation->streams_inputs()) inputs.push_back(original);
                     });
                     if (sinks[i]) sinks[i]->take(chunk, first, found);
                   }
                 });

  Inspection reports = blank_inspection(trial);
  for (std::size_t i = 0; i < count; ++i) {
    for (const Inspection& part : by_thread) {
      if (part.empty()) continue;
      reports[i].findings.merge(part[i].findings);
      reports[i].poison.merge(part[i].poison);
    }
    if (sinks[i]) reports[i].record = sinks[i]->finish();
  }
  return reports;
}

}  // namespace gridrun
