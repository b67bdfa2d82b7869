#include "reference/python.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "array/convert.hpp"
#include "base/error.hpp"
#include "base/text.hpp"
#include "formats/cast_source.hpp"
#include "reference/python_channel.hpp"

namespace gridrun {
namespace {

// For starting and importing, which take long on a cold network disk, whatever the job's timeout.
constexpr double import_seconds = 600;

std::string_view numpy_name(Dtype dtype) {
  return dtype == Dtype::boolean ? "bool" : split(info_of(dtype).spellings, ',').front();
}

// NumPy lacks most narrow floats, and would round at each step in the one that it has.
Dtype dtype_for_python(Dtype dtype) {
  return !is_integer(dtype) && size_of(dtype) < 4 ? Dtype::f32 : dtype;
}

Json python_request(std::string_view action, const PythonCode& code) {
  Json request = {{"do", action}, {"logged", action != "describe"}};
  if (code.file.empty()) {
    request["expression"] = code.expression;
  } else {
    // As bytes, since a path need not be UTF-8.
    const std::string& path = code.file.native();
    request["file"] = std::vector<std::uint8_t>(path.begin(), path.end());
    request["function"] = code.function;
  }
  return request;
}

Json call_request(const PythonCall& call, std::span<const SharedArray> buffers,
                  std::span<const PythonWanted> wanted) {
  Json request = python_request("call", call.code);
  request["outputs"] = call.outputs;
  if (!call.rng_seed.empty()) request["seed"] = call.rng_seed;
  request["arguments"] = request["wanted"] = Json::array();
  for (const auto& [name, buffer, value] : call.arguments) {
    Json& argument = request["arguments"].emplace_back(Json{{"name", name}, {"value", value}});
    if (!buffer) continue;
    argument["dtype"] = numpy_name(dtype_for_python(buffers[*buffer]->dtype()));
    argument["shape"] = buffers[*buffer]->shape();
  }
  for (const auto& [name, wrap_to] : wanted) {
    request["wanted"].push_back({{"name", name}, {"wrap_to", wrap_to ? numpy_name(*wrap_to) : ""}});
  }
  return request;
}

}  // namespace

std::string PythonCode::label() const {
  return file.empty() ? "the numpy expression"
                      : fmt::format("{}'s {}", file.filename().native(), function);
}

class Python::Session {
 public:
  explicit Session(std::string interpreter) : interpreter_(std::move(interpreter)) {}

  std::string versions;
  std::map<PythonCode, PythonSignature> signatures;

  // Gives `talk` a running Python, and forgets one that is lost in the middle of a message.
  template <class Talk>
  auto with_channel(const PythonCode& code, const Talk& talk) {
    if (!channel_) start();
    try {
      channel_->allow(import_seconds);
      return talk(*channel_);
    } catch (const PythonLost& lost) {
      channel_.reset();
      throw BadInput(fmt::format("{}: {}", code.label(), lost.what()));
    } catch (const std::bad_alloc&) {
      channel_.reset();
      throw;
    }
  }

  Json answer(PythonChannel& channel, const PythonCode& code) const {
    Json reply = channel.receive();
    if (reply.contains("missing")) {
      throw MachineFailure(
          fmt::format("the jobs need the Python module '{}', which '{}' lacks; install it, or name "
                      "another interpreter with the job file's 'python'",
                      reply.value("missing", ""), interpreter_));
    }
    if (!reply.contains("error")) return reply;
    throw BadInput(fmt::format("{}: {}", reply.value("place", code.label()),
                               shortened(reply.value("error", ""), 2000)));
  }

 private:
  void start() {
    auto started = std::make_unique<PythonChannel>(interpreter_);
    started->allow(import_seconds);
    try {
      versions = answer(*started, {}).value("versions", "");
    } catch (const PythonLost& lost) {
      throw MachineFailure(
          fmt::format("'{}' does not start as Python 3.8 or later: {}", interpreter_, lost.what()));
    }
    channel_ = std::move(started);
  }

  std::string interpreter_;
  std::unique_ptr<PythonChannel> channel_;
};

Python::Python(std::string interpreter)
    : session_(std::make_unique<Session>(std::move(interpreter))) {}
Python::~Python() = default;

const std::string& Python::versions() const { return session_->versions; }

std::vector<Path> Python::files() const {
  std::vector<Path> all;
  for (const auto& [code, signature] : session_->signatures) {
    all.insert(all.end(), signature.files.begin(), signature.files.end());
  }
  return all;
}

const PythonSignature& Python::describe(const PythonCode& code) {
  const auto known = session_->signatures.find(code);
  if (known != session_->signatures.end()) return known->second;
  const Json reply = session_->with_channel(code, [&](PythonChannel& channel) {
    channel.send(python_request("describe", code));
    return session_->answer(channel, code);
  });
  PythonSignature signature{.functions = reply.value("functions", std::vector<std::string>())};
  for (const std::string& file : reply.value("files", std::vector<std::string>())) {
    const bool is_itself = file == as_utf8(code.file.filename().native());
    signature.files.push_back(is_itself ? code.file : code.file.parent_path() / file);
  }
  if (reply.contains("parameters")) {
    auto& parameters = signature.parameters.emplace();
    for (const Json& one : reply["parameters"]) parameters.push_back({one[0], one[1]});
  }
  return session_->signatures[code] = std::move(signature);
}

std::vector<SharedArray> Python::call(const PythonCall& call, std::span<const SharedArray> buffers,
                                      std::span<const PythonWanted> wanted) {
  return session_->with_channel(call.code, [&](PythonChannel& channel) {
    if (!call.code.file.empty()) {
      channel.send(python_request("load", call.code));
      session_->answer(channel, call.code);
    }
    channel.send(call_request(call, buffers, wanted));
    for (const PythonArgument& argument : call.arguments) {
      if (!argument.buffer) continue;
      SharedArray array = buffers[*argument.buffer];
      if (const Dtype wide = dtype_for_python(array->dtype()); wide != array->dtype()) {
        array = materialise(*converted(array, array->dtype(), wide), wide, array->shape());
      }
      channel.send_bytes(array->bytes());
    }
    channel.allow(call.seconds);
    const Json reply = session_->answer(channel, call.code);
    channel.allow(import_seconds);
    std::vector<SharedArray> results;
    for (const Json& form : reply["arrays"]) {
      const std::optional<Dtype> dtype = parse_dtype(form[0].get<std::string>());
      if (!dtype) throw PythonLost("it returned an array of " + to_text(form[0]));
      const auto array = std::make_shared<HostArray>(*dtype, form[1].get<Shape>());
      channel.receive_bytes(array->bytes());
      results.push_back(array);
    }
    return results;
  });
}

SharedSource python_result_as(const SharedArray& array, const std::string& label,
                              const Buffer& buffer) {
  const auto squeezed = [](Shape shape) {
    std::erase(shape, 1);
    return shape;
  };
  const bool flat = array->shape().size() == 1 || buffer.shape.size() == 1;
  if (flat ? element_count(array->shape()) != buffer.count()
           : squeezed(array->shape()) != squeezed(buffer.shape)) {
    throw BadInput(fmt::format("{}: it returned the shape {} for '{}', which has {}", label,
                               format_shape(array->shape()), buffer.name,
                               format_shape(buffer.shape)));
  }
  if (array->dtype() == buffer.dtype) return array;
  const StoredArray stored{fmt::format("{}: '{}'", label, buffer.name), array->dtype(),
                           buffer.shape};
  return cast_source(array, stored, buffer.dtype);
}

}  // namespace gridrun
