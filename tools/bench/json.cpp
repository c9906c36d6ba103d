#include "report.hpp"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <array>
#include <stdexcept>

namespace bench {
namespace {

using Json = nlohmann::ordered_json;

constexpr int format_version = 1;
/// In the order of Ratio's enumerators.
constexpr std::array<std::string_view, 3> ratio_names{"rate", "sooner", "cost"};

Json write_row(const Row& row) {
  return {
      {"case", row.case_name},
      {"work", row.work},
      {"ranks", row.ranks},
      {"unit", row.unit},
      {"value", median(row.ours)},
      {"baseline", row.baseline},
      {"baseline_value", median(row.theirs)},
      {"ratio", row.value()},
      {"ratio_kind", ratio_names.at(static_cast<std::size_t>(row.ratio))},
      {"target", row.target ? Json(*row.target) : Json()},
      {"met", row.target ? Json(*row.met()) : Json()},
      {"samples", row.ours},
      {"baseline_samples", row.theirs},
  };
}

Row read_row(const Json& json) {
  const auto kind = json.at("ratio_kind").get<std::string>();
  const auto* const ratio = std::ranges::find(ratio_names, kind);
  if (ratio == ratio_names.end()) throw std::runtime_error("unknown ratio_kind \"" + kind + '"');
  const Json& target = json.at("target");
  return {
      .work = json.at("work").get<std::string>(),
      .baseline = json.at("baseline").get<std::string>(),
      .unit = json.at("unit").get<std::string>(),
      .ratio = static_cast<Ratio>(ratio - ratio_names.begin()),
      .target = target.is_null() ? std::nullopt : std::optional(target.get<double>()),
      .ours = json.at("samples").get<Samples>(),
      .theirs = json.at("baseline_samples").get<Samples>(),
      .case_name = json.at("case").get<std::string>(),
      .ranks = json.at("ranks").get<int>(),
  };
}

}  // namespace

std::string to_json(const Report& report) {
  Json json{{"version", format_version},
            {"machine", report.machine},
            {"quick", report.quick},
            {"rows", Json::array()}};
  for (const Row& row : report.rows) json["rows"].push_back(write_row(row));
  return json.dump(2) + '\n';
}

Report from_json(const std::string& text) {
  try {
    const Json json = Json::parse(text);
    if (json.at("version") != format_version) {
      throw std::runtime_error("it has version " + json.at("version").dump() +
                               ", and this program reads " + std::to_string(format_version));
    }
    Report report{json.at("machine").get<std::string>(), json.at("quick").get<bool>(), {}};
    for (const Json& row : json.at("rows")) report.rows.push_back(read_row(row));
    return report;
  } catch (const std::exception& error) {
    throw std::runtime_error(std::string("not the output of --json: ") + error.what());
  }
}

}  // namespace bench
