#include "document.hpp"

#include "text/text.hpp"
#include "tsplib.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <system_error>

namespace tsp {
namespace {

constexpr std::string_view blanks = " \t\v\f";

bool is_letter(char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z'); }

std::string_view trim(std::string_view text, std::string_view junk = blanks) {
  text.remove_prefix(std::min(text.find_first_not_of(junk), text.size()));
  return text.substr(0, text.find_last_not_of(junk) + 1);
}

// "Edge weight-type" is EDGE_WEIGHT_TYPE.
std::string as_keyword(std::string_view text) {
  std::string keyword(trim(text));
  for (char& c : keyword) {
    if (c >= 'a' && c <= 'z') c = static_cast<char>(c - 'a' + 'A');
    if (c == ' ' || c == '-') c = '_';
  }
  return keyword;
}

std::vector<std::string> split(std::string_view text) {
  std::vector<std::string> fields;
  while (!(text = trim(text)).empty()) {
    fields.emplace_back(text.substr(0, text.find_first_of(blanks)));
    text.remove_prefix(fields.back().size());
  }
  return fields;
}

bool is_known_entry(const std::string& keyword) {
  for (const char* known : {"NAME", "TYPE", "COMMENT", "DIMENSION", "CAPACITY", "EDGE_WEIGHT_TYPE",
                            "EDGE_WEIGHT_FORMAT", "NODE_COORD_TYPE", "DISPLAY_DATA_TYPE"}) {
    if (keyword == known) return true;
  }
  return false;
}

}  // namespace

std::string quote(std::string_view text) {
  constexpr std::size_t longest = 40;
  std::string shown(text.substr(0, longest));
  std::replace_if(shown.begin(), shown.end(), [](char c) { return c < ' ' || c > '~'; }, '?');
  return '"' + shown + (text.size() > longest ? "...\"" : "\"");
}

std::string Document::Entry::word() const {
  return as_keyword(std::string_view(value).substr(0, value.find_first_of(" \t(")));
}

Document::Document(std::string_view bytes, std::string file_name)
    : file_name_(std::move(file_name)) {
  if (bytes.starts_with("\x1f\x8b")) fail(0, "the file is compressed; unpack it with gunzip first");
  std::string plain;
  try {
    plain = text::plain(bytes);
  } catch (const std::system_error& error) {
    fail(0, error.what());
  }
  for (const char* end : {"\r\r\n", "\r\n", "\r"}) text::replace_all(plain, end, "\n");
  for (std::string_view rest = plain; !rest.empty();) {
    const std::string_view line = rest.substr(0, rest.find('\n'));
    rest.remove_prefix(std::min(line.size() + 1, rest.size()));
    ++last_line_;
    if (!read_line(trim(line))) break;
  }
  if (entries_.empty() && sections_.empty()) fail(1, "the file is empty");
}

// Returns false at EOF.
bool Document::read_line(std::string_view text) {
  const int line = last_line_;
  if (text.empty() || text[0] == '#') return true;

  // The keyword ends at a colon, or else at the first blank.
  std::size_t end = text.find_first_of(":=");
  std::string keyword = as_keyword(text.substr(0, end));
  const bool has_colon = end != std::string_view::npos;
  if (!is_known_entry(keyword) && !keyword.ends_with("_SECTION")) {
    end = text.find_first_of(" \t:=");
    keyword = as_keyword(text.substr(0, end));
  }
  const std::string_view value = trim(text.substr(std::min(end, text.size())), " \t:=");

  if (keyword == "EOF") return false;
  if (keyword.ends_with("_SECTION")) {
    const auto [place, is_new] = sections_.emplace(keyword, Section{line, {}});
    if (!is_new) {
      fail(line, "a second " + quote(keyword) + "; the first is on line " +
                     std::to_string(place->second.line));
    }
    open_section_ = &place->second;
    if (!value.empty()) open_section_->rows.push_back({line, split(value)});
  } else if (is_known_entry(keyword)) {
    const Entry entry{line, std::string(value)};
    const Entry& first = entries_.emplace(keyword, entry).first->second;
    if (keyword != "COMMENT" && first.word() != entry.word()) {
      fail(line, keyword + " is " + quote(value) + " here, but " + quote(first.value) +
                     " on line " + std::to_string(first.line));
    }
    open_section_ = nullptr;
  } else if (has_colon && is_letter(text[0])) {
    open_section_ = nullptr;  // other programs add keywords of their own
  } else if (open_section_ != nullptr) {
    open_section_->rows.push_back({line, split(text)});
  } else {
    fail(line,
         "expected \"KEYWORD : value\", or NODE_COORD_SECTION or EDGE_WEIGHT_SECTION before "
         "the numbers, but found " +
             quote(text));
  }
  return true;
}

const Document::Entry* Document::entry(const std::string& keyword) const {
  const auto place = entries_.find(keyword);
  return place == entries_.end() ? nullptr : &place->second;
}

const Document::Section* Document::section(const std::string& keyword) const {
  const auto place = sections_.find(keyword);
  return place == sections_.end() ? nullptr : &place->second;
}

double Document::number(int line, const std::string& field, const std::string& what) const {
  const bool has_plus = field.starts_with('+') && !field.starts_with("+-");
  const char* const end = field.data() + field.size();
  double value = 0;
  const auto [stop, error] = std::from_chars(field.data() + (has_plus ? 1 : 0), end, value);
  if (error != std::errc{} || stop != end || !std::isfinite(value)) {
    const bool has_comma = field.find_first_of(",;") != std::string::npos;
    fail(line, what + " " + quote(field) + " is not a number" +
                   (has_comma ? "; write decimals with a point, and blanks between numbers" : ""));
  }
  return value;
}

double Document::whole_number(int line, const std::string& field, const std::string& what) const {
  const double value = number(line, field, what);
  if (value != std::floor(value)) fail(line, what + " " + quote(field) + " is not a whole number");
  return value;
}

void Document::fail(int line, const std::string& cause) const {
  throw FileError(file_name_ + (line > 0 ? ": line " + std::to_string(line) : "") + ": " + cause);
}

}  // namespace tsp
