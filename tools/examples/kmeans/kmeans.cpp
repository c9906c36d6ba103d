// Lloyd's k-means, which loses ranks as it runs and still finds the same centres, bit for bit:
//
//   mpiexec -n 4 kmeans points.csv 3
//   skipring-launch -n 6 kmeans points.csv 3 --spares 2 --kill 0@2 --kill 3@4
//
// Nothing here handles a failure. A replacement runs main() from the top, and load_checkpoint()
// puts it where the others are.
#include "flags.hpp"

#include <skipring/skipring.hpp>

#include <algorithm>
#include <csignal>
#include <fstream>
#include <iostream>
#include <sstream>

namespace {

using kmeans::Points;
using Values = std::vector<double>;

template <class T>
std::vector<T> from_bytes(const std::vector<std::byte>& bytes) {
  std::vector<T> values(bytes.size() / sizeof(T));
  std::ranges::copy(bytes, std::as_writable_bytes(std::span(values)).begin());
  return values;
}

std::span<const double> row(const Values& values, std::size_t index, std::size_t dimensions) {
  return std::span(values).subspan(index * dimensions, dimensions);
}

/// The index of the centre nearest to `point`, and the square of its distance.
std::pair<std::size_t, double> nearest(const Values& centres, std::span<const double> point) {
  std::pair<std::size_t, double> best(0, std::numeric_limits<double>::infinity());
  for (std::size_t index = 0; index < centres.size() / point.size(); ++index) {
    const auto centre = row(centres, index, point.size());
    double square = 0;
    for (std::size_t d = 0; d < point.size(); ++d) {
      square += (point[d] - centre[d]) * (point[d] - centre[d]);
    }
    if (square < best.second) best = {index, square};
  }
  return best;
}

/// The first point, then each time the one that is farthest from those chosen.
std::vector<std::byte> first_centres(const Points& points, std::size_t clusters) {
  Values centres;
  Values squares(points.count(), std::numeric_limits<double>::infinity());
  while (centres.size() < clusters * points.dimensions()) {
    const auto farthest = std::ranges::max_element(squares) - squares.begin();
    const auto point = row(points.values, static_cast<std::size_t>(farthest), points.dimensions());
    const Values centre(point.begin(), point.end());
    centres.insert(centres.end(), point.begin(), point.end());
    for (std::size_t i = 0; i < points.count(); ++i) {
      squares[i] =
          std::min(squares[i], nearest(centre, row(points.values, i, point.size())).second);
    }
  }
  const auto bytes = std::as_bytes(std::span(centres));
  return {bytes.begin(), bytes.end()};
}

void cluster(const Points& points, const kmeans::Flags& flags, int process) {
  skipring::Service service(MPI_COMM_WORLD,
                            {.survive_failures = flags.spares > 0, .spares = flags.spares});
  skipring::Collectives collectives(service);
  const std::size_t dimensions = points.dimensions();

  std::vector<std::byte> start;
  if (service.rank() == 0) start = first_centres(points, flags.clusters);
  collectives.broadcast(start, 0);

  // The model is the centres, and then how many of their values the last iteration changed.
  const skipring::Checkpoint saved = collectives.load_checkpoint();
  Values model = from_bytes<double>(saved.version == 0 ? start : saved.global);
  if (saved.version == 0) model.push_back(1);

  while (model.back() > 0 && collectives.version() < flags.max_iterations) {
    if (std::ranges::count(flags.kills, std::pair(process, collectives.version() + 1)) > 0) {
      std::raise(SIGKILL);
    }
    // For each cluster, the sum of its points and their number.
    const Values centres(model.begin(), model.end() - 1);
    Values sums(flags.clusters * (dimensions + 1));
    collectives.allreduce(sums, skipring::Op::sum, [&] {
      std::ranges::fill(sums, 0);
      for (auto i = static_cast<std::size_t>(service.rank()); i < points.count();
           i += static_cast<std::size_t>(collectives.size())) {
        const auto point = row(points.values, i, dimensions);
        double* const sum = &sums[nearest(centres, point).first * (dimensions + 1)];
        for (std::size_t d = 0; d < dimensions; ++d) sum[d] += point[d];
        ++sum[dimensions];
      }
    });

    model.back() = 0;
    for (std::size_t index = 0; index < flags.clusters; ++index) {
      const auto sum = row(sums, index, dimensions + 1);
      for (std::size_t d = 0; d < dimensions && sum.back() > 0; ++d) {
        const double mean = sum[d] / sum.back();
        if (std::exchange(model[index * dimensions + d], mean) != mean) ++model.back();
      }
    }
    collectives.checkpoint(model);
  }

  if (service.rank() != 0) return;
  std::ostringstream out;
  out.precision(17);
  out << points.count() << " points, " << collectives.version() << " iterations"
      << (model.back() > 0 ? ", not yet settled" : "") << "\ncolumns:";
  for (const std::string& name : points.names) out << " [" << name << ']';
  for (std::size_t index = 0; index < flags.clusters; ++index) {
    out << "\ncentre " << index + 1 << ':';
    for (const double value : row(model, index, dimensions)) out << ' ' << value;
  }
  std::cout << out.str() + '\n' << std::flush;
}

Points read_points(const kmeans::Flags& flags) {
  std::ifstream file(flags.file, std::ios::binary);
  if (!file) throw std::runtime_error(std::generic_category().message(errno));
  Points points = kmeans::parse_points({std::istreambuf_iterator<char>(file), {}}, flags.format);
  if (points.count() < flags.clusters) {
    throw std::runtime_error(std::to_string(points.count()) + " points are too few for " +
                             std::to_string(flags.clusters) + " clusters");
  }
  return points;
}

}  // namespace

int main(int argc, char** argv) {
  const skipring::Environment mpi(argc, argv);
  int process = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &process);
  const kmeans::Flags flags = kmeans::parse_flags(argc, argv, process == 0);
  if (flags.exit_status) return *flags.exit_status;

  // Spares read the file before they stand by, so they are ready at once.
  Points points;
  std::string problem;
  try {
    points = read_points(flags);
  } catch (const std::exception& error) {
    problem = error.what();
  }
  // The file may be missing on some nodes only.
  int first_failed = problem.empty() ? std::numeric_limits<int>::max() : process;
  MPI_Allreduce(MPI_IN_PLACE, &first_failed, 1, MPI_INT, MPI_MIN, MPI_COMM_WORLD);
  if (first_failed == process) std::cerr << "kmeans: " + flags.file + ": " + problem + '\n';
  if (first_failed != std::numeric_limits<int>::max()) return 1;

  try {
    cluster(points, flags, process);
  } catch (const skipring::Error& error) {
    std::cerr << std::string("kmeans: ") + error.what() + '\n';
    return 1;
  }
}
