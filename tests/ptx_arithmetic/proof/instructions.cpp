// Proofs of the register-to-register instructions, and of what atomics compute.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include "ptx/arithmetic/syntax.hpp"
#include "ptx_arithmetic/proof/proof.hpp"

namespace gridrun::ptx::proof {
namespace {

using arithmetic::Form;
using arithmetic::Operation;
using arithmetic::Type;

constexpr int instruction_warps = 256;
constexpr arithmetic::LaneMask all_lanes = ~0U;

struct Variant {
  std::vector<std::string_view> selectors;
  int truth_table = -1;  // lop3's last number, which must be a constant
};

// A thread reads one word for each type, and writes its result and its flags.
Proof operand_proof(std::string id, const std::vector<Type>& types) {
  Proof proof{std::move(id), instruction_warps, static_cast<int>(types.size()), 2};
  for (const Type& type : types) {
    proof.input_key += fmt::format("{}x{}e{} ", type.width, type.count, type.format.exponent_bits);
  }
  proof.make_inputs = [types](Random& random, int, std::span<Bits> inputs) {
    for (int lane = 0; lane < lane_count; ++lane) {
      pick_operands(random, types, inputs.subspan(lane * types.size(), types.size()));
    }
  };
  return proof;
}

std::string load_text(int width, int number) {
  if (width > 1) {
    return fmt::format("ld.global.b{} {}, [%in+{}];\n", width, register_name(width, number),
                       8 * number);
  }
  return load_text(32, number) +
         fmt::format("and.b32 %b32_{0}, %b32_{0}, 1; setp.ne.b32 %b1_{0}, %b32_{0}, 0;\n", number);
}

std::string store_text(int width, int number, int word) {
  if (width > 1) {
    return fmt::format("st.global.b{} [%out+{}], {};\n", width, 8 * word,
                       register_name(width, number));
  }
  return fmt::format("selp.b32 %b32_{0}, 1, 0, %b1_{0};\n", number) + store_text(32, number, word);
}

std::string instruction_text(const std::string& name, const Form& form, const Variant& variant) {
  constexpr int result = 8;
  std::string text;
  std::vector<std::string> operands{register_name(form.results[0].width, result)};
  for (std::uint8_t i = 0; i < form.source_count; ++i) {
    text += load_text(form.sources.at(i).width, i);
    operands.push_back(register_name(form.sources.at(i).width, i));
  }
  if (form.result_count == 2) operands[0] += "|%b1_9";
  if (variant.truth_table >= 0) operands[4] = std::to_string(variant.truth_table);
  for (std::size_t i = 0; i < variant.selectors.size(); ++i) {
    std::string_view selector = variant.selectors[i];
    if (selector.starts_with('-')) {
      operands[i].insert(0, "-");
      selector.remove_prefix(1);
    }
    if (!selector.empty()) operands[i].append(".").append(selector);
  }
  if (form.reads_carry) {
    text += load_text(1, form.source_count);
    text += fmt::format("add.cc.u32 %b32_7, %b32_{}, -1;\n", form.source_count);
  }
  text += fmt::format("{} {};\n", name, fmt::join(operands, ", "));
  if (form.writes_carry) text += "addc.u32 %b32_9, 0, 0;\n" + store_text(32, 9, 1);
  if (form.result_count == 2) text += store_text(1, 9, 1);
  return text + store_text(form.results[0].width, result, 0);
}

void run_instruction(const Operation& operation, int truth_table, std::span<const Bits> inputs,
                     std::span<Bits> outputs) {
  const Form& form = operation.form;
  const std::size_t stride = inputs.size() / lane_count;
  std::array<Register, 5> sources;
  Register result(form.results[0].width);
  Register flag(1);
  arithmetic::Operands operands{
      {result.data(), flag.data()}, {}, all_lanes, static_cast<arithmetic::LaneMask*>(flag.data())};
  for (std::size_t i = 0; i < stride; ++i) {
    Register& target =
        i < form.source_count ? sources.at(i) = Register(form.sources.at(i).width) : flag;
    for (int lane = 0; lane < lane_count; ++lane) {
      target.set(lane, i == 3 && truth_table >= 0 ? truth_table : inputs[(lane * stride) + i]);
    }
    operands.sources.at(i) = target.data();
  }
  operation.run(operands);
  for (std::size_t lane = 0; lane < lane_count; ++lane) {
    const int at = static_cast<int>(lane);
    outputs[2 * lane] = result.get(at) & arithmetic::low_bits(form.results[0].width);
    outputs[(2 * lane) + 1] = form.result_count == 2 || form.writes_carry ? flag.get(at) : 0;
  }
}

Proof instruction_proof(const std::string& name, const Variant& variant) {
  const Operation operation = arithmetic::find_operation(name, variant.selectors);
  const Form& form = operation.form;
  std::string id = name;
  if (!variant.selectors.empty()) id += fmt::format(" {}", fmt::join(variant.selectors, ","));
  if (variant.truth_table >= 0) id += fmt::format(" {}", variant.truth_table);
  Proof proof = operand_proof(id, operand_types(form));
  proof.body = instruction_text(name, form, variant);
  proof.run_warp = [operation, table = variant.truth_table](auto inputs, auto outputs) {
    run_instruction(operation, table, inputs, outputs);
  };
  return proof;
}

std::vector<Variant> variants_of(std::string_view name) {
  const std::string_view opcode = name.substr(0, name.find('.'));
  if (opcode == "lop3") return {{{}, 0x96}, {{}, 0xe8}, {{}, 0x1b}, {{}, 0x80}, {{}, 0x4d}};
  if (!opcode.starts_with('v')) return {{}};
  if (opcode.ends_with('2')) return {{}, {{"h1", "h02", "h13"}}};
  if (opcode.ends_with('4')) return {{}, {{"b310", "b0527", "b1164"}}};
  if (opcode == "vmad" && name.find(".po") == std::string_view::npos) {
    return {{}, {{"", "h1", "b2"}}, {{"", "-h0", "h1"}}, {{"", "-b3", "-", "-"}}};
  }
  return {{}, {{"", "h1", "b2"}}};
}

Proof every_half_proof(const std::string& name) {
  Proof proof = instruction_proof(name, {});
  proof.id += " all";
  proof.warps = (1 << 16) / lane_count;
  proof.input_key = "";
  proof.make_inputs = [](Random&, int warp, std::span<Bits> inputs) {
    for (int lane = 0; lane < lane_count; ++lane) inputs[lane] = (warp * lane_count) + lane;
  };
  return proof;
}

// Each of 4096 threads folds the results of its own 2^20 inputs, or of each `step`th, into a word.
// An f64 operand is the input twice over.
Proof sweep_proof(const std::string& name, std::uint32_t step) {
  constexpr std::uint32_t share = 1 << 20;
  constexpr Bits multiplier = 0x9e3779b97f4a7c15;
  const Operation operation = arithmetic::find_operation(name);
  const int width = operation.form.results[0].width;
  const std::uint32_t count = share / step;
  Proof proof{name + (step == 1 ? " all" : " sample"), 4096 / lane_count, 1, 1};
  proof.slow = step == 1;
  proof.body = fmt::format(
      "ld.global.b32 %b32_0, [%in]; mov.b32 %b32_1, {0}; mov.b64 %b64_2, 0;\n"
      "next: mov.b64 %b64_0, {{%b32_0, %b32_0}}; {1} %b{2}_3, %b{2}_0; cvt.u64.u{2} %b64_4, "
      "%b{2}_3;\n"
      "shr.u64 %b64_5, %b64_2, 32; xor.b64 %b64_2, %b64_2, %b64_5;\n"
      "mad.lo.u64 %b64_2, %b64_2, {3:#x}, %b64_4; add.u32 %b32_0, %b32_0, {4};\n"
      "sub.u32 %b32_1, %b32_1, 1; setp.ne.u32 %b1_0, %b32_1, 0; @%b1_0 bra next;\n"
      "st.global.b64 [%out], %b64_2;\n",
      count, name, width, multiplier, step);
  proof.make_inputs = [step](Random& random, int warp, std::span<Bits> inputs) {
    for (int lane = 0; lane < lane_count; ++lane) {
      inputs[lane] = (static_cast<Bits>((warp * lane_count) + lane) * share) + (random() % step);
    }
  };
  proof.run_warp = [=](std::span<const Bits> inputs, std::span<Bits> outputs) {
    Register source(width);
    Register result(width);
    for (std::uint32_t i = 0; i < count; ++i) {
      for (int lane = 0; lane < lane_count; ++lane)
        source.set(lane, (inputs[lane] + (Bits{i} * step)) * 0x100000001);
      operation.run({{result.data()}, {source.data()}, all_lanes});
      for (int lane = 0; lane < lane_count; ++lane) {
        outputs[lane] = ((outputs[lane] ^ outputs[lane] >> 32) * multiplier) + result.get(lane);
      }
    }
  };
  return proof;
}

Proof atomic_proof(const std::string& name, bool shared) {
  const Type type = arithmetic::decode_modifiers(arithmetic::split_words(name, '.')).type();
  const int width = type.width * type.count;
  const char* space = shared ? "shared" : "global";
  Proof proof = operand_proof(fmt::format("atom.{}.{}", space, name), {type, type, type});
  const std::string b = register_name(width, 1);
  std::string atom = fmt::format("{} {}, [%b64_7], {}", proof.id, register_name(width, 8), b);
  if (name.starts_with("cas")) atom += ", " + register_name(width, 2);
  // min and max of floats exist for vectors only.
  if (type.is_float() && !name.starts_with("add")) {
    atom = fmt::format("atom.global.{0}.v2.{1} {{{2}, {3}}}, [%b64_7], {{{4}, {4}}}",
                       name.substr(0, 9), name.substr(10), register_name(width, 8),
                       register_name(width, 9), b);
  }
  proof.body = load_text(width, 0) + load_text(width, 1) + load_text(width, 2) +
               (shared ? "mov.u64 %b64_7, tile; mad.wide.u32 %b64_7, %lane, 8, %b64_7;\n"
                       : "add.u64 %b64_7, %in, 16;\n") +
               fmt::format(
                   "st.volatile.{0}.b{1} [%b64_7], %b{1}_0;\n{2};\nld.volatile.{0}.b{1} %b{1}_8, "
                   "[%b64_7];\n",
                   space, width, atom) +
               store_text(width, 8, 0);
  proof.run_warp = [function = arithmetic::find_atomic(name, shared)](auto inputs, auto outputs) {
    for (std::size_t lane = 0; lane < lane_count; ++lane) {
      outputs[2 * lane] =
          function(inputs[3 * lane], inputs[(3 * lane) + 1], inputs[(3 * lane) + 2]);
    }
  };
  return proof;
}

}  // namespace

void add_instruction_proofs(std::vector<Proof>& proofs) {
  for (const std::string& name : arithmetic::all_names()) {
    for (const Variant& variant : variants_of(name))
      proofs.push_back(instruction_proof(name, variant));
    const Form form = arithmetic::find_operation(name).form;
    if (!form.has("approx") || form.source_count != 1 || form.type().count != 1) continue;
    if (form.type().width == 16) {
      proofs.push_back(every_half_proof(name));
    } else {
      for (const std::uint32_t step : {4096, 1}) proofs.push_back(sweep_proof(name, step));
    }
  }
  for (const std::string& name : arithmetic::all_atomic_names()) {
    proofs.push_back(atomic_proof(name, false));
    const bool vectors_only = name.find("noftz") != std::string::npos && !name.starts_with("add");
    if (!vectors_only) proofs.push_back(atomic_proof(name, true));
  }
}

}  // namespace gridrun::ptx::proof
