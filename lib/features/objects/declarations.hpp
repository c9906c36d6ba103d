// Finds ranks that disagree about a named object (T1). A rank passes the first declaration that it
// learns of each name to its parent in one tree, and compares later ones with it.
//
// Invariant: what a rank knows, its parent knows or has been sent in this view. So any two
// declarations of a name meet, and each link carries one per name and view.
#pragma once

#include "features/objects/object_id.hpp"
#include "protocol/feature.hpp"

#include <map>

namespace skipring::features::objects {

struct Declaration {
  std::string kind;       ///< such as "Best"
  std::string name;       ///< the user's
  std::string signature;  ///< its types and options, as text
  int rank = -1;
  SKIPRING_FIELDS(kind, name, signature, rank)

  ObjectId id() const;
};

class Declarations final : public protocol::Feature {
 public:
  class Listener {
   public:
    /// `what` names the object and the difference.
    virtual void mismatch(const std::string& what) = 0;

   protected:
    ~Listener() = default;
  };

  explicit Declarations(Listener& listener) : listener_(listener) {}

  /// Fills in this rank.
  void declare(Declaration declaration, protocol::Generation cause);

  const char* name() const override { return "objects"; }
  void on_view(const protocol::ViewChange& change) override;
  void on_messages(const protocol::Delivery& delivery) override;

 private:
  void learn(const Declaration& declaration, protocol::Generation cause);

  Listener& listener_;
  std::map<std::string, Declaration> known_;
  int parent_ = -1;
};

}  // namespace skipring::features::objects
