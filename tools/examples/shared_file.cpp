#include "shared_file.hpp"

#include <vector>

namespace {

// An attribute's name is its object's path, this character, and its own name.
constexpr char attribute_mark = '\0';

void check(herr_t status, const std::string& action) {
  if (status < 0) throw std::runtime_error("HDF5 could not " + action);
}

hid_t create_file(MPI_Comm comm, const std::string& path) {
  const Hdf5Handle access(H5Pcreate(H5P_FILE_ACCESS), "make a property list");
  check(H5Pset_fapl_mpio(access, comm, MPI_INFO_NULL), "select MPI-IO");
  return H5Fcreate(path.c_str(), H5F_ACC_TRUNC, H5P_DEFAULT, access);
}

void make_dataset(hid_t file, const std::string& path, std::span<const std::int64_t> values,
                  bool write) {
  const hsize_t length = values.size();
  const Hdf5Handle space(H5Screate_simple(1, &length, nullptr), "make a dataspace");
  const Hdf5Handle dataset(
      H5Dcreate2(file, path.c_str(), H5T_STD_I64LE, space, H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT),
      "create the dataset " + path);
  if (!write || values.empty()) return;
  check(H5Dwrite(dataset, H5T_NATIVE_INT64, H5S_ALL, H5S_ALL, H5P_DEFAULT, values.data()),
        "write " + path);
}

void make_attribute(hid_t file, const std::string& object, const std::string& name,
                    std::int64_t value) {
  const Hdf5Handle owner(H5Oopen(file, object.c_str(), H5P_DEFAULT), "open " + object);
  const Hdf5Handle space(H5Screate(H5S_SCALAR), "make a dataspace");
  const Hdf5Handle attribute(
      H5Acreate2(owner, name.c_str(), H5T_STD_I64LE, space, H5P_DEFAULT, H5P_DEFAULT),
      "create the attribute " + name + " of " + object);
  check(H5Awrite(attribute, H5T_NATIVE_INT64, &value), "write the attribute " + name);
}

}  // namespace

SharedFile::SharedFile(MPI_Comm comm, const std::string& path)
    : file_(create_file(comm, path), "create " + path),
      service_(comm,
               {.judge = [this](const skipring::Proposal& p) { return !names_.contains(p.key()); },
                .on_decision = [this](const skipring::Decision& d) { replay(d); }}) {}

SharedFile::Result SharedFile::create_group(const std::string& path) {
  return propose(Kind::group, path, {});
}

SharedFile::Result SharedFile::create_dataset(const std::string& path,
                                              std::span<const std::int64_t> values) {
  return propose(Kind::dataset, path, values);
}

SharedFile::Result SharedFile::create_attribute(const std::string& object, const std::string& name,
                                                std::int64_t value) {
  return propose(Kind::attribute, object + attribute_mark + name, {&value, 1});
}

SharedFile::Result SharedFile::propose(Kind kind, const std::string& name,
                                       std::span<const std::int64_t> values) {
  std::vector<std::int64_t> words(values.size() + 1, static_cast<std::int64_t>(kind));
  std::ranges::copy(values, words.begin() + 1);
  // With the name as the key, rivals are judged one after the other, and the first one wins.
  return service_.submit_proposal(words, {.key = name});
}

void SharedFile::replay(const skipring::Decision& decision) {
  if (!decision.approved()) return;
  const std::string& name = *names_.emplace(decision.key()).first;
  const auto words = decision.as_vector<std::int64_t>();
  const auto values = std::span(words).subspan(1);
  switch (static_cast<Kind>(words.front())) {
    case Kind::group: {
      const Hdf5Handle group(H5Gcreate2(file_, name.c_str(), H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT),
                             "create the group " + name);
      break;
    }
    case Kind::dataset:
      // Writing raw data is not collective, so the proposer does that alone.
      make_dataset(file_, name, values, decision.origin() == skipring::Service::current().rank());
      break;
    case Kind::attribute: {
      const std::size_t mark = name.find(attribute_mark);
      make_attribute(file_, name.substr(0, mark), name.substr(mark + 1), values.front());
      break;
    }
  }
}
