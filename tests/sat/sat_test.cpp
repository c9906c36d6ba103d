#include "formulas.hpp"
#include "sat/dimacs.hpp"
#include "sat/portfolio.hpp"
#include "support/mpi.hpp"

#include <archive.h>
#include <archive_entry.h>
#include <doctest/doctest.h>
#include <unistd.h>

#include <filesystem>

using namespace sat;
using doctest::Contains;
using test::pigeons_in_holes;
using test::planted;

namespace {

/// A file that libarchive writes, and that is removed in the end.
class PackedFile {
 public:
  PackedFile(std::string_view content, int filter, int format = ARCHIVE_FORMAT_RAW) {
    archive* const writer = archive_write_new();
    archive_entry* const entry = archive_entry_new();
    archive_entry_set_pathname(entry, "formula.cnf");
    archive_entry_set_filetype(entry, AE_IFREG);
    archive_entry_set_size(entry, std::ssize(content));
    CHECK(archive_write_add_filter(writer, filter) == ARCHIVE_OK);
    CHECK(archive_write_set_format(writer, format) == ARCHIVE_OK);
    CHECK(archive_write_open_filename(writer, path.c_str()) == ARCHIVE_OK);
    CHECK(archive_write_header(writer, entry) == ARCHIVE_OK);
    CHECK(archive_write_data(writer, content.data(), content.size()) == std::ssize(content));
    archive_entry_free(entry);
    archive_write_free(writer);
  }
  PackedFile(const PackedFile&) = delete;
  PackedFile& operator=(const PackedFile&) = delete;
  ~PackedFile() { std::filesystem::remove(path); }

  // A shell would choke on this name.
  const std::string path = std::filesystem::temp_directory_path() /
                           ("skipring-sat " + std::to_string(getpid()) + " '$(;.cnf");
};

/// Keeps what its solver learns, and interrupts it after every hundred clauses.
struct Notebook final : Solver::Listener {
  void learnt(std::span<const int> clause) override {
    literals.insert(literals.end(), clause.begin(), clause.end());
    literals.push_back(0);
    ++clauses;
  }
  bool interrupts() override { return clauses >= 100; }

  std::vector<int> literals;
  int clauses = 0;
};

}  // namespace

TEST_SUITE_BEGIN("alone");

TEST_CASE("files read alike, however they are laid out") {
  for (const char* text : {
           "p cnf 3 2\n1 -3 0\n2 3 0\n",
           "c a comment\nc\ncomment\n\np  cnf\t3  2 \n 1 -3 0\nc another\n\n2 3 0",
           "p cnf 3 2\r\n1 -3 0\r\n2 3 0\r\n",
           "p cnf 3 2\r1 -3 0\r2 3 0\r",
           "p cnf 3 2\n1\n-3\n0 +2 3\n0\n",
           "p cnf 3 2\n1 -3 0 c why\n2 3 0\n%\n0\n\n",
           "p cnf 3 2\n1 -3 0\n2 3 0\n0\n",
           "p cnf 3 2\n1 -3 0\n2 3\n",
       }) {
    CAPTURE(text);
    const Formula formula = parse_dimacs(text);
    CHECK(formula.variables == 3);
    CHECK(formula.literals == std::vector{1, -3, 0, 2, 3, 0});
  }
  CHECK(parse_dimacs("p cnf 0 0").literals.empty());
  CHECK(parse_dimacs("p cnf 1 2\n1 0\n0\n").literals == std::vector{1, 0, 0});
}

TEST_CASE("a bad file's error names the line and the cause") {
  const std::vector<std::pair<const char*, const char*>> cases{
      {"", "it has no header"},
      {"c\n1 2 0\n", "line 2: \"1\" comes before the header"},
      {"p wcnf 2 1 9\n", "line 1: the format is \"wcnf\""},
      {"p cnf 2\n", "line 1: the header must be"},
      {"p cnf -2 1\n", "line 1: the header must be"},
      {"p cnf 2 1 5\n", "line 1: the header must be"},
      {"p cnf 99999999999999999999 1\n", "over the limit"},
      {"p cnf 2 1\np cnf 2 1\n", "line 2: this is a second header"},
      {"p cnf 2 1\r\n\r\n1 2.0 0\r\n", "line 3: \"2.0\" is not a literal"},
      {"p cnf 2 1\n1 -0\n", "line 2: \"-0\" is not a literal"},
      {"p cnf 2 1\n\x1b[2J 0\n", "line 2: \"?[2J\" is not a literal"},
      {"p cnf 2 1\n1 -3 0\n", "line 2: the literal \"-3\" is beyond the header's 2 variables"},
      {"p cnf 2 1\n-99999999999999999999 0\n", "is beyond"},
      {"p cnf 2 1\n1 0\n2 0\n", "line 3: there are more clauses than the header's 1"},
      {"p cnf 2 0\n0\n", "line 2: there are more clauses"},
      {"p cnf 2 9999999999\n1 0\n", "line 2: the file ends after 1 of the header's 9999999999"},
      {"p cnf 20 1\n3 1", "line 2: the file ends inside a clause"},
  };
  for (const auto& bad : cases) CHECK_THROWS_WITH(parse_dimacs(bad.first), Contains(bad.second));
}

TEST_CASE("compressed files are known by their content") {
  std::string text = "p cnf 9000 9000\n";
  for (int variable = 1; variable <= 9000; ++variable) text += std::to_string(-variable) + " 0\n";
  for (const int filter : {ARCHIVE_FILTER_GZIP, ARCHIVE_FILTER_BZIP2, ARCHIVE_FILTER_XZ}) {
    const PackedFile file(text, filter);
    CHECK(read_dimacs(file.path).literals == parse_dimacs(text).literals);
    std::filesystem::resize_file(file.path, std::filesystem::file_size(file.path) / 2);
    CHECK_THROWS_WITH(read_dimacs(file.path), Contains("damaged or cut short"));
    std::filesystem::resize_file(file.path, 0);
    CHECK_THROWS_WITH(read_dimacs(file.path), Contains("no header"));
  }
  const PackedFile tar(text, ARCHIVE_FILTER_GZIP, ARCHIVE_FORMAT_TAR_USTAR);
  CHECK_THROWS_WITH(read_dimacs(tar.path), Contains("tar archive"));
  CHECK_THROWS_WITH(read_dimacs(tar.path + ".not"), Contains(".not: No such file"));
  CHECK_THROWS_WITH(read_dimacs("."), Contains("folder"));
}

TEST_CASE("the check finds the clause that a model leaves false") {
  const Formula formula{3, {1, 2, 0, -1, 3, 0}};
  CHECK(first_false_clause(formula, Model{1, -2, 3}) == std::nullopt);
  CHECK(first_false_clause(formula, Model{-1, -2, 3}) == 1);
  CHECK(first_false_clause(formula, Model{1, 2, -3}) == 2);
  CHECK(first_false_clause(formula, Model{1, 2}) == 2);
  CHECK(first_false_clause({0, {0}}, {}) == 1);
}

TEST_CASE("members search differently, and each other's clauses change no answer") {
  std::uint64_t imported = 0;
  for (int member = 1; member < 9; ++member) {
    const bool has_model = member % 2 == 0;
    const Formula formula = has_model ? planted(220, 1000, member) : pigeons_in_holes(8, 7);
    std::array<Notebook, 2> notebooks;
    std::array solvers{Solver(formula, 0, 20, notebooks[0]),
                       Solver(formula, member, 20, notebooks[1])};
    std::vector<int> latest;
    for (std::size_t turn = 0;; ++turn) {
      Solver& solver = solvers.at(turn % 2);
      if (turn > 1) imported += solver.import(latest);
      if (const Answer answer = solver.solve(); answer != Answer::unknown) {
        CHECK(answer == (has_model ? Answer::satisfiable : Answer::unsatisfiable));
        if (has_model) CHECK(first_false_clause(formula, solver.model()) == std::nullopt);
        break;
      }
      CHECK(notebooks.at(turn % 2).literals != latest);
      latest = std::exchange(notebooks.at(turn % 2), {}).literals;
    }
  }
  CHECK(imported > 1000);
}

TEST_SUITE_END();
TEST_SUITE_BEGIN("portfolio");

TEST_CASE("all ranks learn the answer, and rank 0 gets the model") {
  for (const Formula& formula :
       {planted(200, 900, 1), pigeons_in_holes(7, 7), Formula{4, {2, 0}}}) {
    skipring::Service service(MPI_COMM_WORLD);
    const Outcome outcome = solve(service, formula, {});
    CHECK(outcome.answer == Answer::satisfiable);
    if (test::rank() > 0) continue;
    CHECK(std::ssize(outcome.model) == formula.variables);
    CHECK(first_false_clause(formula, outcome.model) == std::nullopt);
  }
  for (const Formula& formula : {pigeons_in_holes(8, 7), Formula{0, {0}}}) {
    skipring::Service service(MPI_COMM_WORLD);
    CHECK(solve(service, formula, {}).answer == Answer::unsatisfiable);
  }
}

TEST_CASE("clauses pass between the ranks, and one that gives up stops all") {
  skipring::Service service(MPI_COMM_WORLD);
  const auto has_shared = [&](const Effort& so_far) {
    return service.rank() == 1 && so_far.exported > 0 && so_far.imported > 0;
  };
  const Outcome outcome = solve(service, pigeons_in_holes(16, 15), {200, has_shared});
  CHECK(outcome.answer == Answer::unknown);
  CHECK(outcome.efforts.at(1).exported > 0);
  CHECK(outcome.efforts.at(1).imported > 0);
}

TEST_SUITE_END();
