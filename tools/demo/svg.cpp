#include "svg.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numbers>
#include <sstream>

namespace tsp {
namespace {

/// The size of the character that starts `text`, or 0 if that is not UTF-8 that XML allows.
std::size_t character_size(std::string_view text) {
  const auto first = static_cast<unsigned char>(text.front());
  if (first < 0x80) return first >= ' ' ? 1 : 0;
  const auto size = static_cast<std::size_t>(std::countl_one(first));
  if (size < 2 || size > 4 || size > text.size()) return 0;
  unsigned code = first & (0x7fU >> size);
  for (const unsigned char next : text.substr(1, size - 1)) {
    if (std::countl_one(next) != 1) return 0;
    code = code << 6U | (next & 0x3fU);
  }
  const bool is_allowed = size == 2   ? code >= 0x80
                          : size == 3 ? code >= 0x800 && code < 0xfffe && code >> 11U != 0x1b
                                      : code >= 0x10000 && code <= 0x10ffff;
  return is_allowed ? size : 0;
}

std::string as_xml(std::string_view text) {
  std::string xml;
  while (!text.empty()) {
    const std::size_t size = character_size(text);
    const char first = text.front();
    if (first == '<' || first == '>' || first == '&') {
      xml += "&#" + std::to_string(first) + ';';
    } else {
      xml += size == 0 ? "?" : text.substr(0, size);
    }
    text.remove_prefix(std::max<std::size_t>(size, 1));
  }
  return xml;
}

/// Scaled alike on both axes to lie between 0 and 1.
std::vector<Place> places_of(const Instance& instance) {
  std::vector<Place> places = instance.places;
  for (int city = static_cast<int>(places.size()); city < instance.cities; ++city) {
    const double angle = 2 * std::numbers::pi * city / instance.cities;
    places.push_back({std::sin(angle), std::cos(angle)});
  }
  const auto [west, east] = std::ranges::minmax(places, {}, &Place::x);
  const auto [south, north] = std::ranges::minmax(places, {}, &Place::y);
  const double extent = std::max({east.x - west.x, north.y - south.y, 1e-300});
  for (Place& place : places) place = {(place.x - west.x) / extent, (north.y - place.y) / extent};
  return places;
}

}  // namespace

std::string to_svg(const Instance& instance, const Tour& tour) {
  const std::vector<Place> places = places_of(instance);
  const auto x_of = [&](int city) { return 20 + 760 * places[city].x; };
  const auto y_of = [&](int city) { return 60 + 760 * places[city].y; };
  std::ostringstream svg;
  svg << R"(<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 800 840">)" << '\n'
      << R"(<rect width="800" height="840" fill="white"/>)" << '\n'
      << R"(<text x="20" y="32" font-family="sans-serif" font-size="20">)" << as_xml(instance.name)
      << ": a tour of " << tour.length << "</text>\n"
      << R"(<polygon fill="none" stroke="steelblue" stroke-width="2" points=")";
  for (const int city : tour.cities) svg << x_of(city) << ',' << y_of(city) << ' ';
  svg << "\"/>\n";
  for (const int city : tour.cities) {
    svg << "<circle cx=\"" << x_of(city) << "\" cy=\"" << y_of(city) << R"(" r="4"><title>)"
        << city + instance.first_label << "</title></circle>\n";
  }
  svg << "</svg>\n";
  return svg.str();
}

}  // namespace tsp
