#include "execute/causes.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace gridrun {
namespace {

// Results that are not repeatable may move by this many times their tolerance, as sums by atomics
// do, and still be the same result.
constexpr double rounding_margin = 10;

// `after` is what the device holds now.
bool has_moved(const LoadedCase& loaded, const TestData& data, std::size_t buffer,
               const BufferReadback& before, const BufferReadback& after) {
  const Criterion& criterion = data.criteria[buffer];
  if (before.record.digest == after.record.digest) return false;
  if (is_repeatable(loaded.spec)) return true;
  if (!criterion.has_values()) return !criterion.pinned_digest.empty();
  if (criterion.needs_equal_bits() ||
      after.mismatches.margin > before.mismatches.margin + rounding_margin) {
    return true;
  }
  const Dtype dtype = before.mismatches.dtype;
  const auto value_of = [&](std::uint64_t bits) {
    return element_at(dtype, std::as_bytes(std::span(&bits, 1)), 0);
  };
  const auto has_changed = [&](const WrongElement& element) {
    const Number now =
        value_of(fetch_bits(loaded, loaded.buffers.start(buffer), dtype, element.index));
    return criterion.expected.error_ratio(element.index, now, value_of(element.got_bits)) >
           rounding_margin;
  };
  // Far beyond the tolerance, rounding cannot change how many are wrong by much.
  const auto [fewer, more] = std::minmax(before.mismatches.wrong, after.mismatches.wrong);
  return (before.mismatches.margin > 10 * rounding_margin && more > fewer + (fewer / 100)) ||
         std::ranges::any_of(before.mismatches.examples, has_changed);
}

// One more launch, and the first output that it moved.
struct Relaunch {
  Readback seen;
  std::optional<std::size_t> moved;

  [[nodiscard]] bool is_right() const {
    return std::ranges::none_of(seen.buffers,
                                [](const BufferReadback& it) { return it.mismatches.wrong > 0; });
  }
};

Relaunch relaunch(LoadedCase& loaded, const TestData& data, const Readback& before,
                  Poison poison = Poison::first, SharedMemory shared = SharedMemory::poison) {
  launch_for_checking(loaded, poison, shared);
  Relaunch again{read_back_and_compare(loaded, data)};
  for (const OutputCheck& check : loaded.spec.checks) {
    const std::size_t i = check.buffer;
    if (!again.moved && has_moved(loaded, data, i, before.buffers[i], again.seen.buffers[i])) {
      again.moved = i;
    }
  }
  return again;
}

bool find_stray_read(LoadedCase& loaded, const TestData& data, const Readback& seen,
                     Failure& failure) {
  const std::vector<Buffer>& buffers = loaded.spec.buffers;
  for (std::size_t i = 0; i < buffers.size() && buffers[i].is_input(); ++i) {
    for (const std::size_t side : {1, 0}) {
      loaded.buffers.vary_guard(i, side);
      const Relaunch again = relaunch(loaded, data, seen);
      loaded.buffers.set_guards();
      if (!again.moved) continue;
      failure = {
          Reason::out_of_bounds,
          fmt::format("the kernel reads {} '{}' {}: '{}' changes with what lies there.\n{}",
                      side == 1 ? "past the end of" : "before the start of", buffers[i].name,
                      format_shape(buffers[i].shape), buffers[*again.moved].name, failure.message)};
      return true;
    }
  }
  return false;
}

bool find_read_of_output(LoadedCase& loaded, const TestData& data, const Readback& seen,
                         Failure& failure) {
  const Relaunch over_zeros = relaunch(loaded, data, seen, Poison::zeros);
  // An element that is never written follows the poison too, and that is no read.
  if (!over_zeros.moved || (failure.reason == Reason::unwritten && !over_zeros.is_right())) {
    return false;
  }
  const std::string& name = loaded.spec.buffers[*over_zeros.moved].name;
  if (failure.reason == Reason::unwritten) {
    failure.message += fmt::format(
        "\nover zeros the result is right. If the kernel adds to '{}', or needs it cleared, list "
        "it under inputs too, as {{constant: 0}}",
        name);
    return true;
  }
  failure.message += fmt::format("\nthe kernel reads '{}' before it writes it", name);
  if (!over_zeros.is_right()) return true;
  failure.message +=
      relaunch(loaded, data, seen, Poison::second).is_right()
          ? ". Any finite value there gives the right result, but 0 times NaN is NaN: skip the "
            "read where its factor is 0"
          : ", and over zeros the result is right. If it is meant to add to it, list it under "
            "inputs too, as {constant: 0}";
  return true;
}

bool find_unset_shared(LoadedCase& loaded, const TestData& data, const Readback& seen,
                       Failure& failure) {
  if (!relaunch(loaded, data, seen, Poison::first, SharedMemory::zeros).moved) return false;
  failure.message +=
      "\nthe kernel reads shared memory that it has not written: the result changes with what an "
      "earlier kernel left there";
  return true;
}

}  // namespace

bool check_repeatability(LoadedCase& loaded, const TestData& data, const Readback& seen,
                         Failure& failure) {
  // A race may give the same result twice, so a quick case gets several tries.
  const Stopwatch elapsed;
  for (int repeat = 0; repeat == 0 || (repeat < 8 && elapsed.seconds() < 0.5); ++repeat) {
    const Relaunch again = relaunch(loaded, data, seen);
    if (!again.moved) continue;
    const std::uint64_t wrong = again.seen.buffers[*again.moved].mismatches.wrong;
    failure.reason = Reason::unstable;
    failure.message += fmt::format(
        "\nlaunched again, '{}' came out differently{}: a race, or the hardware",
        loaded.spec.buffers[*again.moved].name, wrong > 0 ? fmt::format(" ({} wrong)", wrong) : "");
    return false;
  }
  return true;
}

bool find_cause(LoadedCase& loaded, const TestData& data, const Readback& seen, Failure& failure) {
  if (failure.reason == Reason::unwritten) return find_read_of_output(loaded, data, seen, failure);
  return (loaded.spec.options.rules >= 2 && find_stray_read(loaded, data, seen, failure)) ||
         find_read_of_output(loaded, data, seen, failure) ||
         find_unset_shared(loaded, data, seen, failure);
}

}  // namespace gridrun
