#pragma once

#include <link.h>

#include <functional>
#include <span>
#include <string_view>

namespace skipring::loader {

/// The ELF tables of the program or of a shared library, as they lie in memory. It is valid while
/// that object is loaded.
class Image {
 public:
  /// A place where the dynamic linker has put, or will put, the address of a symbol.
  struct Reference {
    const char* name;
    bool imported;  ///< the object needs another to define it
    void** slot;
  };

  explicit Image(const dl_phdr_info& info);

  /// Empty for the program.
  const char* path() const { return path_; }
  bool is_program() const { return *path_ == '\0'; }
  bool contains(const void* address) const;
  /// The address that this object exports under `name`, or null.
  void* find(std::string_view name) const;
  void for_each_reference(const std::function<void(const Reference&)>& visit) const;
  bool imports(const std::function<bool(std::string_view)>& matches) const;

  // These write to the tables, and return false if the system forbids that. Calls on one image must
  // not overlap.
  bool bind(const Reference& reference, void* address) const;
  /// Makes later look-ups of `name`, which this object exports, give `address`.
  bool redefine(std::string_view name, void* address) const;

 private:
  using Address = ElfW(Addr);
  using Symbol = ElfW(Sym);

  Address dynamic_value(int tag) const;
  template <class T>
  T* table(int tag) const;
  Symbol* symbol(std::string_view name) const;
  int protection_at(Address address) const;
  bool write(Address* place, Address value) const;

  const char* path_;
  Address base_;
  std::span<const ElfW(Phdr)> segments_;
};

}  // namespace skipring::loader
