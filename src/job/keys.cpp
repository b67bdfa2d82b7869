#include "job/keys.hpp"

#include <fmt/format.h>

#include <array>
#include <vector>

namespace gridrun {
namespace {

// In the order of Section.
constexpr auto section_table = std::to_array<SectionInfo>({
    {"top", "The top level", "job-files.md"},
    {"node", "`node`", "health.md"},
    {"job", "A job", "job-files.md"},
    {"sizes", "`shape`, for `matmul`", "operations.md"},
    {"input", "An entry of `inputs`", "job-files.md#input-sources"},
    {"output", "An entry of `outputs`", "own-kernels.md#buffers-and-arguments"},
    {"expectation", "An entry of `expect`", "own-kernels.md#what-it-is-checked-against"},
    {"launch", "`launch`", "job-files.md#launch-shapes"},
    {"verify", "`verify`", "verifying.md"},
    {"timing", "`timing`", "timing.md"},
    {"range", "A range in `sweep`", "job-files.md#sweeps"},
    {"tune", "`tune`", "tuning.md"},
    {"baseline", "`baseline`", "tuning.md#a-baseline"},
    {"kernel", "`kernel`", "own-kernels.md"},
    {"work", "`work`", "own-kernels.md#launchers"},
    {"reference", "`reference`", "own-kernels.md#what-it-is-checked-against"},
    {"program", "`program`", "programs.md"},
    {"outcome", "`expect`, for a command", "programs.md#what-is-checked"},
    {"limit", "An entry of `limits`", "programs.md#limits"},
});

// clang-format off
constexpr auto key_table = [] {
  using enum Section;
  using enum KeyUse;
  return std::to_array<JobKey>({
    {top, "version", "version", "the job file's format", "`1`"},
    {top, "name", "text", "the run's name", "the file's stem"},
    {top, "device", "device", "`auto`, `cpu`, `gpu`, `gpu:N` or `all`; `--device` wins", "`auto`"},
    {top, "python", "text", "the interpreter for [Python](python.md): a name in `PATH`, or a path from the job file", "`python3`"},
    {top, "defaults", "job", "job keys that lie under every job"},
    {top, "slurm", "{setting}", "sbatch's long options"},
    {top, "node", "node", "what each node must have, under `device: all` or `--nodes`"},
    {top, "jobs", "jobs", "the list of jobs", "required"},
    {top, "frozen", "{frozen}", "where a run keeps its files; gridrun writes it"},

    {node, "gpus", "number", "how many GPUs, at the least"},
    {node, "model", "text", "a glob for each GPU's name, such as `\"*H100*\"`"},

    {job, "name", "text", "any text, unique in the file", "the op; `add-1`, `add-2` when it repeats"},
    {job, "op", "op", "a built-in operation; `gridrun ops` lists them"},
    {job, "kernel", "kernel", "your own code, instead of `op`"},
    {job, "program", "program", "a whole CUDA program with its own `main`, instead of `op`"},
    {job, "command", "words", "any other program and its arguments, instead of `op`; no shell is involved"},
    {job, "dtype", "dtype", "the element type, also as NumPy and C spell it", "an input file's, else `f32`"},
    {job, "shape", "shape|sizes", "a number or a list, in C order; zero sizes are legal", "the inputs'"},
    {job, "seed", "number", "0 to 2^64 - 1", "0"},
    {job, "params", "{number}", "named numbers, for the op and for expressions; they may use each other"},
    {job, "inputs", "{input}|texts", "a source for each input; an own kernel may list only their names", "`uniform`: [0, 1) for floats, [0, 100) for integers, [0, 2) for `bool`"},
    {job, "launch", "'auto'|launch", "`auto` picks the tuned kernel", "`auto`"},
    {job, "verify", "mode|verify", "`full`; `sample`, for seeded positions and the edges; or `off`", "`full`"},
    {job, "outputs", "{written|output|nothing}|texts", "a file name for each output; an own kernel may list only their names", "`<name>.npy`"},
    {job, "keep", "keep", "whose output files are written: `all`, `failed` or `none`. Digests are always recorded", "`all`; `failed` with `tune`"},
    {job, "print", "number", "show the first N elements of the inputs and outputs side by side", "0"},
    {job, "expect", "{expectation}|outcome", "what each output must be, or how a command must end"},
    {job, "metrics", "{text}", "numbers that a command prints: a regular expression with a group, for each"},
    {job, "limits", "{limit}", "bounds on dotted fields of the result, such as `kernel_ms.median`"},
    {job, "sweep", "sweep", "values for dotted paths of the job, such as `params.n`; the cases are their product"},
    {job, "where", "text", "an expression over `params` that keeps a case"},
    {job, "tune", "tune|off", "search the sweep for its fastest case, instead of running it all"},
    {job, "timing", "'auto'|timing", "time repeated launches", "one timed launch; `auto` with `tune` or `baseline`"},
    {job, "soak", "number", "relaunch and compare for this long: seconds, or `90s`, `10m`, `2h`"},
    {job, "timeout", "number", "for one launch or command: seconds, or `500ms`, `90s`, `10m`, `2h`", "`10m`"},
    {job, "args", "arguments|words", "buffer names, expressions, `true`, `false`, `null`, `stream` and typed numbers as `{i32: n}`, in the kernel's order", "", own_kernel},
    {job, "scratch", "{input|nothing}|texts", "buffers to work in, written as inputs are. They are not compared, and one with no source is poisoned", "", own_kernel},
    {job, "work", "work", "what the rates count", "", own_kernel},
    {job, "allow", "texts", "[findings](cpu-device.md#what-is-checked) that are only warnings: a kind, or `file.cu:12`", "", own_kernel},
    {job, "baseline", "baseline", "a second kernel or launcher, verified and timed on the same inputs", "", own_kernel},
    {job, "reference", "reference", "what computes the wanted outputs", "", own_kernel},

    {sizes, "m", "number", "rows of `a` and `c`"},
    {sizes, "n", "number", "columns of `b` and `c`"},
    {sizes, "k", "number", "columns of `a`, and rows of `b`"},

    {input, "uniform", "pair", "seeded values in `[lo, hi]`, with `lo` included and `hi` not", "", source},
    {input, "normal", "pair", "seeded values of `[mean, sd]`; floats only", "", source},
    {input, "constant", "number", "one value throughout", "", source},
    {input, "values", "values", "the elements as written, such as `[[1, 2], [3, 4]]`; they give the shape", "", source},
    {input, "formula", "number", "an expression over `i`, the flat index, and `i0`, `i1`, ... for each axis; rounded once to the dtype", "", source},
    {input, "file", "text", "a data file or a `.py`, relative to the job file; `~` and `$HOME` are not expanded", "", source},
    {input, "numpy", "text", "a [Python](python.md) expression over `np`, `rng` and the params", "", source},
    {input, "function", "text", "with a `.py` as `file`: the function that makes the values"},
    {input, "save", "written", "write this input beside the outputs, under this name"},
    {input, "cast", "flag", "convert a file of another dtype", "`false`"},
    {input, "tensor", "text", "which array of a `.safetensors` or `.npz` file", "its only one"},
    {input, "separator", "text", "a [table](data-files.md#tables)'s: `comma`, `semicolon`, `tab`, `space` or a character", "found"},
    {input, "decimal", "text", "a table's decimal mark: `point` or `comma`", "found"},
    {input, "header", "flag", "whether a table's first row is names", "found"},
    {input, "skip", "number", "how many of a table's first lines to pass over", "0"},
    {input, "columns", "texts", "which of a table's columns to read: names, or numbers from 0", "all"},
    {input, "shape", "shape", "this buffer's shape", "the job's", own_kernel},
    {input, "dtype", "dtype", "this buffer's element type", "the job's", own_kernel},
    {input, "reinterpret", "flag", "allow a pointer to another element type, as `float4*` needs", "`false`", own_kernel},

    {output, "file", "written", "a name that ends in `.npy`, `.bin`, `.csv` or `.txt`, in the case's own folder", "`<name>.npy`"},
    {output, "shape", "shape", "this buffer's shape", "the job's", own_kernel},
    {output, "dtype", "dtype", "this buffer's element type; of the built-ins, only `matmul` has a choice", "the job's"},
    {output, "reinterpret", "flag", "allow a pointer to another element type", "`false`", own_kernel},

    {expectation, "formula", "number", "an expression over the inputs", "", own_kernel},
    {expectation, "numpy", "text", "a [Python](python.md) expression over `np`, the inputs and the params", "", own_kernel},
    {expectation, "file", "text", "a file of the wanted values", "", own_kernel},
    {expectation, "digest", "digest", "pins the output's digest; another is a `mismatch`, even with `verify: off`"},
    {expectation, "rtol", "number", "as under `verify`, for this output", "", own_kernel},
    {expectation, "atol", "number", "as under `verify`, for this output", "", own_kernel},
    {expectation, "ulp", "number", "likewise", "", own_kernel},
    {expectation, "relative_to", "relative_to", "likewise", "", own_kernel},
    {expectation, "cast", "flag", "convert a file of another dtype", "`false`", own_kernel},
    {expectation, "tensor", "text", "as for an input", "", own_kernel},
    {expectation, "separator", "text", "as for an input", "", own_kernel},
    {expectation, "decimal", "text", "as for an input", "", own_kernel},
    {expectation, "header", "flag", "as for an input", "", own_kernel},
    {expectation, "skip", "number", "as for an input", "", own_kernel},
    {expectation, "columns", "texts", "as for an input", "", own_kernel},

    {launch, "block", "xyz", "the threads of a block: a number or `[x, y, z]`", "required"},
    {launch, "grid", "xyz", "the blocks, likewise. An own kernel's may use `block` and `sm_count`", "a thread for each output element"},
    {launch, "shared", "number", "dynamic shared memory, in bytes; it may pass 48 KiB", "0"},

    {verify, "mode", "mode", "`full`, `sample` or `off`", "`full`"},
    {verify, "rtol", "number", "the error allowed, as a share of the wanted value; it replaces the default check", "0, if another tolerance is given"},
    {verify, "atol", "number", "the error allowed besides that", "likewise"},
    {verify, "ulp", "number", "the error allowed besides those, in units in the last place of the wanted value", "likewise"},
    {verify, "relative_to", "relative_to", "`change` takes `rtol` of what an in-place output changed by, and allows one more unit in the last place", "`value`"},

    {timing, "samples", "number", "how many launches to time, or `auto`", "`auto`"},
    {timing, "cache", "cache", "`cold` clears the L2 cache before each launch, and `warm` does not", "`cold`"},

    {range, "from", "number", "the first value", "required"},
    {range, "to", "number", "the last value, included", "required"},
    {range, "step", "number", "added each time", "1"},
    {range, "times", "number", "multiplied each time, instead of `step`"},

    {tune, "over", "texts", "the swept paths to search. There is a search for each combination of the others", "all of them"},
    {tune, "budget", "number", "for each search: a number of cases, or a time such as `90s` or `10m`", "every point"},

    {baseline, "file", "text", "as for `kernel`, and so are the next ten", "required"},
    {baseline, "name", "text", "the `__global__` function or the launcher", "required"},
    {baseline, "setup", "text", "a host function to call first"},
    {baseline, "template", "arguments", "template arguments"},
    {baseline, "defines", "{setting}", "macros"},
    {baseline, "include", "texts", "folders to search for headers"},
    {baseline, "sources", "texts", "more files to compile and link"},
    {baseline, "libs", "texts", "libraries to link"},
    {baseline, "flags", "texts", "options for nvcc, added to the defaults"},
    {baseline, "options", "texts", "options for nvcc that replace the defaults"},
    {baseline, "symbols", "{text}", "inputs to copy into variables"},
    {baseline, "args", "arguments", "its arguments", "the job's"},
    {baseline, "launch", "'auto'|launch", "its launch shape; a launcher needs none", "the job's"},

    {kernel, "file", "text", "the CUDA source, or a `.ptx` or `.cubin` file, relative to the job file", "required"},
    {kernel, "name", "text", "the `__global__` function or the launcher, with its namespace if it has one", "required"},
    {kernel, "setup", "text", "a host function with no parameters, called before the first launch and not timed"},
    {kernel, "template", "arguments", "template arguments, such as `[tile, dtype]`"},
    {kernel, "defines", "{setting}", "macros, such as `{UNROLL: u}`"},
    {kernel, "include", "texts", "folders to search for headers"},
    {kernel, "sources", "texts", "more files to compile and link"},
    {kernel, "libs", "texts", "libraries to link: names as after `-l`, or `.a` and `.so` files"},
    {kernel, "flags", "texts", "options for nvcc, added to the defaults"},
    {kernel, "options", "texts", "options for nvcc. They replace the defaults `-O2`, `-lineinfo` and `-arch`"},
    {kernel, "symbols", "{text}", "`{filter: INPUT}` copies an input into a `__constant__` or `__device__` variable before each launch, and zeroes the rest of it"},

    {work, "flops", "number", "the operations of one launch, for TFLOP/s", "a built-in reference's, else none"},
    {work, "bytes", "number", "the bytes that it reads and writes, for GB/s", "the size of the inputs and outputs"},

    {reference, "op", "op", "a built-in, bound to the buffers in the order written"},
    {reference, "order", "'tensor'", "for `matmul`: the kernel is one chain of tensor-core instructions in rising k, and is compared bit for bit", "any order, within the bound"},
    {reference, "device", "'cpu'", "[the same code](cpu-device.md#the-cpu-as-a-gpus-reference), run on the CPU"},
    {reference, "function", "text", "a host function, or one in [Python](python.md)"},
    {reference, "file", "text", "its source: C++, or a `.py`", "the kernel's"},
    {reference, "args", "arguments", "its arguments", "the kernel's; for Python, by the names of its parameters"},

    {program, "file", "text", "the source that has `main`, relative to the job file", "required"},
    {program, "sources", "texts", "more files to compile and link"},
    {program, "data", "texts", "files that it opens by name, which are frozen and copied into its folder"},
    {program, "defines", "{setting}", "as for a kernel, and so are the next four"},
    {program, "include", "texts", "folders to search for headers"},
    {program, "libs", "texts", "libraries to link"},
    {program, "flags", "texts", "options for nvcc, added to the defaults"},
    {program, "options", "texts", "options for nvcc that replace the defaults"},

    {outcome, "exit", "number", "the exit code", "0"},
    {outcome, "stdout", "text", "a regular expression that must be found in the output"},

    {limit, "min", "number", "the least value that passes"},
    {limit, "max", "number", "the greatest"},
  });
}();
// clang-format on

using KeyLists = std::array<std::vector<std::string_view>, section_table.size()>;

KeyLists keys_where(bool (*is_wanted)(KeyUse)) {
  KeyLists lists;
  for (const JobKey& key : key_table) {
    if (is_wanted(key.use)) lists.at(static_cast<std::size_t>(key.section)).push_back(key.name);
  }
  return lists;
}

}  // namespace

std::span<const SectionInfo> sections() { return section_table; }
std::span<const JobKey> all_keys() { return key_table; }

Words keys_of(Section section) {
  static const KeyLists lists = keys_where([](KeyUse) { return true; });
  return lists.at(static_cast<std::size_t>(section));
}

Words builtin_keys_of(Section section) {
  static const KeyLists lists = keys_where([](KeyUse use) { return use != KeyUse::own_kernel; });
  return lists.at(static_cast<std::size_t>(section));
}

Words source_keys() {
  static const KeyLists lists = keys_where([](KeyUse use) { return use == KeyUse::source; });
  return lists[static_cast<std::size_t>(Section::input)];
}

std::string format_key_tables() {
  std::string page =
      "# Job keys\n\nEvery key of a [job file](job-files.md), as `gridrun keys` prints them. Those "
      "marked * are for\n[own kernels](own-kernels.md) only. A top-level key that starts with `x-` "
      "is ignored, to hold anchors.\n";
  for (std::size_t section = 0; section < section_table.size(); ++section) {
    page += fmt::format("\n## [{}]({})\n\n| key | meaning | default |\n|---|---|---|\n",
                        section_table[section].title, section_table[section].link);
    for (const JobKey& key : key_table) {
      if (key.section != static_cast<Section>(section)) continue;
      page += fmt::format("| `{}`{} | {} | {} |\n", key.name,
                          key.use == KeyUse::own_kernel ? " *" : "", key.help, key.by_default);
    }
  }
  return page;
}

}  // namespace gridrun
