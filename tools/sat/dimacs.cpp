#include "dimacs.hpp"

#include "decompress.hpp"
#include "text/text.hpp"

#include <algorithm>
#include <charconv>
#include <cstdint>
#include <limits>
#include <stdexcept>

namespace sat {
namespace {

/// For an error: short, and harmless on a terminal.
std::string shown(std::string_view word) {
  constexpr std::size_t longest = 24;
  std::string text(word.substr(0, longest));
  std::ranges::replace_if(text, [](unsigned char c) { return c < ' ' || c > '~'; }, '?');
  return '"' + text + (word.size() > longest ? "...\"" : "\"");
}

/// A number beyond the range becomes the largest there is.
std::optional<std::int64_t> number_in(std::string_view word) {
  if (word.starts_with('+') && !word.starts_with("+-")) word.remove_prefix(1);
  std::int64_t number = std::numeric_limits<std::int64_t>::max();
  const auto [end, error] = std::from_chars(word.data(), word.data() + word.size(), number);
  if (error == std::errc::invalid_argument || end != word.data() + word.size()) return std::nullopt;
  return number;
}

class Parser {
 public:
  Formula parse(std::string_view text) {
    while (!text.empty()) {
      ++line_number_;
      line_ = take_while(text, [](char c) { return c != '\n' && c != '\r'; });
      line_is_whole_ = !text.empty();
      text.remove_prefix(text.starts_with("\r\n") ? 2 : line_is_whole_ ? 1 : 0);

      const std::string_view first = next_word();
      if (first.starts_with('c') || first.starts_with('C')) continue;
      if (first == "%" && declared_clauses_) break;  // SATLIB's files end with "%" and "0"
      if (first == "p") {
        read_header();
        continue;
      }
      for (auto word = first; !word.empty() && word != "c"; word = next_word()) read_literal(word);
    }
    return finish();
  }

 private:
  static std::string_view take_while(std::string_view& text, auto holds) {
    const std::string_view part(text.begin(), std::ranges::find_if_not(text, holds));
    text.remove_prefix(part.size());
    return part;
  }
  std::string_view next_word() {
    take_while(line_, [](char c) { return c == ' ' || c == '\t' || c == '\f'; });
    return take_while(line_, [](char c) { return c != ' ' && c != '\t' && c != '\f'; });
  }

  [[noreturn]] void fail(const std::string& cause) const {
    throw std::runtime_error("line " + std::to_string(line_number_) + ": " + cause);
  }

  void read_header() {
    if (declared_clauses_) fail("this is a second header");
    if (const std::string_view format = next_word(); format != "cnf") {
      fail("the format is " + shown(format) + ", and only \"cnf\" can be read");
    }
    const std::string_view count = next_word();
    const auto variables = number_in(count);
    declared_clauses_ = number_in(next_word());
    const std::string_view rest = next_word();
    if (variables < 0 || declared_clauses_ < 0 || (!rest.empty() && rest != "c")) {
      fail("the header must be \"p cnf VARIABLES CLAUSES\", with two whole numbers");
    }
    if (*variables > most_variables) {
      fail(shown(count) + " variables are over the limit of " + std::to_string(most_variables));
    }
    formula_.variables = static_cast<int>(*variables);
  }

  void read_literal(std::string_view word) {
    if (!declared_clauses_) {
      fail(shown(word) + " comes before the header \"p cnf VARIABLES CLAUSES\", and in no comment");
    }
    const auto literal = number_in(word);
    if (!literal || (*literal == 0 && word.starts_with('-'))) {
      fail(shown(word) + " is not a literal");
    }
    if (*literal > formula_.variables || *literal < -formula_.variables) {
      fail("the literal " + shown(word) + " is beyond the header's " +
           std::to_string(formula_.variables) + " variables");
    }
    if (clauses_ == *declared_clauses_) {
      // Some of the DIMACS challenge's files end with one more 0, which is no empty clause.
      if (*literal == 0 && clauses_ > 0) return;
      fail("there are more clauses than the header's " + std::to_string(clauses_));
    }
    formula_.literals.push_back(static_cast<int>(*literal));
    if (*literal == 0) ++clauses_;
  }

  Formula finish() {
    if (!declared_clauses_)
      throw std::runtime_error("it has no header \"p cnf VARIABLES CLAUSES\"");
    // The last clause may lack its 0, but a file that is cut short must not pass for another.
    if (!formula_.literals.empty() && formula_.literals.back() != 0) {
      if (!line_is_whole_) fail("the file ends inside a clause: it is cut short, or lacks a 0");
      read_literal("0");
    }
    if (clauses_ < *declared_clauses_) {
      fail("the file ends after " + std::to_string(clauses_) + " of the header's " +
           std::to_string(*declared_clauses_) + " clauses");
    }
    return std::move(formula_);
  }

  Formula formula_;
  std::optional<std::int64_t> declared_clauses_;
  std::int64_t clauses_ = 0;
  std::string_view line_;  // what is left of it
  std::size_t line_number_ = 0;
  bool line_is_whole_ = true;
};

}  // namespace

Formula parse_dimacs(std::string_view text) { return Parser().parse(text); }

Formula read_dimacs(const std::string& path) {
  try {
    const std::string text = text::plain(decompress(path));
    return parse_dimacs(text);
  } catch (const std::runtime_error& error) {
    throw std::runtime_error((path == "-" ? "standard input" : path) + ": " + error.what());
  }
}

}  // namespace sat
