#include "compile/device_code.hpp"

#include <elf.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <charconv>

#include "base/error.hpp"
#include "base/text.hpp"

namespace gridrun {
namespace {

std::uint64_t number_at(std::string_view text, std::uint64_t otherwise) {
  std::from_chars(text.data(), text.data() + text.size(), otherwise);
  return otherwise;
}

// ".param .align 8 .b8 name[16]"
std::uint64_t ptx_parameter_bytes(std::string_view declaration) {
  std::uint64_t bits = 0;
  for (const std::string_view word : split(declaration, '.')) {
    if (bits == 0 && !word.empty()) bits = number_at(word.substr(1), 0);
  }
  const std::size_t bracket = declaration.find('[');
  return bits / 8 *
         (bracket == std::string_view::npos ? 1 : number_at(declaration.substr(bracket + 1), 1));
}

std::vector<DeviceEntry> ptx_entries(std::string_view file) {
  std::string text;
  for (const std::string_view line : split(file, '\n')) {
    text.append(line.substr(0, line.find("//"))).append(" ");
  }
  constexpr std::string_view start = ".entry";
  std::vector<DeviceEntry> entries;
  for (std::size_t at = 0; (at = text.find(start, at)) != std::string::npos;) {
    at += start.size();
    const std::string_view head =
        trim(std::string_view(text).substr(at, text.find_first_of("){;", at) - at));
    DeviceEntry& entry =
        entries.emplace_back(DeviceEntry{std::string(head.substr(0, head.find_first_of("( \t")))});
    for (const std::string_view parameter : split(head.substr(entry.name.size()), ',')) {
      if (parameter.find(".param") == std::string_view::npos) continue;
      entry.parameter_bytes.push_back(ptx_parameter_bytes(parameter));
    }
  }
  return entries;
}

template <class T>
T struct_at(std::string_view bytes, std::uint64_t offset) {
  T value{};
  if (bytes.substr(offset).copy(reinterpret_cast<char*>(&value), sizeof value) < sizeof value) {
    throw std::out_of_range("cut short");
  }
  return value;
}

// A kernel's section .nv.info.NAME is a list of attributes, one of which describes a parameter.
std::vector<std::uint64_t> cubin_parameter_bytes(std::string_view info) {
  struct Attribute {
    std::uint8_t format, kind;
    std::uint16_t size;
  };
  struct ParameterInfo {
    std::uint32_t index;
    std::uint16_t ordinal, offset;
    std::uint32_t bits;  // the top 14 are its size
  };
  constexpr int with_data = 4;
  constexpr int parameter_info = 0x17;
  std::vector<std::uint64_t> sizes;
  for (std::size_t at = 0; at < info.size(); at += sizeof(Attribute)) {
    const auto attribute = struct_at<Attribute>(info, at);
    if (attribute.format != with_data) continue;
    if (attribute.kind == parameter_info) {
      const auto parameter = struct_at<ParameterInfo>(info, at + sizeof attribute);
      sizes.resize(std::max<std::size_t>(sizes.size(), parameter.ordinal + 1));
      sizes[parameter.ordinal] = parameter.bits >> 18;
    }
    at += attribute.size;
  }
  return sizes;
}

std::vector<DeviceEntry> cubin_entries(std::string_view file) {
  constexpr std::string_view prefix = ".nv.info.";
  const auto header = struct_at<Elf64_Ehdr>(file, 0);
  if (!file.starts_with(ELFMAG) || header.e_machine != EM_CUDA) throw std::out_of_range("no cubin");
  const auto section = [&](std::size_t index) {
    return struct_at<Elf64_Shdr>(file.substr(header.e_shoff), index * sizeof(Elf64_Shdr));
  };
  const std::string_view names = file.substr(section(header.e_shstrndx).sh_offset);
  std::vector<DeviceEntry> entries;
  for (std::size_t i = 0; i < header.e_shnum; ++i) {
    const Elf64_Shdr each = section(i);
    const std::string_view name = names.substr(each.sh_name);
    if (!name.starts_with(prefix)) continue;
    entries.push_back({std::string(name.substr(0, name.find('\0')).substr(prefix.size())),
                       cubin_parameter_bytes(file.substr(each.sh_offset, each.sh_size))});
  }
  return entries;
}

}  // namespace

std::vector<DeviceEntry> read_device_entries(const Path& file) {
  const std::string content = InputFile(file).read_all();
  try {
    return file.extension() == ".ptx" ? ptx_entries(content) : cubin_entries(content);
  } catch (const std::out_of_range&) {
    throw BadInput(fmt::format("'{}' is not a cubin, or is cut short", file.native()));
  }
}

const DeviceEntry* find_device_entry(std::span<const DeviceEntry> entries, std::string_view name) {
  const std::string mangled = fmt::format("_Z{}{}", name.size(), name);
  const auto is_mangled = [&](const DeviceEntry& entry) { return entry.name.starts_with(mangled); };
  auto found = std::ranges::find(entries, name, &DeviceEntry::name);
  if (found == entries.end() && std::ranges::count_if(entries, is_mangled) == 1) {
    found = std::ranges::find_if(entries, is_mangled);
  }
  return found == entries.end() ? nullptr : &*found;
}

std::string stand_in_name(std::size_t index) { return fmt::format("gridrun_stand_in_{}", index); }

std::string stand_ins_source(std::span<const DeviceEntry> entries, const Path& fatbin) {
  std::string functions;
  std::string registrations;
  for (std::size_t i = 0; i < entries.size(); ++i) {
    std::vector<std::string> types;
    for (const std::uint64_t bytes : entries[i].parameter_bytes) {
      types.push_back(fmt::format("gridrun_wrapper::Untyped<{}>", bytes));
    }
    functions += fmt::format("static void {}({}) {{}}\n", stand_in_name(i), fmt::join(types, ", "));
    registrations += fmt::format(
        "    register_function(handle, (const void*)&{0}, \"{1}\", \"{1}\", -1, 0, 0, 0, 0, 0);\n",
        stand_in_name(i), entries[i].name);
  }
  // The runtime's functions get other names here, since nvcc declares them too, later on.
  return fmt::format(R"(
#ifndef __CUDA_ARCH__
asm(".pushsection .rodata; .balign 16; gridrun_code: .incbin \"{}\"; .popsection");
#endif
extern "C" __attribute__((visibility("hidden"))) const char gridrun_code[];
void** register_code(const void*) asm("__cudaRegisterFatBinary");
void end_registering(void**) asm("__cudaRegisterFatBinaryEnd");
void unregister_code(void**) asm("__cudaUnregisterFatBinary");
void register_function(void**, const void*, const char*, const char*, int, void*, void*, void*, void*, void*)
    asm("__cudaRegisterFunction");
{}
static struct Registration {{
  struct {{ int magic, version; const void *code, *unused; }} fatbin{{0x466243b1, 1, gridrun_code, nullptr}};
  void** handle = register_code(&fatbin);
  Registration() {{
{}    end_registering(handle);
  }}
  ~Registration() {{ unregister_code(handle); }}
}} registration;
)",
                     fatbin.native(), functions, registrations);
}

}  // namespace gridrun
