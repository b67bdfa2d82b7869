// The warp-wide matrix instructions. Their arithmetic and layouts are in ptx/matrix.
#include <fmt/format.h>

#include <algorithm>
#include <cstring>
#include <utility>

#include "ptx/execute/access.hpp"
#include "ptx/execute/grid.hpp"
#include "ptx/instructions/instructions.hpp"
#include "ptx/matrix/matrix.hpp"

namespace gridrun::ptx {
namespace {

// All 32 lanes must come to the same instruction.
class WholeWarp : public Meeting {
 public:
  void execute(Warp& warp, LaneMask lanes) const final { warp.wait(*this, lanes); }
  [[nodiscard]] LaneMask members(const Frame&, unsigned) const final { return all_lanes; }

  void meet(Warp& warp, std::span<const Split> parts) const final {
    if (parts[0].lanes != all_lanes || parts[0].frame != &warp.frame()) {
      warp.stop(Ending::trap, first_lane(parts[0].lanes), "waits",
                fmt::format("'{}' needs all 32 lanes of a warp together", name));
    }
    run(warp);
  }

 protected:
  explicit WholeWarp(Decoder& decoder) {
    name = decoder.name();
    decoder.modifiers().take_rest();
  }

 private:
  virtual void run(Warp& warp) const = 0;
};

class Multiply final : public WholeWarp {
 public:
  explicit Multiply(Decoder& decoder)
      : WholeWarp(decoder), operation_(matrix::find_operation(decoder.name())) {
    const syntax::Type type = operation_.wide ? b64_type : b32_type;
    for (const auto& result : decoder.scalars(decoder.next(), operation_.result_count)) {
      results_.push_back(decoder.result(result, type));
    }
    while (decoder.peek()) {
      const syntax::Operand& operand = decoder.next();
      for (const auto& source : decoder.scalars(operand, std::max(operand.items.size(), 1UL))) {
        sources_.push_back(decoder.source(source, type));
      }
    }
    if (std::cmp_not_equal(sources_.size(), operation_.source_count)) {
      throw PtxError(fmt::format("'{}' takes {} registers", name, operation_.source_count));
    }
  }

 private:
  void run(Warp& warp) const override {
    Frame& frame = warp.frame();
    std::vector<void*> results;
    std::vector<const void*> sources;
    results.reserve(results_.size());
    sources.reserve(sources_.size());
    // An unset row or column spoils only its own results, which a kernel may well not store. So
    // the results count as unset only if a register is unset in every lane.
    Unset unset;
    for (const Slot source : sources_) {
      sources.push_back(frame.row<void>(source));
      if (frame.unset(source).lanes == all_lanes) unset = frame.unset(source);
    }
    for (const Slot result : results_) results.push_back(frame.row<void>(result));
    operation_.run(results, sources);
    for (const Slot result : results_) warp.define(frame, result, all_lanes, unset);
  }

  matrix::Operation operation_;
  std::vector<Slot> results_;
  std::vector<Slot> sources_;
};

class MoveMatrix final : public WholeWarp {
 public:
  MoveMatrix(Decoder& decoder, Space space, bool loads)
      : WholeWarp(decoder),
        transfer_(matrix::find_transfer(decoder.name())),
        loads_(loads),
        strided_(decoder.modifiers().opcode() == "wmma") {
    const syntax::Type type = transfer_.wide ? b64_type : b32_type;
    if (!loads_) address_ = decoder.next_address(space);
    for (const auto& part : decoder.scalars(decoder.next(), transfer_.register_count)) {
      registers_.push_back(loads_ ? decoder.result(part, type) : decoder.source(part, type));
    }
    if (loads_) address_ = decoder.next_address(space);
    stride_ = strided_ && decoder.peek() ? decoder.next_source(b32_type)
                                         : decoder.constant(transfer_.default_stride, 32);
    const unsigned element_size = std::max(transfer_.element_bits / 8, 1);
    site_ = &decoder.add_site({.reads = loads_, .writes = !loads_, .element_size = element_size},
                              address_.space);
    for (const matrix::Piece& piece : transfer_.pieces) add_to_round(piece);
  }

 private:
  // Pieces that go to the same bytes of one register, in different lanes: one ordinary access.
  struct Round {
    matrix::Piece like;
    LaneMask lanes = 0;
    Lanes<matrix::Piece> pieces{};
  };

  void add_to_round(const matrix::Piece& piece) {
    auto round = std::ranges::find_if(rounds_, [&](const Round& other) {
      return other.like.register_index == piece.register_index && other.like.size == piece.size &&
             other.like.byte_in_register == piece.byte_in_register &&
             !has_lane(other.lanes, piece.lane);
    });
    if (round == rounds_.end()) round = rounds_.insert(round, {piece});
    round->lanes |= lane_bit(piece.lane);
    round->pieces[piece.lane] = piece;
    rows_ = std::max(rows_, piece.row + 1U);
  }

  [[nodiscard]] Lanes<Address> row_addresses(Warp& warp) const {
    const LaneMask given = strided_ ? 1 : all_lanes >> (warp_size - rows_);
    Lanes<Address> rows = Access(warp, address_, *site_, 1, given).addresses;
    const std::uint64_t stride = warp.frame().value(stride_, 0) * transfer_.element_bits / 8;
    for (unsigned row = 0; row < rows_; ++row) {
      if (strided_) rows.at(row) = rows[0] + (row * stride);
      if (rows[row] % transfer_.row_alignment == 0) continue;
      warp.stop(Ending::misaligned_access, strided_ ? 0 : row, site_->verb(),
                fmt::format("a matrix's row is not aligned to {} bytes", transfer_.row_alignment));
    }
    return rows;
  }

  void run(Warp& warp) const override {
    Frame& frame = warp.frame();
    const Lanes<Address> rows = row_addresses(warp);
    // Which lane touches which element is the hardware's business, so the lanes act as one.
    warp.order.synchronise(all_lanes, all_lanes);
    for (const Round& round : rounds_) {
      const unsigned size = round.like.size;
      const Slot slot = registers_[round.like.register_index];
      std::byte* row = frame.row<std::byte>(slot) + round.like.byte_in_register;
      const std::size_t register_bytes = transfer_.wide ? 8 : 4;
      Access access(*site_, address_.space, size, round.lanes);
      AccessBytes bytes;
      AccessStates states;
      for (unsigned lane = 0; lane < warp_size; ++lane) {
        access.addresses[lane] = rows[round.pieces[lane].row] + round.pieces[lane].byte_in_row;
        if (!loads_)
          std::memcpy(&bytes[std::size_t{lane} * size], row + (lane * register_bytes), size);
      }
      if (!loads_) {
        states.mark(size, 0, size, frame.unset(slot));
        store(warp, access, bytes.data(), states);
        continue;
      }
      load(warp, access, bytes.data(), states);
      for (const unsigned lane : EachLane(round.lanes)) {
        std::memcpy(row + (lane * register_bytes), &bytes[std::size_t{lane} * size], size);
      }
      warp.define(frame, slot, round.lanes, states.unset_at(size, 0, size));
    }
    warp.order.synchronise(all_lanes, all_lanes);
  }

  matrix::Transfer transfer_;
  bool loads_;
  bool strided_;
  AddressOperand address_;
  Slot stride_;
  const Site* site_ = nullptr;
  std::vector<Slot> registers_;
  std::vector<Round> rounds_;
  unsigned rows_ = 1;
};

}  // namespace

Made make_matrix(Decoder& decoder) {
  Modifiers& modifiers = decoder.modifiers();
  const bool loads = modifiers.opcode() == "ldmatrix" || modifiers.take("load");
  if (loads || modifiers.opcode() == "stmatrix" || modifiers.take("store")) {
    return std::make_unique<MoveMatrix>(decoder, modifiers.take_space(), loads);
  }
  return std::make_unique<Multiply>(decoder);
}

}  // namespace gridrun::ptx
