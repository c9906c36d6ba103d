#include "csv.hpp"

#include <doctest/doctest.h>

using kmeans::parse_points;

TEST_CASE("the ways in which a table is saved give the same points") {
  const std::vector<double> expected{1.5, -2, 1234.5, 4};
  using namespace std::string_literals;
  for (const std::string& text : {
           "1.5,-2\n1234.5,4"s,
           "\uFEFFx,y\r\n1.5,\u22122\r\n\r\n\"1,234.5\",+4\r\n,\r\n"s,
           "sep=;\nSurvey\nx;y\n1,5;-2\n1.234,5;4\nSource: us\n"s,
           "# comment\n  1.5   -2\n1.2345e3  4\n"s,
           "name\tx\ty\n\"a\n\"\"b\"\"\"\t1.5\t-2\nc\t1 234.5\t4\n"s,
           "\"Deep\" survey\n# 3\" wide\n\"Big\" Joe,1.5,-2\n3\" nail, \"1,234.5\",4\n"s,
           "1.5,-2,\"Big\" Joe\n1234.5,4,3\"\n"s,
           ",x,y\n0,1.5,-2\n,x,y\n1,1234.5,4\n"s,
           "\xFF\xFE"
           "1\0.\0005\0,\0-\0002\0\r\0001\0002\0003\0004\0.\0005\0,\0004\0"s,
       }) {
    CAPTURE(text);
    const kmeans::Points points = parse_points(text);
    CHECK(points.dimensions() == 2);
    CHECK((points.values == expected));
  }
}

TEST_CASE("the names come from the header, not from units below it or a title above it") {
  for (const std::string top : {
           "x,y\ncm,kg\n",
           "Survey\nx,y\n[furlong],(stone)\n",
           "x,y\n\u00B0C,kg/m\u00B3\n",
           "x,y\n1/s,m s^-2\n",
           "x,y\nfurlong,furlong\n",
           "x,y\nfurlong,\n",
           "x,y\n,m\n",
           "Survey\nx,y\n",
           "Made by,Alice\nx,y\n",
           "Position,Position\nx,y\n",
       }) {
    CAPTURE(top);
    const kmeans::Points points = parse_points(top + "1,2\n3,4\n");
    CHECK((points.names == std::vector<std::string>{"x", "y"}));
    CHECK((points.values == std::vector<double>{1, 2, 3, 4}));
  }
  CHECK(parse_points("Survey\nm,s\n1,2\n").names.front() == "m");
  CHECK(parse_points("Our first survey\nm s\n1 2\n").names.front() == "m");
  CHECK(parse_points("what,x\nunit,furlong\na,1\n").names.front() == "x");
  const kmeans::Points pages = parse_points(",x\n,m\n0,5\n,x\n,m\n1,6\n");
  CHECK(
      (pages.names == std::vector<std::string>{"x"} && pages.values == std::vector<double>{5, 6}));
}

TEST_CASE("names keep their letters and their quotes") {
  using namespace std::string_literals;
  CHECK(parse_points("\xFE\xFF\0H\0\xF6\0h\0e\0\n\0001"s).names.front() == "H\u00F6he");
  const std::vector<std::string> names{"a, \"b\"", "Big Joe", "3\" nail"};
  CHECK((parse_points("\"a, \"\"b\"\"\",\"Big\" Joe,3\" nail\n1,2,3\n").names == names));
}

TEST_CASE("what is in doubt is refused with its line") {
  for (const auto& refusal : std::vector<std::pair<std::string, const char*>>{
           {"x,y\n1,2\n3,n/a\n", "line 3: column 2 holds \"n/a\""},
           {"x,y\n#N/A,2\n3,4\n", "line 2: column 1 holds \"#N/A\""},
           {"x,y\n1,2\n3\n", "line 3: column 2 holds \"\""},
           {"1,2\n3,4\n5,6,7\n", "line 3: there are more numbers"},
           {"x;y\n1,234;2\n", "line 2: \"1,234\" may have a decimal mark"},
           {"a,1,2\nTotal,1,2\n", "line 2: a total"},
           {"x,y\n1,2\n\"3,4\n", "line 3: a quote"},
           {"x,y\n", "no row of numbers"},
           {"", "no row of numbers"},
       }) {
    CHECK_THROWS_WITH(parse_points(refusal.first), doctest::Contains(refusal.second));
  }
}

TEST_CASE("the format settles what the file leaves open") {
  CHECK(parse_points("x;y\n1,234;2\n", {.decimal = ','}).values.front() == 1.234);
  CHECK_THROWS_WITH(parse_points("1\"5\n", {.delimiter = '"'}),
                    doctest::Contains("a quote cannot"));
  CHECK(parse_points("1,5\n", {.delimiter = ';'}).values.front() == 1.5);
  const kmeans::Points points = parse_points("2020,2021\n7,8\n", {.skip_lines = 1, .columns = {2}});
  CHECK((points.values == std::vector<double>{8}));
}
