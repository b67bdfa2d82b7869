// Proofs of the matrix instructions' sums and layouts.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cstring>

#include "ptx/arithmetic/syntax.hpp"
#include "ptx/matrix/fragment.hpp"
#include "ptx/matrix/matrix.hpp"
#include "ptx_arithmetic/proof/proof.hpp"

namespace gridrun::ptx::proof {
namespace {

using arithmetic::Type;

// `count` registers, as one operand.
std::string register_list(int width, int first, int count) {
  std::vector<std::string> names;
  for (int i = first; i < first + count; ++i) names.push_back(register_name(width, i));
  return fmt::format("{{{}}}", fmt::join(names, ", "));
}

std::string load_all(int width, int count) {
  std::string text;
  for (int i = 0; i < count; ++i)
    text += fmt::format("ld.global.b{0} %b{0}_{1}, [%in+{2}];\n", width, i, 8 * i);
  return text;
}

std::string store_all(int width, int first, int count) {
  std::string text;
  for (int i = 0; i < count; ++i) {
    text += fmt::format("st.global.b{0} [%out+{1}], %b{0}_{2};\n", width, 8 * i, first + i);
  }
  return text;
}

// Warps take turns at narrow, wide, tiny, sparse and special values, or sums that overflow.
Bits pick_factor(Random& random, const Type& type, int warp) {
  if (!type.is_float()) {
    const bool near_limit = type.width == 32 && warp % 2 == 1;
    return near_limit ? 0x80000000 + (random() % 2048) - 1024 : random();
  }
  const auto format = type.format == arithmetic::tf32 ? arithmetic::f32 : type.format;
  const Bits moderate =
      pick_moderate(random, format, warp % 8 < 2 ? 1 : std::min(6, format.bias() - 1));
  const Bits rare = random() % 32;
  switch (warp % 8) {
    case 3: return moderate & ~(format.infinity() << 2 & format.infinity());
    case 4: return rare < 24 ? moderate & format.sign() : moderate & ~format.one();
    case 5: return rare < 2 ? pick_value(random, {type.kind, type.width, 1, format}) : moderate;
    case 6:
      return rare < 28 ? moderate & format.sign()
                       : pick_value(random, {type.kind, type.width, 1, format});
    case 7: return moderate & ~arithmetic::low_bits(format.fraction_bits - 1);
    default: return moderate;
  }
}

Bits pick_register(Random& random, const Type& type, int warp) {
  Bits word = 0;
  for (int shift = 0; shift < 32; shift += type.width) {
    word |= (pick_factor(random, type, warp) & arithmetic::low_bits(type.width)) << shift;
  }
  return word;
}

// The types of a, b and c, each with its count of registers.
std::vector<std::pair<Type, int>> product_sources(const std::string& name, int total) {
  if (name.starts_with("movmatrix")) return {{{arithmetic::Kind::bits, 16}, 1}};
  std::vector<Type> types;
  matrix::Shape shape{};
  for (const std::string_view word : arithmetic::split_words(name, '.')) {
    if (const auto type = arithmetic::type_named(word)) types.push_back(*type);
    if (word.starts_with('m') && word != "mma") shape = matrix::parse_shape(word);
  }
  if (types.size() == 2) {
    const Type half{arithmetic::Kind::floating, 16, 1, arithmetic::f16};
    return {{half, 8}, {half, 8}, {types[1], total - 16}};
  }
  const int products = shape.k == 4 && types[1].width == 16 ? 4 : 1;
  const int bits = products * shape.k * std::min<int>(types[1].width, 32);
  const int a = shape.m * bits / 1024;
  const int b = shape.n * bits / 1024;
  return {{types[1], a}, {types[2], b}, {types[3], total - a - b}};
}

Proof product_proof(const std::string& name) {
  const matrix::Operation operation = matrix::find_operation(name);
  const int width = operation.wide ? 64 : 32;
  const int reads = operation.source_count;
  const int writes = operation.result_count;
  Proof proof{name, 32, reads, writes};
  std::vector<std::string> operands{register_list(width, reads, writes)};
  std::vector<Type> types;
  for (const auto& [type, count] : product_sources(name, reads)) {
    operands.push_back(register_list(width, static_cast<int>(types.size()), count));
    types.insert(types.end(), count, type);
    proof.input_key += fmt::format("{}x{}e{};", count, type.width, type.format.exponent_bits);
  }
  if (operands.size() == 2) operands = {register_name(32, 1), register_name(32, 0)};
  proof.body = load_all(width, reads) + fmt::format("{} {};\n", name, fmt::join(operands, ", ")) +
               store_all(width, reads, writes);
  proof.make_inputs = [types](Random& random, int warp, std::span<Bits> inputs) {
    for (std::size_t i = 0; i < inputs.size(); ++i)
      inputs[i] = pick_register(random, types[i % types.size()], warp);
  };
  proof.run_warp = [=](std::span<const Bits> inputs, std::span<Bits> outputs) {
    std::vector<Register> registers(reads + writes, Register(width));
    std::vector<void*> places;
    places.reserve(registers.size());
    for (Register& one : registers) places.push_back(one.data());
    for (int i = 0; i < lane_count * reads; ++i) registers[i % reads].set(i / reads, inputs[i]);
    operation.run(std::span(places).subspan(reads), std::span(places).first(reads));
    for (int i = 0; i < lane_count * writes; ++i)
      outputs[i] = registers[reads + (i % writes)].get(i / writes);
  };
  return proof;
}

// A warp's memory is 32 rows of 160 bytes, which each thread reads or writes one of.
constexpr int row_words = 20;
constexpr int row_bytes = 8 * row_words;

std::string transfer_text(const std::string& name, const matrix::Transfer& transfer, bool stores,
                          bool strided) {
  const int width = transfer.wide ? 64 : 32;
  const int count = transfer.register_count;
  const bool is_wmma = name.starts_with("wmma");
  std::string text = fmt::format(
      "cvta.shared.u64 %b64_30, tile; mad.wide.u32 %b64_31, %lane, {}, %b64_30;\n", row_bytes);
  for (int i = 0; i < row_words; ++i) {
    text += stores
                ? fmt::format("st.b64 [%b64_31+{}], 0;\n", 8 * i)
                : fmt::format("ld.global.b64 %b64_29, [%in+{0}]; st.b64 [%b64_31+{0}], %b64_29;\n",
                              8 * i);
  }
  if (stores) text += load_all(width, count);
  const std::string address = is_wmma ? "[%b64_30]" : "[%b64_31]";
  const std::string registers = register_list(width, 0, count);
  text += fmt::format(
      "bar.sync 0;\n{} {}, {}{};\nbar.sync 0;\n", name, stores ? address : registers,
      stores ? registers : address,
      is_wmma && strided ? fmt::format(", {}", 8 * row_bytes / transfer.element_bits) : "");
  if (!stores) return text + store_all(width, 0, count);
  for (int i = 0; i < row_words; ++i) {
    text +=
        fmt::format("ld.b64 %b64_29, [%b64_31+{0}]; st.global.b64 [%out+{0}], %b64_29;\n", 8 * i);
  }
  return text;
}

Proof transfer_proof(const std::string& name, bool strided) {
  const matrix::Transfer transfer = matrix::find_transfer(name);
  const bool stores = name.starts_with("stmatrix") || name.starts_with("wmma.store");
  const int count = transfer.register_count;
  const int stride = strided ? row_bytes : transfer.default_stride * transfer.element_bits / 8;
  Proof proof{strided ? name : name + " dense", 2, stores ? count : row_words,
              stores ? row_words : count};
  proof.body = transfer_text(name, transfer, stores, strided);
  proof.make_inputs = [](Random& random, int, std::span<Bits> inputs) {
    std::ranges::generate(inputs, std::ref(random));
  };
  proof.run_warp = [=](std::span<const Bits> inputs, std::span<Bits> outputs) {
    for (const matrix::Piece& piece : transfer.pieces) {
      const int in_memory = (piece.row * stride) + piece.byte_in_row;
      const int in_registers =
          (8 * ((piece.lane * count) + piece.register_index)) + piece.byte_in_register;
      std::memcpy(&std::as_writable_bytes(outputs)[stores ? in_memory : in_registers],
                  &std::as_bytes(inputs)[stores ? in_registers : in_memory], piece.size);
    }
  };
  return proof;
}

}  // namespace

void add_matrix_proofs(std::vector<Proof>& proofs) {
  for (const std::string& name : matrix::all_names()) proofs.push_back(product_proof(name));
  for (const std::string& name : matrix::all_transfer_names()) {
    proofs.push_back(transfer_proof(name, true));
    if (name.starts_with("wmma")) proofs.push_back(transfer_proof(name, false));
  }
}

}  // namespace gridrun::ptx::proof
