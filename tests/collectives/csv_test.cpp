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
  CHECK(parse_points("1,5\n", {.delimiter = ';'}).values.front() == 1.5);
  const kmeans::Points points = parse_points("2020,2021\n7,8\n", {.skip_lines = 1, .columns = {2}});
  CHECK((points.values == std::vector<double>{8}));
}
