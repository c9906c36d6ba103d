#include "text.hpp"

#include <iconv.h>

#include <cerrno>
#include <system_error>

namespace text {
namespace {

std::string to_utf8(std::string bytes, const char* encoding) {
  std::string text(2 * bytes.size(), '\0');
  char* in = bytes.data();
  char* out = text.data();
  std::size_t in_left = bytes.size();
  std::size_t out_left = text.size();
  iconv_t converter = iconv_open("UTF-8", encoding);
  if (converter == reinterpret_cast<iconv_t>(-1)) {
    throw std::system_error(errno, std::generic_category(),
                            std::string("iconv cannot read ") + encoding + "; save it as UTF-8");
  }
  // Half a surrogate pair becomes '?', which does no harm in a name, and is refused in a number.
  while (iconv(converter, &in, &in_left, &out, &out_left) == std::size_t(-1) && errno == EILSEQ) {
    in += 2;
    in_left -= 2;
    *out++ = '?';
    --out_left;
  }
  iconv_close(converter);
  text.resize(text.size() - out_left);
  return text;
}

}  // namespace

std::string plain(std::string_view bytes) {
  std::string text(bytes);
  // UTF-16 starts with a byte order mark, or else with an ASCII character and its zero byte.
  if (text.starts_with("\xFE\xFF") || (text.size() > 1 && text[0] == '\0')) {
    text = to_utf8(std::move(text), "UTF-16BE");
  } else if (text.starts_with("\xFF\xFE") || (text.size() > 1 && text[1] == '\0')) {
    text = to_utf8(std::move(text), "UTF-16LE");
  }
  for (const char* mark : {"\uFEFF", "\u200B", "\x1A"}) replace_all(text, mark, "");
  for (const char* space : {"\u00A0", "\u202F", "\u2009"}) replace_all(text, space, " ");
  replace_all(text, "\u2212", "-");
  return text;
}

void replace_all(std::string& text, std::string_view from, std::string_view to) {
  std::string out;
  std::size_t done = 0;
  for (std::size_t at = 0; (at = text.find(from, done)) != text.npos; done = at + from.size()) {
    out.append(text, done, at - done).append(to);
  }
  text = std::move(out.append(text, done));
}

}  // namespace text
