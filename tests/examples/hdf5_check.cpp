// Opens what the parallel-hdf5 example wrote, without MPI, and checks every object in it.
//
//   hdf5-check FILE RANKS COUNT

#include <hdf5.h>

#include <cstdint>
#include <iostream>
#include <map>
#include <string>
#include <vector>

namespace {

using Values = std::vector<std::int64_t>;

struct Object {
  bool is_group = false;
  Values values{};
  std::map<std::string, std::int64_t> attributes{};
  bool operator==(const Object&) const = default;
};
using Objects = std::map<std::string, Object>;

herr_t read_attribute(hid_t owner, const char* name, const H5A_info_t*, void* object) {
  const hid_t attribute = H5Aopen(owner, name, H5P_DEFAULT);
  const herr_t status =
      H5Aread(attribute, H5T_NATIVE_INT64, &static_cast<Object*>(object)->attributes[name]);
  H5Aclose(attribute);
  return status;
}

herr_t read_object(hid_t root, const char* path, const H5L_info_t*, void* objects) {
  Object& object = (*static_cast<Objects*>(objects))[path];
  const hid_t id = H5Oopen(root, path, H5P_DEFAULT);
  object.is_group = H5Iget_type(id) == H5I_GROUP;
  herr_t status = H5Aiterate2(id, H5_INDEX_NAME, H5_ITER_INC, nullptr, read_attribute, &object);
  if (status >= 0 && !object.is_group) {
    object.values.resize(H5Dget_storage_size(id) / sizeof(std::int64_t));
    status = H5Dread(id, H5T_NATIVE_INT64, H5S_ALL, H5S_ALL, H5P_DEFAULT, object.values.data());
  }
  H5Oclose(id);
  return status;
}

Objects expected_objects(const Objects& found, int ranks, int count) {
  Objects objects;
  for (int rank = 0; rank < ranks; ++rank) {
    const std::string group = "rank-" + std::to_string(rank);
    objects[group].is_group = true;
    for (int i = 0; i < count + rank; ++i) {
      objects[group + "/data-" + std::to_string(i)] = {.values = {rank, i, rank + i},
                                                       .attributes = {{"index", i}}};
    }
  }
  for (int i = 0; i < 10; ++i) {
    const std::string group = "prize-" + std::to_string(i);
    objects[group].is_group = true;
    const auto trophy = [&](int rank) { return group + "/won-by-" + std::to_string(rank); };
    int winner = 0;  // Any rank will do, but there must be one and no second.
    while (winner < ranks - 1 && !found.contains(trophy(winner))) ++winner;
    objects[trophy(winner)].values = {i};
  }
  return objects;
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 4) return 2;
  Objects found;
  const hid_t file = H5Fopen(argv[1], H5F_ACC_RDONLY, H5P_DEFAULT);
  if (file < 0 || H5Lvisit(file, H5_INDEX_NAME, H5_ITER_INC, read_object, &found) < 0) return 1;
  H5Fclose(file);

  const Objects expected = expected_objects(found, std::stoi(argv[2]), std::stoi(argv[3]));
  for (const auto& [path, object] : expected) {
    if (!found.contains(path) || found[path] != object) std::cout << "wrong: " << path << '\n';
  }
  std::cout << found.size() << " objects found, " << expected.size() << " expected\n";
  return found == expected ? 0 : 1;
}
