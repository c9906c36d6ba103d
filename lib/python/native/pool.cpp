// A pool's total is a list of pickles, each behind its size, and stands for their combination.
// Python folds the list only once it has doubled, so an add() does not unpickle the whole total.
#include "service.hpp"

#include <skipring/toolkit/byte_pool.hpp>

#include <thread>

namespace skipring::python {
namespace {

using PoolBytes = BytePool::Bytes;
using PartSize = std::uint64_t;

Payload single_part(nb::handle buffer) {
  const Buffer part(buffer);
  const PartSize size = part.bytes().size();
  std::vector<std::byte> total(sizeof size + size);
  std::memcpy(total.data(), &size, sizeof size);
  std::ranges::copy(part.bytes(), total.data() + sizeof size);
  return {PoolBytes(total)};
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

Payload join_totals(PoolBytes a, PoolBytes b, nb::handle fold) {
  constexpr std::size_t slack_bytes = 1024;
  std::vector<std::byte> both(a.size() + b.size());
  std::ranges::copy(b, std::ranges::copy(a, both.data()).out);
  if (a.empty() || both.size() <= 2 * first_part(a).size() + slack_bytes) return {std::move(both)};
  return in_python("combine", Report::text, [&] { return single_part(fold(parts_of(both))); });
}

/// Python may keep it beyond its job, or pass it to another thread.
struct JobContext {
  BytePool::Context& get() const {
    if (context == nullptr || thread != std::this_thread::get_id()) {
      throw Error(Errc::invalid_argument,
                  "spawn() and add() work only on a job's own thread, until that job returns");
    }
    return *context;
  }

  BytePool::Context* context;
  std::thread::id thread = std::this_thread::get_id();
};

void run_job(nb::handle work, PoolBytes job, BytePool::Context& context) {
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
      pool.emplace(
          service, name, "pickles, 1",
          [work](PoolBytes job, BytePool::Context& context) { run_job(work, job, context); },
          Payload(), [fold](PoolBytes a, PoolBytes b) { return join_totals(a, b, fold); },
          PoolOptions{threads, stop});
    });
  }

  nb::list run(const nb::list& buffers) {
    std::vector<Payload> roots;
    for (const nb::handle buffer : buffers) roots.push_back(payload_of(buffer));
    return parts_of(
        collective(service).run_without_gil([&] { return pool->run(std::move(roots)); }).bytes());
  }

  Service& service;
  std::optional<BytePool> pool;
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
