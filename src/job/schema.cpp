#include "job/schema.hpp"

#include "job/hardware_test_reader.hpp"
#include "job/keys.hpp"
#include "ops/builtin.hpp"

namespace gridrun {
namespace {

// What a key's `form` may name, besides the sections, `op` and `dtype`. YAML 1.1 reads `off` as
// false, hence that `mode`.
constexpr std::string_view value_forms = R"json({
  "nothing": {"type": "null"},
  "number": {"type": ["number", "string"]},
  "text": {"type": ["string", "number", "boolean"], "minLength": 1},
  "setting": {"type": ["string", "number", "boolean", "null"]},
  "texts": {"anyOf": [{"$ref": "#/definitions/text"},
                      {"type": "array", "items": {"$ref": "#/definitions/text"}}]},
  "flag": {"enum": [true, false, "true", "false", "yes", "no"]},
  "off": {"anyOf": [{"const": false}, {"const": "false"}]},
  "version": {"anyOf": [{"const": 1}, {"const": "1"}]},
  "device": {"anyOf": [{"enum": ["auto", "cpu", "gpu", "all"]},
                       {"type": "string", "pattern": "^gpu:[0-9]+$"}]},
  "keep": {"enum": ["all", "failed", "none"]},
  "relative_to": {"enum": ["value", "change"]},
  "cache": {"enum": ["cold", "warm"]},
  "mode": {"enum": ["full", "sample", "off", false]},
  "pair": {"type": "array", "items": {"$ref": "#/definitions/number"}, "minItems": 2, "maxItems": 2},
  "shape": {"anyOf": [{"$ref": "#/definitions/number"},
                      {"type": "array", "items": {"$ref": "#/definitions/number"}, "maxItems": 8}]},
  "xyz": {"anyOf": [{"$ref": "#/definitions/number"},
                    {"type": "array", "items": {"$ref": "#/definitions/number"},
                     "minItems": 1, "maxItems": 3}]},
  "values": {"type": "array", "items": {"anyOf": [{"$ref": "#/definitions/number"},
                                                  {"$ref": "#/definitions/values"}]}},
  "written": {"type": "string",
              "pattern": "^[^/]*\\.([nN][pP][yY]|[bB][iI][nN]|[cC][sS][vV]|[tT][xX][tT])$"},
  "digest": {"type": ["string", "number"], "pattern": "^[0-9a-fA-F]{32}$"},
  "arguments": {"type": ["array", "string", "number", "boolean"],
                "items": {"anyOf": [{"$ref": "#/definitions/setting"},
                                    {"type": "object", "minProperties": 1, "maxProperties": 1}]}},
  "words": {"type": ["array", "string"], "items": {"type": ["string", "number", "boolean", "object"]}},
  "jobs": {"type": "array", "items": {"$ref": "#/definitions/job"}, "minItems": 1},
  "frozen": {"anyOf": [{"$ref": "#/definitions/text"},
                       {"type": "object", "required": ["path", "digest"]}]},
  "swept": {"anyOf": [{"type": "array", "minItems": 1}, {"$ref": "#/definitions/range"}]},
  "group": {"type": "object", "additionalProperties": {"$ref": "#/definitions/swept"}},
  "sweep": {"type": "object",
            "properties": {"together": {
                "description": "paths that move in step, or a list of such groups",
                "anyOf": [{"$ref": "#/definitions/group"},
                          {"type": "array", "items": {"$ref": "#/definitions/group"}}]}},
            "additionalProperties": {"$ref": "#/definitions/swept"}}
})json";

// See JobKey::form.
Json schema_of_form(std::string_view form) {
  Json alternatives = Json::array();
  while (!form.empty()) {
    const std::string_view one =
        form.substr(0, form.find('|', form.starts_with('{') ? form.find('}') : 0));
    const std::string_view inner = one.substr(1, one.size() - 2);
    if (one.starts_with('{')) {
      alternatives.push_back({{"type", "object"}, {"additionalProperties", schema_of_form(inner)}});
    } else if (one.starts_with('\'')) {
      alternatives.push_back({{"const", inner}});
    } else {
      alternatives.push_back({{"$ref", "#/definitions/" + std::string(one)}});
    }
    form.remove_prefix(std::min(one.size() + 1, form.size()));
  }
  return {{"anyOf", alternatives}};
}

}  // namespace

Json job_file_schema() {
  Json definitions = parse_json(value_forms);
  definitions["dtype"]["enum"] = dtype_spellings();
  for (const BuiltinOp& op : builtin_ops()) definitions["op"]["enum"].push_back(op.name);
  for (const HardwareOp& op : hardware_ops) definitions["op"]["enum"].push_back(op.name);
  for (const SectionInfo& section : sections()) {
    definitions[section.name] = {{"type", "object"}, {"additionalProperties", false}};
  }
  for (const JobKey& key : all_keys()) {
    const std::string_view section = sections()[static_cast<std::size_t>(key.section)].name;
    Json& property = definitions[section]["properties"][key.name];
    property = {{"description", key.help}};
    property.update(schema_of_form(key.form));
  }
  Json schema = {{"$schema", "http://json-schema.org/draft-07/schema#"},
                 {"title", "gridrun job file"},
                 {"description", "Keys and their forms. gridrun check judges the rest."},
                 {"required", {"jobs"}},
                 {"patternProperties", {{"^x-", {{"description", "a place for anchors"}}}}}};
  schema.update(definitions["top"]);
  definitions.erase("top");
  schema["definitions"] = std::move(definitions);
  return schema;
}

}  // namespace gridrun
