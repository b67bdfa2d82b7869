// %tid, %clock and the like, and addresses that depend on the depth of the call.
#include <fmt/format.h>

#include <algorithm>
#include <functional>
#include <unordered_map>

#include "ptx/execute/grid.hpp"
#include "ptx/instructions/instructions.hpp"

namespace gridrun::ptx {
namespace {

constexpr std::uint64_t cycles_per_step = 8;
constexpr std::uint64_t cycles_per_nanosecond = 2;

// The same in every lane. `axis` is 0, 1 or 2 for a name that ends in .x, .y or .z.
using WarpValue = std::uint64_t (*)(const Warp& warp, unsigned axis);

std::uint64_t along(const Dim3& extent, unsigned axis) {
  return std::array{extent.x, extent.y, extent.z}.at(axis);
}

// Time passes with the instructions that a warp executes, so it is the same on every run.
std::uint64_t cycles(const Warp& warp, unsigned) {
  return ((warp.block.steps + warp.steps_since_chosen()) * cycles_per_step) +
         (warp.block.nanoseconds_slept * cycles_per_nanosecond);
}

std::uint64_t nanoseconds(const Warp& warp, unsigned) {
  return cycles(warp, 0) / cycles_per_nanosecond;
}

template <std::uint64_t value>
std::uint64_t always(const Warp&, unsigned) {
  return value;
}

std::uint64_t block_index(const Warp& warp, unsigned axis) { return warp.block.index.at(axis); }

std::uint64_t grid_extent(const Warp& warp, unsigned axis) {
  return along(warp.grid.launch.shape.grid, axis);
}

WarpValue find_warp_value(std::string_view name) {
  static const std::unordered_map<std::string_view, WarpValue> values{
      {"%ntid",
       [](const Warp& w, unsigned axis) { return along(w.grid.launch.shape.block, axis); }},
      {"%ctaid", block_index},
      {"%nctaid", grid_extent},
      {"%warpid", [](const Warp& w, unsigned) -> std::uint64_t { return w.number; }},
      {"%nwarpid", always<limits::threads_per_multiprocessor / warp_size>},
      {"%smid",
       [](const Warp& w, unsigned) { return w.block.order.block % limits::multiprocessors; }},
      {"%nsmid", always<limits::multiprocessors>},
      {"%gridid", always<1>},
      {"%clock", cycles},
      {"%clock64", cycles},
      {"%clock_hi", [](const Warp& w, unsigned) { return cycles(w, 0) >> 32; }},
      {"%globaltimer", nanoseconds},
      {"%globaltimer_lo", nanoseconds},
      {"%globaltimer_hi", [](const Warp& w, unsigned) { return nanoseconds(w, 0) >> 32; }},
      {"%dynamic_smem_size",
       [](const Warp& w, unsigned) { return w.grid.launch.shape.shared_bytes; }},
      {"%total_smem_size",
       [](const Warp& w, unsigned) {
         return round_up(w.grid.kernel.static_shared_bytes() + w.grid.launch.shape.shared_bytes,
                         128);
       }},
      // Cooperative groups look for the grid's barrier here.
      {"%envreg1", [](const Warp& w, unsigned) { return w.grid.grid_workspace >> 32; }},
      {"%envreg2", [](const Warp& w, unsigned) { return w.grid.grid_workspace & 0xFFFF'FFFF; }},
      // Each block is a cluster of one.
      {"%clusterid", block_index},
      {"%nclusterid", grid_extent},
      {"%cluster_ctaid", always<0>},
      {"%cluster_nctaid", always<1>},
      {"%cluster_ctarank", always<0>},
      {"%cluster_nctarank", always<1>},
  };
  const auto found = values.find(name);
  return found == values.end() ? nullptr : found->second;
}

using LaneValue = std::uint64_t (*)(unsigned lane);

LaneValue find_lane_value(std::string_view name) {
  static const std::unordered_map<std::string_view, LaneValue> values{
      {"%laneid", [](unsigned lane) -> std::uint64_t { return lane; }},
      {"%lanemask_eq", [](unsigned lane) -> std::uint64_t { return lane_bit(lane); }},
      {"%lanemask_lt", [](unsigned lane) -> std::uint64_t { return ~(all_lanes << lane); }},
      {"%lanemask_le", [](unsigned lane) -> std::uint64_t { return all_lanes >> (31 - lane); }},
      {"%lanemask_ge", [](unsigned lane) -> std::uint64_t { return all_lanes << lane; }},
      {"%lanemask_gt", [](unsigned lane) -> std::uint64_t { return ~(all_lanes >> (31 - lane)); }},
      {"%is_explicit_cluster", [](unsigned) -> std::uint64_t { return 0; }},
  };
  const auto found = values.find(name);
  return found == values.end() ? nullptr : found->second;
}

class ReadWarpValue final : public Instruction {
 public:
  ReadWarpValue(Slot result, WarpValue value, unsigned argument)
      : result_(result), value_(value), argument_(argument) {}

  void execute(Warp& warp, LaneMask) const override {
    warp.frame().fill(result_, all_lanes, value_(warp, argument_));
  }

 private:
  Slot result_;
  WarpValue value_;
  unsigned argument_;
};

class ReadThreadIndex final : public Instruction {
 public:
  ReadThreadIndex(Slot result, unsigned axis) : result_(result), axis_(axis) {}

  void execute(Warp& warp, LaneMask) const override {
    std::memcpy(warp.frame().row<void>(result_), &warp.thread_index.at(axis_),
                sizeof(Lanes<std::uint32_t>));
  }

 private:
  Slot result_;
  unsigned axis_;
};

}  // namespace

std::optional<Slot> read_special_register(Decoder& decoder, std::string_view name,
                                          syntax::Type type) {
  if (const LaneValue value = find_lane_value(name)) {
    Lanes<std::uint64_t> values{};
    for (unsigned lane = 0; lane < warp_size; ++lane) values[lane] = value(lane);
    return decoder.names().constant(values, type.bits);
  }
  if (name == "%reserved_smem_offset_1") {  // scratch space for tiles of several warps
    const SharedArray array{"the toolkit's shared memory", limits::reserved_shared_per_block, false,
                            true};
    return decoder.constant(decoder.linkage().shared_address(&decoder.kernel(), array), type.bits);
  }
  const bool has_axis = name.ends_with(".x") || name.ends_with(".y") || name.ends_with(".z");
  const unsigned axis = has_axis ? name.back() - 'x' : 0;
  if (has_axis) name.remove_suffix(2);
  const WarpValue value = find_warp_value(name);
  if (type.bits == 1 || (!value && (name != "%tid" || type.bits == 64))) return std::nullopt;
  const Slot slot = decoder.names().new_register(type.bits);
  if (value) {
    decoder.add(std::make_unique<ReadWarpValue>(slot, value, axis));
  } else {
    decoder.add(std::make_unique<ReadThreadIndex>(slot, axis));
  }
  return slot;
}

Made make_frame_address(Slot result, bool of_locals, std::uint64_t offset) {
  const WarpValue in_locals = [](const Warp& warp, unsigned at) {
    return warp.frame().locals.address - local_window + at;
  };
  const WarpValue in_parameters = [](const Warp& warp, unsigned at) {
    return warp.frame().parameters.address - local_window + at;
  };
  return std::make_unique<ReadWarpValue>(result, of_locals ? in_locals : in_parameters, offset);
}

}  // namespace gridrun::ptx
