// An HDF5 file in which any one rank creates objects alone.
//
// Parallel HDF5 wants all ranks to create each group, dataset and attribute together, in one order.
// Here a rank proposes the creation, and every rank makes the collective call in on_decision.
#pragma once

#include <skipring/skipring.hpp>

#include <hdf5.h>

#include <set>
#include <string>

/// Owns an HDF5 identifier of any kind.
class Hdf5Handle {
 public:
  /// Throws, naming `action`, if `id` is HDF5's sign of an error.
  Hdf5Handle(hid_t id, const std::string& action) : id_(id) {
    if (id < 0) throw std::runtime_error("HDF5 could not " + action);
  }
  Hdf5Handle(const Hdf5Handle&) = delete;
  Hdf5Handle& operator=(const Hdf5Handle&) = delete;
  ~Hdf5Handle() { H5Idec_ref(id_); }

  operator hid_t() const { return id_; }

 private:
  hid_t id_;
};

/// Thread-safe. While it lives only its callback thread calls HDF5, so HDF5 need not be.
///
/// A creation is approved unless the name is taken. Its parent must come from an earlier call on
/// this rank, or from one whose approval this rank has seen: then it comes first everywhere.
class SharedFile {
 public:
  using Result = skipring::Future<skipring::Decision>;

  /// Collective, as is the destructor. Replaces any file at `path`.
  SharedFile(MPI_Comm comm, const std::string& path);

  Result create_group(const std::string& path);
  Result create_dataset(const std::string& path, std::span<const std::int64_t> values);
  Result create_attribute(const std::string& object, const std::string& name, std::int64_t value);

  skipring::Service& service() { return service_; }
  /// How many objects all ranks have created; to be read after the service has shut down.
  std::size_t objects() const { return names_.size(); }

 private:
  enum class Kind : std::int64_t { group, dataset, attribute };

  Result propose(Kind kind, const std::string& name, std::span<const std::int64_t> values);
  void replay(const skipring::Decision& decision);

  Hdf5Handle file_;
  std::set<std::string, std::less<>> names_;  // the same on all ranks; only callbacks touch it
  skipring::Service service_;                 // last, as its callbacks use the rest
};
