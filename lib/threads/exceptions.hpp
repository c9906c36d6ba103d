#pragma once

#include <exception>
#include <string>

namespace skipring::threads {

/// Inside a catch block: what the exception says.
inline std::string current_exception_text() {
  try {
    throw;
  } catch (const std::exception& error) {
    return error.what();
  } catch (const char* text) {
    return text == nullptr ? "" : text;
  } catch (const std::string& text) {
    return text;
  } catch (...) {
    return "an exception that is not a std::exception";
  }
}

}  // namespace skipring::threads
