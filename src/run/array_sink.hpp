#pragma once

#include <memory>

#include "array/digest.hpp"
#include "base/parallel.hpp"
#include "formats/array_writer.hpp"
#include "ops/operation.hpp"
#include "run/stage_clock.hpp"

namespace gridrun {

// What a record says about one array.
struct ArrayRecord {
  std::string digest;
  Path file;                // if it was written
  std::string file_digest;  // of a text file's bytes
  std::vector<std::string> first_elements;
};

// Takes an array's chunks from a parallel_for, in any order, and hashes and writes them in order.
class ArraySink {
 public:
  // An empty `file` writes nothing. The first `printed` elements are kept as text.
  ArraySink(const Buffer& buffer, const Path& file, std::uint64_t printed, StageClock& clock);

  void take(std::uint64_t chunk, std::uint64_t first, ConstBytes elements);
  // For a task that fails: releases the others.
  void abandon();
  // Puts the file in place.
  ArrayRecord finish();

 private:
  Dtype dtype_;
  std::uint64_t printed_;
  StageClock& clock_;
  ArrayRecord record_;
  Hasher hasher_;
  Turnstile hashing_;
  std::unique_ptr<ArrayWriter> writer_;
  std::optional<Hasher> text_hasher_;
  Turnstile writing_;
};

// A parallel_for whose tasks feed `sinks`, some of which may be null.
void feed_sinks(std::span<const std::unique_ptr<ArraySink>> sinks, std::uint64_t tasks,
                const std::function<void(std::uint64_t index, unsigned thread)>& task);

// Writes an input to `file`, and nothing else.
ArrayRecord write_input(const Buffer& input, const Path& file);

}  // namespace gridrun
