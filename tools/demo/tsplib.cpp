#include "tsplib.hpp"

#include "document.hpp"

#include <algorithm>
#include <array>
#include <cerrno>
#include <cmath>
#include <fstream>
#include <system_error>

namespace tsp {
namespace {

using std::to_string;
using Point = std::array<double, 3>;

double nearest(double value) { return std::floor(value + 0.5); }

Point gaps(const Point& a, const Point& b) {
  return {std::abs(a[0] - b[0]), std::abs(a[1] - b[1]), std::abs(a[2] - b[2])};
}

double squared(const Point& a, const Point& b) {
  const auto [x, y, z] = gaps(a, b);
  return x * x + y * y + z * z;
}

double euclidean(const Point& a, const Point& b) { return nearest(std::sqrt(squared(a, b))); }
double ceiling(const Point& a, const Point& b) { return std::ceil(std::sqrt(squared(a, b))); }
double att(const Point& a, const Point& b) { return std::ceil(std::sqrt(squared(a, b) / 10)); }

double manhattan(const Point& a, const Point& b) {
  const auto [x, y, z] = gaps(a, b);
  return nearest(x + y + z);
}

double maximum(const Point& a, const Point& b) {
  const auto [x, y, z] = gaps(a, b);
  return nearest(std::max({x, y, z}));
}

// Coordinates are DDD.MM. The published optima rest on this short pi, and on truncating degrees.
double geographic(const Point& a, const Point& b) {
  auto radians = [](double value) {
    const double degrees = std::trunc(value);
    return 3.141592 * (degrees + 5 * (value - degrees) / 3) / 180;
  };
  constexpr double earth_radius_km = 6378.388;
  const double q1 = std::cos(radians(a[1]) - radians(b[1]));
  const double q2 = std::cos(radians(a[0]) - radians(b[0]));
  const double q3 = std::cos(radians(a[0]) + radians(b[0]));
  const double cosine = std::clamp(((1 + q1) * q2 - (1 - q1) * q3) / 2, -1.0, 1.0);
  return std::floor(earth_radius_km * std::acos(cosine) + 1);
}

struct Metric {
  std::string_view name;
  std::size_t axes;
  double (*distance)(const Point&, const Point&);
};
constexpr Metric metrics[] = {
    {"EUC_2D", 2, euclidean}, {"EUC_3D", 3, euclidean}, {"CEIL_2D", 2, ceiling},
    {"MAN_2D", 2, manhattan}, {"MAN_3D", 3, manhattan}, {"MAX_2D", 2, maximum},
    {"MAX_3D", 3, maximum},   {"GEO", 2, geographic},   {"ATT", 2, att},
};

// The parts of each row that are listed. By symmetry, a triangle by columns is the other by rows.
struct Layout {
  std::string_view name;
  bool lower, diagonal, upper;
};
constexpr Layout layouts[] = {
    {"FULL_MATRIX", true, true, true},     {"UPPER_ROW", false, false, true},
    {"LOWER_ROW", true, false, false},     {"UPPER_DIAG_ROW", false, true, true},
    {"LOWER_DIAG_ROW", true, true, false}, {"UPPER_COL", true, false, false},
    {"LOWER_COL", false, false, true},     {"UPPER_DIAG_COL", true, true, false},
    {"LOWER_DIAG_COL", false, true, true},
};

template <class Choice, std::size_t N>
const Choice& choose(const Document& file, const char* keyword, const Choice (&choices)[N],
                     const char* other = "") {
  std::string names = other;
  const Document::Entry& entry = *file.entry(keyword);
  for (const Choice& choice : choices) {
    if (choice.name == entry.word()) return choice;
    names.append(names.empty() ? "" : ", ").append(choice.name);
  }
  file.fail(entry.line, keyword + (' ' + quote(entry.value)) + " is not supported; use " + names);
}

const Document::Section& needed_section(const Document& file, const char* keyword) {
  if (const auto* section = file.section(keyword)) return *section;
  file.fail(file.last_line(), std::string("the file ends without ") + keyword +
                                  ", which EDGE_WEIGHT_TYPE " +
                                  file.entry("EDGE_WEIGHT_TYPE")->word() + " needs");
}

// A missing keyword is reported where the data starts.
const Document::Entry& needed_entry(const Document& file, const char* keyword,
                                    const char* example) {
  if (const auto* entry = file.entry(keyword)) return *entry;
  int line = file.last_line();
  for (const auto& [name, section] : file.sections()) line = std::min(line, section.line);
  file.fail(line, std::string(keyword) + " is missing; add a line such as \"" + keyword + " : " +
                      example + '"');
}

void check_kind(const Document& file) {
  const auto* type = file.entry("TYPE");
  if (type != nullptr && type->word() != "TSP" && type->word() != "STSP") {
    file.fail(type->line, "TYPE " + quote(type->value) +
                              " is not supported; only TSP, the symmetric problem, is");
  }
  for (const auto& [name, section] : file.sections()) {
    if (name != "NODE_COORD_SECTION" && name != "EDGE_WEIGHT_SECTION" &&
        name != "DISPLAY_DATA_SECTION" && name != "TOUR_SECTION") {
      file.fail(section.line, quote(name) +
                                  " is not supported; give the cities in a "
                                  "NODE_COORD_SECTION or an EDGE_WEIGHT_SECTION alone");
    }
  }
}

int read_dimension(const Document& file) {
  const Document::Entry& entry = needed_entry(file, "DIMENSION", "48");
  const double cities = file.whole_number(entry.line, entry.value, "DIMENSION");
  if (cities < 1 || cities > max_cities) {
    file.fail(entry.line, "DIMENSION " + quote(entry.value) + " is out of range; it must be 1 to " +
                              to_string(max_cities));
  }
  return static_cast<int>(cities);
}

void set_distance(const Document& file, int line, Instance& instance, int a, int b, double value) {
  if (!(std::abs(value) <= max_distance)) {
    file.fail(line, "the distance between cities " + to_string(a + instance.first_label) + " and " +
                        to_string(b + instance.first_label) + " is over " +
                        to_string(max_distance) + "; use a larger unit");
  }
  instance.distances[a * instance.cities + b] = static_cast<Length>(value);
  instance.distances[b * instance.cities + a] = static_cast<Length>(value);
}

void read_coordinates(const Document& file, Instance& instance) {
  const Metric& metric = choose(file, "EDGE_WEIGHT_TYPE", metrics, "EXPLICIT");
  const Document::Section& section = needed_section(file, "NODE_COORD_SECTION");
  const int n = instance.cities;

  // Some files count from 0.
  if (!section.rows.empty() && section.rows[0].fields[0] == "0") instance.first_label = 0;
  std::vector<Point> points(n);
  std::vector<int> lines(n);
  for (const auto& [line, fields] : section.rows) {
    const double city = file.whole_number(line, fields[0], "the city") - instance.first_label;
    if (fields.size() != metric.axes + 1) {
      file.fail(line, "expected a city's number and " + to_string(metric.axes) +
                          " coordinates, but found " + to_string(fields.size()) + " fields");
    }
    if (city < 0 || city >= n) {
      file.fail(line,
                "city " + quote(fields[0]) + " is out of range: DIMENSION is " + to_string(n));
    }
    const auto index = static_cast<std::size_t>(city);
    if (lines[index] != 0) {
      file.fail(line,
                "city " + fields[0] + " is given twice; first on line " + to_string(lines[index]));
    }
    lines[index] = line;
    for (std::size_t axis = 0; axis < metric.axes; ++axis) {
      points[index][axis] = file.number(line, fields[axis + 1], "the coordinate");
    }
  }
  if (const auto missing = std::find(lines.begin(), lines.end(), 0); missing != lines.end()) {
    file.fail(section.last_line(),
              "NODE_COORD_SECTION ends after " + to_string(section.rows.size()) +
                  " cities, but DIMENSION is " + to_string(n) + "; city " +
                  to_string(missing - lines.begin() + instance.first_label) + " is missing");
  }
  for (int b = 0; b < n; ++b) {
    const auto [first, second, height] = points[b];
    instance.places.push_back(metric.name == "GEO" ? Place{second, first} : Place{first, second});
    for (int a = 0; a < b; ++a) {
      set_distance(file, lines[b], instance, a, b, metric.distance(points[a], points[b]));
    }
  }
}

void read_matrix(const Document& file, Instance& instance) {
  needed_entry(file, "EDGE_WEIGHT_FORMAT", "FULL_MATRIX");
  const Layout& layout = choose(file, "EDGE_WEIGHT_FORMAT", layouts);
  const Document::Section& section = needed_section(file, "EDGE_WEIGHT_SECTION");

  std::vector<std::array<int, 2>> cells;
  for (int a = 0; a < instance.cities; ++a) {
    for (int b = 0; b < instance.cities; ++b) {
      if (b < a ? layout.lower : b > a ? layout.upper : layout.diagonal) cells.push_back({a, b});
    }
  }
  const std::string expected = std::string(layout.name) + " with DIMENSION " +
                               to_string(instance.cities) + " has " + to_string(cells.size());

  // Line breaks mean nothing in this section. The count is checked first, because a wrong one
  // shifts all later weights, and what is wrong with those would mislead.
  std::size_t count = 0;
  for (const auto& [line, fields] : section.rows) {
    for (const std::string& field : fields) file.whole_number(line, field, "the weight");
    count += fields.size();
    if (count > cells.size()) file.fail(line, "too many weights: " + expected);
  }
  if (count < cells.size()) {
    file.fail(section.last_line(),
              "EDGE_WEIGHT_SECTION ends after " + to_string(count) + " weights, but " + expected);
  }

  auto cell = cells.begin();
  for (const auto& [line, fields] : section.rows) {
    for (const std::string& field : fields) {
      const auto [a, b] = *cell++;
      const double weight = file.number(line, field, "the weight");
      if (a == b) continue;  // 0 or "infinity", and part of no tour
      const Length mirrored = instance.distance(a, b);
      if (b < a && layout.upper && weight != static_cast<double>(mirrored)) {
        file.fail(line, "the matrix is not symmetric: from city " + to_string(a + 1) + " to " +
                            to_string(b + 1) + " is " + field + ", but back is " +
                            to_string(mirrored));
      }
      set_distance(file, line, instance, a, b, weight);
    }
  }
}

}  // namespace

Instance parse_tsplib(std::string_view bytes, const std::string& file_name) {
  const Document file(bytes, file_name);
  check_kind(file);
  Instance instance;
  const auto* name = file.entry("NAME");
  instance.name = name != nullptr && !name->value.empty() ? name->value : file_name;
  std::replace_if(
      instance.name.begin(), instance.name.end(), [](unsigned char c) { return c < ' '; }, ' ');
  instance.cities = read_dimension(file);
  instance.distances.resize(instance.cities * instance.cities);
  if (needed_entry(file, "EDGE_WEIGHT_TYPE", "EUC_2D").word() == "EXPLICIT") {
    read_matrix(file, instance);
  } else {
    read_coordinates(file, instance);
  }
  return instance;
}

Instance read_tsplib(const std::string& path) {
  constexpr std::size_t limit_bytes = 64 << 20;
  std::ifstream stream(path, std::ios::binary);
  std::string bytes;
  std::array<char, 1 << 16> block{};
  while (stream && bytes.size() <= limit_bytes) {
    stream.read(block.data(), block.size());
    bytes.append(block.data(), stream.gcount());
  }
  if (bytes.size() > limit_bytes) throw FileError(path + ": the file is over 64 MiB");
  if (!stream.eof()) {
    throw FileError(path + ": cannot read it: " + std::generic_category().message(errno));
  }
  return parse_tsplib(bytes, path);
}

}  // namespace tsp
