// One instruction, written both as a PTX kernel and as a call of the interpreter's arithmetic, with
// inputs for the two. A GPU runs the kernel once; its digest then holds the interpreter to its
// bits.
#pragma once

#include <functional>
#include <map>
#include <random>
#include <span>
#include <string>
#include <vector>

#include "ptx/arithmetic/arithmetic.hpp"

namespace gridrun::ptx::proof {

using arithmetic::Bits;
using arithmetic::lane_count;
using Random = std::mt19937_64;

struct Proof {
  std::string id;
  int warps;  // that the digest covers
  int inputs_per_thread;
  int outputs_per_thread;
  // PTX that reads 64-bit words at %in and writes them at %out. A block is one warp.
  std::string body;
  // Proofs with one key have the same inputs. Without a key, more warps would show nothing new.
  std::string input_key;
  std::function<void(Random&, int warp, std::span<Bits> inputs)> make_inputs;
  // Empty if only the whole interpreter can run the kernel.
  std::function<void(std::span<const Bits> inputs, std::span<Bits> outputs)> run_warp;
  bool slow = false;  // covers all 2^32 inputs
};

void add_instruction_proofs(std::vector<Proof>& proofs);
void add_matrix_proofs(std::vector<Proof>& proofs);
void add_kernel_proofs(std::vector<Proof>& proofs);
std::vector<Proof> all_proofs();

// The kernels are named proof0, proof1 and so on.
std::string module_text(std::span<const Proof> proofs);

// Keeps what it makes, since most instructions share their inputs.
class InputMaker {
 public:
  const std::vector<Bits>& inputs(const Proof& proof, int warps);

 private:
  std::map<std::pair<std::string, int>, std::vector<Bits>> made_;
};

std::vector<Bits> run_on_cpu(const Proof& proof, std::span<const Bits> inputs);
// Throws if the interpreter reports an error.
std::vector<Bits> run_interpreted(const Proof& proof, std::span<const Bits> inputs);
std::string digest_of(std::span<const Bits> outputs);

// Lines of a digest, a space and an id.
std::map<std::string, std::string> read_digests(const std::string& path);

// An edge case or a random value, of one element or a packed pair.
Bits pick_value(Random& random, const arithmetic::Type& type);
// A float within a few binades of 1.
Bits pick_moderate(Random& random, arithmetic::FloatFormat format, int binades);

// Of each source, and then of the carry if the form reads it.
std::vector<arithmetic::Type> operand_types(const arithmetic::Form& form);
// Some operands are made to equal or to cancel others, or nearly so.
void pick_operands(Random& random, std::span<const arithmetic::Type> types,
                   std::span<Bits> operands);

// A register for each width; a predicate has 1 bit.
std::string register_name(int width, int number);

// The registers of one operand, as the interpreter lays them out.
class Register {
 public:
  explicit Register(int width = 32) : width_(width) {}
  void* data();
  [[nodiscard]] Bits get(int lane) const;
  void set(int lane, Bits value);
  bool operator==(const Register&) const = default;

 private:
  int width_;
  arithmetic::LaneMask mask_ = 0;
  std::array<std::uint32_t, lane_count> narrow_{};
  std::array<std::uint64_t, lane_count> wide_{};
};

}  // namespace gridrun::ptx::proof
