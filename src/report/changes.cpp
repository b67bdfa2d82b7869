#include "report/changes.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <set>

#include "base/text.hpp"
#include "report/summary.hpp"

namespace gridrun {
namespace {

std::set<std::string> device_values(const Json& summary, const char* pointer) {
  std::set<std::string> values;
  for (const Json& device : summary.at("devices")) values.insert(text_at(device, pointer));
  values.erase("");
  return values;
}

// A run on several nodes has a host, GPU and driver on each, and run.json names only the last.
Json environment_value(const Json& summary, const std::string& what) {
  if (what == "host" || what == "gpu" || what == "driver") {
    const auto values = device_values(summary, what == "gpu" ? "/name" : ("/" + what).c_str());
    if (values.size() > 1) return fmt::format("{}", fmt::join(values, ", "));
  }
  return summary.at(what);
}

void add_replaced_gpus(const Json& before, const Json& now, Json& changes) {
  const auto seat = [](const Json& gpu) {
    return fmt::format("{} gpu:{}", text_at(gpu, "/host"), text_at(gpu, "/index"));
  };
  const std::set<std::string> earlier = device_values(before, "/uuid");
  const std::set<std::string> present = device_values(now, "/uuid");
  std::map<std::string, std::string> gone;
  for (const Json& gpu : before.at("devices")) {
    const std::string uuid = text_at(gpu, "/uuid");
    if (!uuid.empty() && !present.contains(uuid)) gone[seat(gpu)] = uuid;
  }
  for (const Json& gpu : now.at("devices")) {
    if (earlier.contains(text_at(gpu, "/uuid"))) continue;
    if (const auto old = gone.extract(seat(gpu))) {
      changes.push_back({{"what", old.key()}, {"before", old.mapped()}, {"now", gpu.at("uuid")}});
    }
  }
}

}  // namespace

Digests digests_of(std::span<const ArrayRecord> arrays) {
  Digests digests;
  for (const ArrayRecord& array : arrays) {
    if (!array.digest.empty()) digests[array.name] = array.digest;
  }
  return digests;
}

std::string digest_change(const Digests& before, const Digests& now, std::string_view noun) {
  for (const auto& [name, digest] : now) {
    const auto earlier = before.find(name);
    if (earlier != before.end() && earlier->second == digest) continue;
    return fmt::format("{} '{}' has the digest {}, and had {}", noun, name, digest,
                       earlier == before.end() ? "none" : earlier->second);
  }
  for (const auto& [name, digest] : before) {
    if (!now.contains(name)) {
      return fmt::format("{} '{}' has no digest, and had {}", noun, name, digest);
    }
  }
  return "";
}

Json environment_changes(const Json& before, const Json& now) {
  Json changes = Json::array();
  for (const char* const what : {"version", "commit", "host", "cpu", "gpu", "driver", "nvcc"}) {
    const Json earlier = environment_value(before, what);
    const Json present = environment_value(now, what);
    if (earlier != present) {
      changes.push_back({{"what", what}, {"before", earlier}, {"now", present}});
    }
  }
  add_replaced_gpus(before, now, changes);
  return changes;
}

std::string format_environment_changes(const Json& changes) {
  std::string text;
  for (const Json& change : changes) {
    const auto side = [&](const char* pointer) {
      return change[Json::json_pointer(pointer)].is_null() ? "none" : text_at(change, pointer);
    };
    text += printable(fmt::format("{} changed: {} -> {}", text_at(change, "/what"), side("/before"),
                                  side("/now"))) +
            "\n";
  }
  return text;
}

}  // namespace gridrun
