// Hashes an array and writes its file while its chunks flow past.
#pragma once

#include <memory>

#include "array/digest.hpp"
#include "base/parallel.hpp"
#include "case/result.hpp"
#include "execute/stage_clock.hpp"
#include "formats/array_writer.hpp"

namespace gridrun {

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
  // Why the file could not be written, if it could not. The digest is made all the same, so that a
  // full disk cannot lose a case's failure.
  [[nodiscard]] const std::string& write_error() const { return write_error_; }

 private:
  // Unless an earlier write has failed.
  void try_writing(const std::function<void()>& write);

  Dtype dtype_;
  std::uint64_t printed_;
  StageClock& clock_;
  ArrayRecord record_;
  Hasher hasher_;
  OrderedSection hashing_;
  std::unique_ptr<ArrayWriter> writer_;
  std::optional<Hasher> text_hasher_;
  OrderedSection writing_;
  std::string write_error_;
};

// A parallel_for whose tasks feed `sinks`, some of which may be null.
void feed_sinks(std::span<const std::unique_ptr<ArraySink>> sinks, std::uint64_t tasks,
                const std::function<void(std::uint64_t index, unsigned thread)>& task);

// Writes a buffer's source to `file`, and nothing else. Throws MachineFailure.
ArrayRecord write_array(const Buffer& input, const Path& file);

}  // namespace gridrun
