#include "loader/image.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <cstdint>

namespace skipring::loader {
namespace {

std::uintptr_t page_of(std::uintptr_t address) {
  return address - address % static_cast<std::uintptr_t>(getpagesize());
}

std::size_t symbol_index(const ElfW(Rel) & relocation) {
  return relocation.r_info >> (sizeof(relocation.r_info) == 8 ? 32 : 8);
}

}  // namespace

Image::Image(const dl_phdr_info& info)
    : path_(info.dlpi_name), base_(info.dlpi_addr), segments_(info.dlpi_phdr, info.dlpi_phnum) {}

Image::Address Image::dynamic_value(int tag) const {
  for (const auto& segment : segments_) {
    if (segment.p_type != PT_DYNAMIC) continue;
    const auto* entry = reinterpret_cast<const ElfW(Dyn)*>(base_ + segment.p_vaddr);
    for (; entry->d_tag != DT_NULL; ++entry) {
      if (entry->d_tag == tag) return entry->d_un.d_val;
    }
  }
  return 0;
}

template <class T>
T* Image::table(int tag) const {
  const Address value = dynamic_value(tag);
  if (value == 0) return nullptr;
  // glibc adds the base to these entries where it can write to them, and musl never does.
  T* const absolute = reinterpret_cast<T*>(value);
  return contains(absolute) ? absolute : reinterpret_cast<T*>(base_ + value);
}

bool Image::contains(const void* address) const {
  return protection_at(reinterpret_cast<Address>(address)) != PROT_NONE;
}

Image::Symbol* Image::symbol(std::string_view name) const {
  // Only the hash table tells which symbols there are. GNU's lists those of one bucket in a row.
  std::uint32_t first = 0;
  std::uint32_t end = 0;
  if (const auto* header = table<const std::uint32_t>(DT_GNU_HASH)) {
    const std::uint32_t bucket_count = header[0];
    const std::uint32_t first_hashed = header[1];
    const std::uint32_t* buckets = header + 4 + header[2] * (sizeof(Address) / sizeof(*header));
    const std::uint32_t* hashes = buckets + bucket_count;
    std::uint32_t hash = 5381;
    for (const char c : name) hash = hash * 33 + static_cast<unsigned char>(c);
    first = end = buckets[hash % bucket_count];
    if (first == 0) return nullptr;
    while (hashes[end++ - first_hashed] % 2 == 0) {
    }
  } else if (const auto* classic = table<const std::uint32_t>(DT_HASH)) {
    end = classic[1];
  }
  auto* symbols = table<Symbol>(DT_SYMTAB);
  const auto* names = table<const char>(DT_STRTAB);
  for (std::uint32_t i = first; i < end; ++i) {
    if (symbols[i].st_shndx != SHN_UNDEF && name == names + symbols[i].st_name) return &symbols[i];
  }
  return nullptr;
}

void* Image::find(std::string_view name) const {
  const Symbol* found = symbol(name);
  return found != nullptr ? reinterpret_cast<void*>(base_ + found->st_value) : nullptr;
}

void Image::for_each_reference(const std::function<void(const Reference&)>& visit) const {
  const auto* symbols = table<const Symbol>(DT_SYMTAB);
  const auto* names = table<const char>(DT_STRTAB);
  const auto visit_table = [&](int tag, int size_tag, Address kind) {
    const auto* entries = table<const char>(tag);
    const Address size = dynamic_value(size_tag);
    // Both kinds of entry begin alike.
    const std::size_t stride = kind == DT_RELA ? sizeof(ElfW(Rela)) : sizeof(ElfW(Rel));
    for (Address at = 0; at < size; at += stride) {
      const auto& entry = *reinterpret_cast<const ElfW(Rel)*>(entries + at);
      if (symbol_index(entry) == STN_UNDEF || entry.r_offset % alignof(void*) != 0) continue;
      const Symbol& named = symbols[symbol_index(entry)];
      const bool is_weak = ELF64_ST_BIND(named.st_info) == STB_WEAK;
      visit({names + named.st_name, named.st_shndx == SHN_UNDEF && !is_weak,
             reinterpret_cast<void**>(base_ + entry.r_offset)});
    }
  };
  visit_table(DT_JMPREL, DT_PLTRELSZ, dynamic_value(DT_PLTREL));
  visit_table(DT_RELA, DT_RELASZ, DT_RELA);
  visit_table(DT_REL, DT_RELSZ, DT_REL);
}

bool Image::imports(const std::function<bool(std::string_view)>& matches) const {
  bool found = false;
  for_each_reference([&](const Reference& reference) {
    found = found || (reference.imported && matches(reference.name));
  });
  return found;
}

int Image::protection_at(Address address) const {
  int protection = PROT_NONE;
  for (const auto& segment : segments_) {
    const Address begin = base_ + segment.p_vaddr;
    const Address end = begin + segment.p_memsz;
    if (address < begin || address >= end) continue;
    // The dynamic linker protects only the whole pages of this part.
    if (segment.p_type == PT_GNU_RELRO && address < page_of(end)) return PROT_READ;
    if (segment.p_type != PT_LOAD) continue;
    protection = PROT_READ | ((segment.p_flags & PF_W) != 0 ? PROT_WRITE : 0) |
                 ((segment.p_flags & PF_X) != 0 ? PROT_EXEC : 0);
  }
  return protection;
}

bool Image::write(Address* place, Address value) const {
  const auto address = reinterpret_cast<Address>(place);
  void* const page = reinterpret_cast<void*>(page_of(address));
  const int protection = protection_at(address);
  if (mprotect(page, 1, protection | PROT_WRITE) != 0) return false;
  __atomic_store_n(place, value, __ATOMIC_SEQ_CST);  // other threads may be calling through it
  return mprotect(page, 1, protection) == 0;
}

bool Image::bind(const Reference& reference, void* address) const {
  return write(reinterpret_cast<Address*>(reference.slot), reinterpret_cast<Address>(address));
}

bool Image::redefine(std::string_view name, void* address) const {
  return write(&symbol(name)->st_value, reinterpret_cast<Address>(address) - base_);
}

}  // namespace skipring::loader
