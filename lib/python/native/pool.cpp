// A pool's total is a list of pickles, each behind its size, and stands for their combination.
// Python folds the list only once it has doubled, so an add() does not unpickle the whole total.
#include "service.hpp"

#include <skipring/toolkit/typed_pool.hpp>

#include <thread>

namespace skipring::python {
namespace {

using PoolBytes = std::span<const std::byte>;
using PoolTotal = std::vector<std::byte>;
using PartSize = std::uint64_t;

struct PoolCodec {
  static void pack(std::vector<std::byte>& out, PoolBytes bytes) {
    out.insert(out.end(), bytes.begin(), bytes.end());
  }
  static void pack(std::vector<std::byte>& out, const PoolTotal& total) {
    pack(out, PoolBytes(total));
  }
  static void pack(std::vector<std::byte>& out, const Payload& job) { pack(out, job.bytes()); }
  template <class T>
  static T unpack(PoolBytes bytes) {
    if constexpr (std::same_as<T, Payload>) {
      return {bytes};
    } else {
      return {bytes.begin(), bytes.end()};
    }
  }
};

/// Not a BytePool, which would copy the whole total at each add().
using PicklePool = detail::TypedPool<Payload, PoolTotal, PoolCodec>;

PoolTotal single_part(nb::handle buffer) {
  const Buffer part(buffer);
  const PartSize size = part.bytes().size();
  PoolTotal total(sizeof size + size);
  std::memcpy(total.data(), &size, sizeof size);
  std::ranges::copy(part.bytes(), total.data() + sizeof size);
  return total;
}

PoolBytes first_part(PoolBytes total) {
  return total.subspan(sizeof(PartSize), detail::load_unaligned<PartSize>(total.data()));
}

nb::list parts_of(PoolBytes total) {
  nb::list parts;
  while (!total.empty()) {
    const PoolBytes part = first_part(total);
    parts.append(bytes_of(part));
    total = total.subspan(sizeof(PartSize) + part.size());
  }
  return parts;
}

PoolTotal join_totals(PoolTotal total, const PoolTotal& more, nb::handle fold) {
  constexpr std::size_t slack_bytes = 1024;
  PoolCodec::pack(total, more);
  if (total.empty() || total.size() <= 2 * first_part(total).size() + slack_bytes) return total;
  return in_python("combine", Report::text, [&] { return single_part(fold(parts_of(total))); });
}

/// Python may keep it beyond its job, or pass it to another thread.
struct JobContext {
  PicklePool::Context& get() const {
    if (context == nullptr || thread != std::this_thread::get_id()) {
      throw Error(Errc::invalid_argument,
                  "spawn() and add() work only on a job's own thread, until that job returns");
    }
    return *context;
  }

  PicklePool::Context* context;
  std::thread::id thread = std::this_thread::get_id();
};

void run_job(nb::handle work, PoolBytes job, PicklePool::Context& context) {
  in_python("a job", Report::text, [&] {
    const struct Loan {
      nb::object object;
      ~Loan() { nb::inst_ptr<JobContext>(object)->context = nullptr; }
    } loan{nb::cast(JobContext{&context})};
    work(unpickle(job), loan.object);
  });
}

struct BoundPool {
  BoundPool(ServiceSlot& slot, const std::string& name, nb::handle work, nb::handle fold,
            int threads, Stop* stop)
      : service(slot.get()) {
    Wait().run([&] {
      const auto run_one = [work](const Payload& job, PicklePool::Context& context) {
        run_job(work, job.bytes(), context);
      };
      const auto join = [fold](PoolTotal total, const PoolTotal& more) {
        return join_totals(std::move(total), more, fold);
      };
      pool.emplace(service, name, "Python's pickles, format 1", run_one, PoolTotal(), join,
                   PoolOptions{threads, stop});
    });
  }

  nb::list run(const nb::list& buffers) {
    std::vector<Payload> roots;
    for (const nb::handle buffer : buffers) roots.push_back(payload_of(buffer));
    return parts_of(
        collective(service).run_without_gil([&] { return pool->run(std::move(roots)); }));
  }

  Service& service;
  std::optional<PicklePool> pool;
};

}  // namespace

void bind_pool(nb::module_& module) {
  nb::class_<JobContext>(module, "JobContext")
      .def("spawn", [](const JobContext& self, nb::handle job,
                       std::int64_t priority) { self.get().spawn(payload_of(job), priority); })
      .def("add",
           [](const JobContext& self, nb::handle amount) { self.get().add(single_part(amount)); });

  const nb::arg any;
  nb::class_<BoundPool>(module, "Pool")
      .def(nb::init<ServiceSlot&, const std::string&, nb::handle, nb::handle, int, Stop*>(), any,
           any, any, any, any, nb::arg().none(), nb::keep_alive<1, 2>())
      .def("run", &BoundPool::run);
}

}  // namespace skipring::python
