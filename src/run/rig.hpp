#pragma once

#include "run/array_sink.hpp"
#include "run/trial.hpp"
#include "verify/findings.hpp"
#include "verify/poison.hpp"

namespace gridrun {

// What one look at device memory found in one buffer: against the expectation for an output, and
// against the original for an input.
struct BufferReport {
  Findings findings;
  PoisonCensus poison;
  ArrayRecord record;  // an output's
  // The zones before and after it, if they changed.
  std::array<std::optional<Findings>, 2> guards;
};
using Inspection = std::vector<BufferReport>;

// A case's buffers on a device, between their guard zones, and its kernel ready to launch.
class Rig {
 public:
  // Throws CaseFailure before it allocates if the device lacks the memory. Without `guarded`, each
  // buffer is an allocation of its exact size, for a sanitizer to watch.
  Rig(Device& device, const Case& spec, StageClock& clock, Heartbeat& heartbeat,
      bool guarded = true);

  // The same refusal, for a caller that would rather know before it prepares a trial.
  static void require_memory(Device& device, const Case& spec);

  [[nodiscard]] Device& device() const { return device_; }
  [[nodiscard]] const Case& spec() const { return spec_; }
  [[nodiscard]] const std::optional<LaunchShape>& launch_shape() const { return shape_; }
  [[nodiscard]] std::byte* buffer(std::size_t index) const { return buffers_[index]; }
  // Room for a copy of an output, in a case that soaks.
  [[nodiscard]] std::byte* spare(std::size_t index) const { return spares_[index]; }
  [[nodiscard]] std::uint64_t bytes_uploaded() const { return bytes_uploaded_; }
  [[nodiscard]] std::uint64_t bytes_downloaded() const { return bytes_downloaded_; }

  // Sets the guard zones and inputs. Inputs that the job saves go to `folder`, unless it is empty.
  std::vector<ArrayRecord> upload(const Trial& trial, const Path& folder);

  // Restores what is updated in place, then launches. Returns the kernel's milliseconds.
  double launch(std::optional<Poison> poison, bool cold_cache = false);

  Inspection inspect_guards();

  enum class Depth : std::uint8_t { outputs_unchecked, everything };
  // Streams device memory back. Outputs are hashed, and written to `folder` unless it is empty.
  Inspection inspect(const Trial& trial, Depth depth, const Path& folder = {});

 private:
  [[nodiscard]] LaunchRequest request(Queue queue) const;
  // A stretch of one buffer, and the thread that handles it.
  struct Piece {
    std::size_t buffer;
    std::uint64_t chunk;
    std::uint64_t first;  // element
    std::size_t offset;
    std::size_t bytes;
    unsigned thread;
  };
  using Sinks = std::vector<std::unique_ptr<ArraySink>>;

  // On all cores. Every buffer has a first piece, even an empty one. Unless the case holds its
  // inputs, one thread takes a chunk's pieces in the buffers' order.
  void for_each_piece(const Sinks& sinks, const std::function<void(const Piece&)>& visit);
  void inspect_piece(const Trial& trial, Depth depth, const Piece& piece, BufferReport& report,
                     ArraySink* sink);

  [[nodiscard]] std::byte* guard_zone(std::size_t buffer, std::size_t side) const;
  void set_guards(std::size_t buffer, Channel& channel);
  void check_guards(std::size_t buffer, Channel& channel, BufferReport& report);

  Device& device_;
  const Case& spec_;
  StageClock& clock_;
  Heartbeat& heartbeat_;
  bool guarded_;
  std::vector<std::byte*> buffers_;
  std::vector<std::byte*> originals_;  // of buffers that are updated in place
  std::vector<std::byte*> spares_;
  std::byte* workspace_ = nullptr;
  std::optional<LaunchShape> shape_;
  std::uint64_t bytes_uploaded_ = 0;
  std::uint64_t bytes_downloaded_ = 0;
};

// Throws CaseFailure, saying what the case needs and what is free.
void require_host_memory(const Case& spec, bool on_gpu);

}  // namespace gridrun
