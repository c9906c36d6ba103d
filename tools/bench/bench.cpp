#include "bench.hpp"

#include "report.hpp"

#include <algorithm>
#include <cmath>
#include <iostream>
#include <stdexcept>

namespace bench {
namespace {

std::vector<Case>& registry() {
  static std::vector<Case> cases;
  return cases;
}

}  // namespace

Registered::Registered(Case benchmark) {
  const auto place = std::ranges::upper_bound(registry(), benchmark.name, {}, &Case::name);
  registry().insert(place, std::move(benchmark));
}

const std::vector<Case>& all_cases() { return registry(); }

double Row::value() const {
  return ratio == Ratio::sooner ? median(theirs) / median(ours) : median(ours) / median(theirs);
}

std::optional<bool> Row::met() const {
  if (!target) return std::nullopt;
  return ratio == Ratio::cost ? value() <= *target : value() >= *target;
}

Run::Run(const Case& benchmark, Setup setup, int rank, int size)
    : case_(benchmark), setup_(std::move(setup)), rank_(rank), size_(size) {}

int Run::count(int full) const {
  return setup_.quick || warming_up_ ? std::max(1, full / 50) : full;
}

std::vector<Samples> Run::interleave(const std::vector<std::function<double()>>& functions) {
  if (!setup_.quick) {
    warming_up_ = true;
    for (const auto& function : functions) function();
    warming_up_ = false;
  }
  std::vector<Samples> samples(functions.size());
  for (int round = 0; round < setup_.runs; ++round) {
    for (std::size_t i = 0; i < functions.size(); ++i) samples[i].push_back(functions[i]());
  }
  return samples;
}

std::pair<Samples, Samples> Run::interleave(const std::function<double()>& ours,
                                            const std::function<double()>& theirs) {
  auto samples = interleave({ours, theirs});
  return {std::move(samples[0]), std::move(samples[1])};
}

void Run::report(Row row) {
  row.case_name = case_.name;
  if (row.ranks == 0) row.ranks = size_;
  // A short run, or another size of job, says nothing about a target.
  if (setup_.quick || size_ != case_.ranks) row.target.reset();
  rows_.push_back(std::move(row));
}

void Run::skip(const std::string& reason) const {
  if (rank_ == 0) std::cerr << "skipping " << case_.name << ": " << reason << '\n';
}

std::vector<Row> Run::launch(std::string_view case_name) const {
  const auto other = std::ranges::find(all_cases(), case_name, &Case::name);
  if (other == all_cases().end()) throw std::logic_error("no case " + std::string(case_name));

  Command command{"env"};
  const auto append = [&](const Command& words) {
    command.insert(command.end(), words.begin(), words.end());
  };
  append(other->environment);
  if (other->launcher.empty() || other->launcher[0].starts_with('-')) append({setup_.mpiexec});
  append(other->launcher);
  append({"-n", std::to_string(other->ranks), setup_.program, "--in-job", "--json"});
  append({"--runs", std::to_string(setup_.runs), other->name});
  if (setup_.quick || warming_up_) append({"--quick"});
  return from_json(output_of(command)).rows;
}

void require(bool holds, const char* what) {
  if (!holds) throw std::runtime_error(std::string("check failed: ") + what);
}

double seconds_since(Clock::time_point start) {
  return std::chrono::duration<double>(Clock::now() - start).count();
}

double percentile(Samples samples, double fraction) {
  require(!samples.empty(), "a figure has samples");
  std::ranges::sort(samples);
  const double place = std::ceil(fraction * static_cast<double>(samples.size()));
  return samples[std::clamp<std::size_t>(static_cast<std::size_t>(place), 1, samples.size()) - 1];
}

double median(Samples samples) {
  require(!samples.empty(), "a figure has samples");
  std::ranges::sort(samples);
  return (samples[(samples.size() - 1) / 2] + samples[samples.size() / 2]) / 2;
}

}  // namespace bench
