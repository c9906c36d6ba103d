// The C functions of Collectives.
#include "c/boundary.hpp"
#include "c/items.hpp"

#include <skipring/collectives.hpp>

#include <limits>

using namespace skipring;
using namespace skipring::c;

struct skipring_collectives : Collectives {
  skipring_collectives(Service& service, CollectivesOptions options)
      : Collectives(service, options), rank(service.rank()) {}

  int rank;
};

namespace {

struct BytesItem : skipring_bytes, Pinned {
  std::vector<std::byte> storage;
};

struct CheckpointItem : skipring_checkpoint, Pinned {
  Checkpoint storage;
};

skipring_collectives& collectives_of(skipring_collectives* handle) {
  return required(handle, "collectives");
}

void allreduce(skipring_collectives* handle, void* data, std::size_t count,
               const Reduction& reduction, void (*prepare)(void*), void* context) {
  if (reduction.value_bytes == 0) throw_invalid("value_size must not be 0");
  if (count > std::numeric_limits<std::size_t>::max() / reduction.value_bytes) {
    throw Error(Errc::too_large,
                "the count is " + std::to_string(count) + "; was it a negative number?");
  }
  const std::size_t size = bytes_of(data, count * reduction.value_bytes).size();
  Task task;
  if (prepare != nullptr) task = [=] { call_back(prepare, context); };
  collectives_of(handle).allreduce_bytes({static_cast<std::byte*>(data), size}, reduction, task);
}

}  // namespace

skipring_status skipring_collectives_create(skipring_service* service,
                                            const skipring_collectives_options* options,
                                            skipring_collectives** collectives) {
  return guarded(__func__, [&] {
    auto& result = output(collectives, "collectives");
    const auto from =
        read_struct(options, skipring_default_collectives_options(), "collectives_options");
    CollectivesOptions to{.local_copies = from.local_copies};
    if (from.result_copies != SKIPRING_UNSET) to.result_copies = from.result_copies;
    result = std::make_unique<skipring_collectives>(service_of(service), to).release();
  });
}

skipring_status skipring_collectives_destroy(skipring_collectives* collectives) {
  return guarded(__func__, [&] { reclaim(collectives, "collectives"); });
}

skipring_status skipring_collectives_version(const skipring_collectives* collectives,
                                             uint64_t* version) {
  return guarded(__func__, [&] {
    required(version, "version") = required(collectives, "collectives").version();
  });
}

skipring_status skipring_collectives_size(const skipring_collectives* collectives, int* size) {
  return guarded(__func__,
                 [&] { required(size, "size") = required(collectives, "collectives").size(); });
}

skipring_status skipring_allreduce(skipring_collectives* collectives, void* data, size_t count,
                                   skipring_type type, skipring_op op, void (*prepare)(void*),
                                   void* context) {
  static_assert(static_cast<int>(detail::number_of<bool>()) == SKIPRING_BOOL);
  static_assert(static_cast<int>(Op::bit_or) == SKIPRING_BIT_OR);
  return guarded(__func__, [&] {
    const auto reduction =
        detail::reduction_of(to_enum<detail::Number>(type, SKIPRING_BOOL, "type"),
                             to_enum<Op>(op, SKIPRING_BIT_OR, "op"));
    allreduce(collectives, data, count, reduction, prepare, context);
  });
}

skipring_status skipring_allreduce_with(skipring_collectives* collectives, void* data, size_t count,
                                        size_t value_size, skipring_combine combine,
                                        void (*prepare)(void*), void* context) {
  return guarded(__func__, [&] {
    if (combine == nullptr) throw_null("combine");
    const auto each = [=](std::byte* out, const std::byte* a, const std::byte* b, std::size_t n) {
      call_back(combine, out, a, b, n, context);
    };
    // The size is all that is known of the type.
    allreduce(collectives, data, count, {value_size, ~std::uint64_t{value_size}, each}, prepare,
              context);
  });
}

skipring_status skipring_broadcast_from(skipring_collectives* collectives, int root,
                                        const void* data, size_t size,
                                        const skipring_bytes** result) {
  return guarded(__func__, [&] {
    auto& handle = output(result, "result");
    auto item = std::make_unique<BytesItem>();
    if (collectives_of(collectives).rank == root) {
      const auto bytes = bytes_of(data, size);
      item->storage.assign(bytes.begin(), bytes.end());
    }
    collectives->broadcast(item->storage, root);
    item->data = item->storage.data();
    item->size = item->storage.size();
    handle = item.release();
  });
}

skipring_status skipring_load_checkpoint(skipring_collectives* collectives,
                                         const skipring_checkpoint** checkpoint) {
  return guarded(__func__, [&] {
    auto& result = output(checkpoint, "checkpoint");
    auto item = std::make_unique<CheckpointItem>();
    item->storage = collectives_of(collectives).load_checkpoint();
    item->version = item->storage.version;
    item->global = item->storage.global.data();
    item->global_size = item->storage.global.size();
    item->local = item->storage.local.data();
    item->local_size = item->storage.local.size();
    result = item.release();
  });
}

skipring_status skipring_save_checkpoint(skipring_collectives* collectives, const void* global,
                                         size_t global_size) {
  return guarded(__func__,
                 [&] { collectives_of(collectives).checkpoint(bytes_of(global, global_size)); });
}

skipring_status skipring_save_checkpoint_with_local(skipring_collectives* collectives,
                                                    const void* global, size_t global_size,
                                                    const void* local, size_t local_size) {
  return guarded(__func__, [&] {
    collectives_of(collectives)
        .checkpoint(bytes_of(global, global_size), bytes_of(local, local_size));
  });
}

skipring_status skipring_lazy_checkpoint(skipring_collectives* collectives,
                                         void (*serialize)(skipring_buffer*, void*),
                                         void* context) {
  return guarded(__func__, [&] {
    if (serialize == nullptr) throw_null("serialize");
    collectives_of(collectives).lazy_checkpoint([=] { return collect(serialize, context); });
  });
}

skipring_status skipring_bytes_free(const skipring_bytes* bytes) {
  return guarded(__func__, [&] { reclaim(static_cast<const BytesItem*>(bytes), "bytes"); });
}

skipring_status skipring_checkpoint_free(const skipring_checkpoint* checkpoint) {
  return guarded(__func__,
                 [&] { reclaim(static_cast<const CheckpointItem*>(checkpoint), "checkpoint"); });
}
