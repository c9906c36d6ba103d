#pragma once

#include "features/remote/binding/client.hpp"
#include "features/remote/binding/server.hpp"

namespace skipring::features::remote {

/// One Remote on this rank, from its constructor to the end of the service. Thread-safe, except
/// where a function says otherwise.
class Endpoint final : Object::Listener {
 public:
  /// While one lives, the object does not end.
  class Pin {
   public:
    explicit Pin(Endpoint& endpoint);
    Pin(const Pin&) = delete;
    Pin& operator=(const Pin&) = delete;
    ~Pin();

   private:
    Endpoint& endpoint_;
  };

  Endpoint(Shared& shared, ObjectId id, std::string name, Server::Handler handler);

  void open();
  void post(int rank, wire::Bytes arguments) { client_.post(rank, arguments); }
  void post_all(wire::Bytes arguments) { client_.post_all(arguments); }
  runtime::Promise call(int rank, wire::Bytes arguments, detail::AnswerType type);
  /// R2, if it `waits`. Either way, the handler is gone afterwards.
  void close(bool waits);
  /// The progress thread.
  void abandon_futures() { client_.abandon_futures(); }

 private:
  void serve(std::vector<Requests> run) override { server_.serve(std::move(run)); }
  void answered(int rank, const wire::Slice& records, std::size_t count,
                Generation generation) override {
    client_.answered(rank, records, count, generation);
  }
  void fail_calls(int rank, const Error& error, Generation generation) override {
    client_.fail_calls(rank, error, generation);
  }
  void release_window(std::uint64_t charge) override { client_.release_window(charge); }
  bool caller_waits() const override { return client_.waits(); }
  void ended() override;

  /// Has the progress thread call that function of the state machine.
  void tell(void (Object::*event)());

  Shared& shared_;
  runtime::Gate& gate_;
  const ObjectId id_;
  const std::string name_;
  const std::string title_ = "Remote \"" + name_ + "\"";
  std::atomic<bool> ended_ = false;
  std::atomic<std::size_t> pins_ = 0;
  Client client_;
  Server server_;
};

}  // namespace skipring::features::remote
