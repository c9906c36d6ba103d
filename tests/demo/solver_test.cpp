#include "demo/branch.hpp"
#include "demo/tsplib.hpp"
#include "exact.hpp"

#include <string>

namespace {

// Starts from a poor tour, so that the bounds and the branching have to find the best one.
int check_against_subsets(const tsp::Instance& instance) {
  std::vector<int> order(instance.cities);
  std::iota(order.begin(), order.end(), 0);
  tsp::Tour best = tsp::make_tour(instance, order);
  std::vector<tsp::Subproblem> stack{tsp::whole_problem(instance)};
  int nodes = 0;
  for (; !stack.empty(); ++nodes) {
    const tsp::Expansion expansion = tsp::expand(instance, stack.back(), best.length);
    stack.pop_back();
    if (expansion.tour) best = *expansion.tour;
    stack.insert(stack.end(), expansion.children.begin(), expansion.children.end());
  }
  test::check_is_tour(instance, best);
  CHECK(best.length == test::shortest_by_subsets(instance));
  return nodes;
}

tsp::Instance parse(const std::string& text) { return tsp::parse_tsplib(text, "x.tsp"); }

std::string error_of(const std::string& text) {
  try {
    parse(text);
  } catch (const tsp::FileError& error) {
    return error.what();
  }
  return "accepted";
}

std::string coordinates(const std::string& type, const std::string& rows, int cities = 3) {
  return "TYPE: TSP\nDIMENSION: " + std::to_string(cities) + "\nEDGE_WEIGHT_TYPE: " + type +
         "\nNODE_COORD_SECTION\n" + rows;
}

std::string matrix(const std::string& format, const std::string& weights) {
  return "DIMENSION: 4\nEDGE_WEIGHT_TYPE: EXPLICIT\nEDGE_WEIGHT_FORMAT: " + format +
         "\nEDGE_WEIGHT_SECTION\n" + weights;
}

using Lengths = std::vector<tsp::Length>;
using TextPairs = std::initializer_list<std::pair<std::string, std::string>>;

}  // namespace

TEST_CASE("branch and bound agrees with dynamic programming") {
  for (unsigned seed = 0; seed < 36; ++seed) {
    const int cities = static_cast<int>(1 + seed % 12);
    CAPTURE(seed);
    check_against_subsets(tsp::random_instance(cities, seed));
    check_against_subsets(test::random_matrix(cities, seed, 0, 2));
    check_against_subsets(test::random_matrix(cities, seed, -50, 50));
    check_against_subsets(test::random_matrix(cities, seed, -tsp::max_distance, tsp::max_distance));
  }
}

TEST_CASE("it also does where the bound alone is not enough") {
  for (unsigned seed = 0; seed < 30; ++seed) {
    CAPTURE(seed);
    CHECK(check_against_subsets(test::petersen(5, seed)) > 1);
  }
}

TEST_CASE("each kind of distance follows its definition") {
  auto between = [](const std::string& type, const std::string& rows) {
    return parse(coordinates(type, rows, 2)).distance(0, 1);
  };
  CHECK(between("EUC_2D", "1 0 0\n2 1 1") == 1);
  CHECK(between("EUC_2D", "1 0 0\n2 1.5 2") == 3);
  CHECK(between("CEIL_2D", "1 0 0\n2 1 1") == 2);
  CHECK(between("EUC_3D", "1 0 0 0\n2 2 3 6") == 7);
  CHECK(between("MAN_2D", "1 0 0\n2 -3 4") == 7);
  CHECK(between("MAN_3D", "1 0 0 1\n2 -3 4 2") == 8);
  CHECK(between("MAX_2D", "1 0 0\n2 -5 4") == 5);
  CHECK(between("MAX_3D", "1 0 0 0\n2 -5 4 9") == 9);
  CHECK(between("ATT", "1 0 0\n2 30 10") == 10);
  CHECK(between("ATT", "1 0 0\n2 30 11") == 11);
  // A degree of a great circle is 111.3 km, and .50 is fifty minutes.
  CHECK(between("GEO", "1 0 0\n2 0 1") == 112);
  CHECK(between("GEO", "1 -0.50 20\n2 0.50 20") == 186);
  CHECK(between("GEO", "1 60 0\n2 60 1") == 56);
}

TEST_CASE("all nine matrix formats give the same distances") {
  for (const auto& [format, weights] : TextPairs{
           {"FULL_MATRIX", "9999 1 2 3\n1 9999 4 5\n2 4 9999 6\n3 5 6 9999"},
           {"UPPER_ROW", "1 2 3\n4 5\n6"},
           {"LOWER_ROW", "1\n2 4\n3 5 6"},
           {"UPPER_DIAG_ROW", "0 1 2 3 0 4 5 0 6 0"},
           {"LOWER_DIAG_ROW", "0 1 0 2\n4 0 3 5\n6 0"},
           {"UPPER_COL", "1 2 4 3 5 6"},
           {"LOWER_COL", "1 2 3 4 5 6\nDISPLAY_DATA_SECTION\n1 0 0\n2 0 1\n3 1 0\n4 1 1\nEOF"},
           {"UPPER_DIAG_COL", "0 1 0 2 4 0 3 5 6 0"},
           {"LOWER_DIAG_COL ", "0 1.0 2 3 0 4 5 0 6 0"},
       }) {
    const std::string text = matrix(format, weights);
    CAPTURE(text);
    CHECK(parse(text).distances == Lengths{0, 1, 2, 3, 1, 0, 4, 5, 2, 4, 0, 6, 3, 5, 6, 0});
  }
}

TEST_CASE("files are read as people type and save them") {
  const std::string plain = coordinates("EUC_2D", "1 0 0\n2 3 0\n3 3 4\n");
  auto with_line_ends = [&](const std::string& end) {
    std::string text;
    for (const char c : plain) text += c == '\n' ? end : std::string(1, c);
    return text;
  };
  std::string little = "\xff\xfe", big = "\xfe\xff";
  for (const char c : with_line_ends("\r\n")) {
    little += {c, '\0'};
    big += {'\0', c};
  }
  for (const std::string& text : {
           plain,
           plain + " EOF \n\nnotes after the end\n",
           plain + "\x1a",
           "\xef\xbb\xbf" + with_line_ends("\r\n"),
           with_line_ends("\r"),
           with_line_ends(" \t\n\n\xc2\xa0"),
           little,
           big,
           little.substr(2),
           little + "\n",
           little + std::string("#\0\x00\xd8\n\0", 6),
           "# by hand\nCOMMENT : a: b\nCOMMENT: 12\nBEST_KNOWN : 12\nNAME:\n" + plain,
           "EDGE_WEIGHT_FORMAT: FUNCTION \nDISPLAY_DATA_TYPE: COORD_DISPLAY\n" + plain,
           coordinates("EUC_2D", "3 3 4\n001\t0.0 -0\n  2   +3.00000e+00 .0"),
           coordinates("EUC_2D", "0 0 0\n1 3 0\n2 3 4"),
           std::string("type = tsp (by someone)\nDimension 3\nEdge weight type:euc_2d\n"
                       "node_coord_section :\n1 0 0\n2 3 0\n3 3 4\neof"),
           std::string("NODE_COORD_SECTION\n1 0 0\n2 3 0\n3 3 4\nDIMENSION\t:\t3\n"
                       "EDGE_WEIGHT_TYPE : EUC_2D"),
       }) {
    CAPTURE(text);
    CHECK(parse(text).distances == Lengths{0, 3, 5, 3, 0, 4, 5, 4, 0});
  }
}

TEST_CASE("a bad file gets its line and the cause") {
  for (const auto& [text, expected] : TextPairs{
           {"", "line 1: the file is empty"},
           {"\x1f\x8b\x08", "the file is compressed"},
           {std::string("\xff\xfe"
                        "1\0\x00\xd8"
                        "2\0",
                        8),
            "line 1: expected \"KEYWORD : value\", or NODE_COORD_SECTION or EDGE_WEIGHT_SECTION "
            "before the numbers, but found \"1?2\""},
           {"NAME: x\n1 0 0\n", "line 2: expected \"KEYWORD : value\""},
           {"\nTYPE: ATSP\n", "line 2: TYPE \"ATSP\" is not supported"},
           {"DIMENSION: many\n", "line 1: DIMENSION \"many\" is not a number"},
           {"DIMENSION: 0\n", "line 1: DIMENSION \"0\" is out of range"},
           {"DIMENSION: 99999999999\n", "line 1: DIMENSION \"99999999999\" is out of range"},
           {"DIMENSION: 3\nDIMENSION: 4\n", "line 2: DIMENSION is \"4\" here, but \"3\" on line 1"},
           {"NAME: x\nNODE_COORD_SECTION\n1 0 0\n", "line 2: DIMENSION is missing"},
           {"DIMENSION: 1\nNODE_COORD_SECTION\n1 0 0\n", "line 2: EDGE_WEIGHT_TYPE is missing"},
           {"DIMENSION: 1\nEDGE_WEIGHT_TYPE: GEO\n", "line 2: the file ends without NODE_COORD"},
           {coordinates("XRAY1", ""), "line 3: EDGE_WEIGHT_TYPE \"XRAY1\" is not supported"},
           {coordinates("ATT", "1 0 0\r\n2 3 O\r\n"), "line 6: the coordinate \"O\" is not a"},
           {coordinates("ATT", "1 0 0\n2 nan 1\n"), "line 6: the coordinate \"nan\" is not a"},
           {coordinates("ATT", "1 0,5 0\n"), "line 5: the coordinate \"0,5\" is not a number; w"},
           {coordinates("ATT", "1 0 0\n2 3\n"), "line 6: expected a city's number and 2 coord"},
           {coordinates("ATT", "1 0 0\n1 3 0\n"), "line 6: city 1 is given twice; first on line 5"},
           {coordinates("ATT", "1 0 0\n4 3 0\n"), "line 6: city \"4\" is out of range"},
           {coordinates("ATT", "1 0 0\n3 3 0\nEOF"), "line 6: NODE_COORD_SECTION ends after 2"},
           {coordinates("ATT", "1 0 0\n2 1e300 0\n3 1 1"), "line 6: the distance between cities 1"},
           {coordinates("ATT", "NODE_COORD_SECTION"), "line 5: a second \"NODE_COORD_SECTION\""},
           {coordinates("ATT", "FIXED_EDGES_SECTION\n1 2\n-1"), "line 5: \"FIXED_EDGES_SECTION\""},
           {matrix("DIAGONAL", ""), "line 3: EDGE_WEIGHT_FORMAT \"DIAGONAL\" is not supported"},
           {matrix("UPPER_ROW", "1 2 3\n4 5"), "line 6: EDGE_WEIGHT_SECTION ends after 5 weights"},
           {matrix("UPPER_ROW", "1 2 3\n4 5 6\n7"), "line 7: too many weights"},
           {matrix("UPPER_ROW", "1 2 3\n4.5 5 6"), "line 6: the weight \"4.5\" is not a whole"},
           {matrix("FULL_MATRIX", "0 1 2 3\n1 0 4 5\n2 7 0 6\n3 5 6 0"),
            "line 7: the matrix is not symmetric: from city 3 to 2 is 7, but back is 4"},
       }) {
    const std::string start = "x.tsp: " + expected;
    CHECK(error_of(text).substr(0, start.size()) == start);
  }
}
