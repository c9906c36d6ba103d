#include "runtime/job/refusal.hpp"

#include <algorithm>
#include <new>
#include <string_view>

namespace skipring::runtime {

Refusal Refusal::of_current_exception(std::optional<Errc> others_code) noexcept {
  Refusal refusal;
  const auto say = [&](std::string_view text) {
    text.copy(refusal.text.data(), refusal.text.size() - 1);
  };
  try {
    throw;
  } catch (const Error& error) {
    refusal.own_code = error.code();
    refusal.others_code = others_code.value_or(error.code());
    say(error.what());
  } catch (const std::bad_alloc&) {
    say("it ran out of memory");
  } catch (const std::exception& error) {
    say(error.what());
  } catch (...) {
    say("an exception that is not a std::exception");
  }
  return refusal;
}

void throw_refusal(const transport::Communicator& comm, const std::optional<Refusal>& own) {
  const std::vector<int> refuses = comm.allgather(own ? 1 : 0);
  const auto lowest = static_cast<int>(std::ranges::find(refuses, 1) - refuses.begin());
  Refusal first = own.value_or(Refusal{});
  MPI_Request request = MPI_REQUEST_NULL;
  transport::check(MPI_Ibcast(&first, sizeof first, MPI_BYTE, lowest, comm.get(), &request),
                   "MPI_Ibcast");
  transport::wait_asleep(request, "MPI_Ibcast");
  throw Error(own ? own->own_code : first.others_code,
              "rank " + std::to_string(own ? comm.rank() : lowest) +
                  " could not construct its service: " + (own ? *own : first).cause());
}

}  // namespace skipring::runtime
