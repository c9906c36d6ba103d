#include "loader/objects.hpp"

#include <dlfcn.h>

#include <cstring>
#include <string>
#include <utility>

namespace skipring::loader {
namespace {

void for_each_image(std::function<void(const Image&)> visit) {
  dl_iterate_phdr(
      [](dl_phdr_info* info, std::size_t, void* function) {
        (*static_cast<decltype(visit)*>(function))(Image(*info));
        return 0;
      },
      &visit);
}

}  // namespace

void Object::Close::operator()(void* handle) const { dlclose(handle); }

std::vector<Object> objects_where(const std::function<bool(const Image&)>& wanted) {
  std::vector<std::string> paths;
  for_each_image([&](const Image& image) {
    if (wanted(image)) paths.emplace_back(image.path());
  });
  // Another thread may be loading or unloading one of them. dlopen waits for that, so the image is
  // taken afterwards.
  std::vector<Object> objects;
  for (const std::string& path : paths) {
    std::unique_ptr<void, Object::Close> handle(
        dlopen(path.empty() ? nullptr : path.c_str(), RTLD_LAZY | RTLD_NOLOAD));
    for_each_image([&](const Image& image) {
      if (handle && image.path() == path) objects.push_back({image, std::exchange(handle, {})});
    });
  }
  return objects;
}

void stay_loaded() {
  const auto is_this = [](const Image& image) {
    return image.contains(reinterpret_cast<void*>(&for_each_image));
  };
  for (const Object& object : objects_where(is_this)) {
    if (object.image.is_program()) continue;
    dlopen(object.image.path(), RTLD_LAZY | RTLD_NOLOAD | RTLD_NODELETE);
  }
}

void redirect(const char* name, void* from, void* to) {
  // The definition comes first, for the references that are bound lazily or loaded meanwhile.
  const auto defines = [&](const Image& image) { return image.find(name) == from; };
  for (const Object& object : objects_where(defines)) object.image.redefine(name, to);

  const auto is_named = [&](const Image::Reference& reference) {
    return std::strcmp(reference.name, name) == 0;
  };
  const auto refers = [&](const Image& image) {
    bool found = false;
    image.for_each_reference([&](const auto& reference) { found = found || is_named(reference); });
    return found;
  };
  for (const Object& object : objects_where(refers)) {
    object.image.for_each_reference([&](const Image::Reference& reference) {
      if (is_named(reference) && *reference.slot == from) object.image.bind(reference, to);
    });
  }
}

}  // namespace skipring::loader
