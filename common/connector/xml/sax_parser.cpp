#include "common/connector/xml/sax_parser.h"

#include <libxml/SAX2.h>
#include <libxml/entities.h>
#include <libxml/parser.h>
#include <utf8proc.h>

#include <algorithm>
#include <cstdlib>
#include <new>
#include <utility>

#include "common/base/error.h"
#include "common/base/strings.h"
#include "common/connector/record/shape.h"

namespace sluice::xml {
namespace {

constexpr size_t kChunkBytes = 16 << 10;
constexpr size_t kAttributeParts = 5;  // Local name, prefix, URI, and the two ends of the value.

const char* Chars(const xmlChar* text) { return reinterpret_cast<const char*>(text); }

std::string OutsideEntity(std::string_view name) {
  return Format("the entity &{}; is not defined inside the file, and nothing outside it is ever loaded", name);
}

}  // namespace

struct SaxParser::Events {
  // Nothing may be thrown through the library's frames.
  template <typename Event>
  static void Call(void* context, const Event& event) {
    auto* const library = static_cast<xmlParserCtxt*>(context);
    SaxParser& parser = *static_cast<SaxParser*>(xmlCtxtGetPrivate(library));
    if (parser.failure_) return;
    try {
      event(parser);
      parser.last_event_at_ = parser.bytes_parsed_;
    } catch (...) {
      parser.failure_ = std::current_exception();
      xmlStopParser(library);
    }
  }

  static void Start(void* context, const xmlChar* local, const xmlChar* prefix, const xmlChar* uri, int /*namespaces*/,
                    const xmlChar** /*declared*/, int attribute_count, int /*defaulted*/, const xmlChar** attributes) {
    Call(context, [&](SaxParser& parser) {
      parser.StartElement({Chars(local), Chars(prefix), Chars(uri)}, {attributes, attribute_count * kAttributeParts});
    });
  }

  static void End(void* context, const xmlChar* /*local*/, const xmlChar* /*prefix*/, const xmlChar* /*uri*/) {
    Call(context, [](SaxParser& parser) {
      --parser.depth_;
      parser.OnEnd();
    });
  }

  static void Text(void* context, const xmlChar* text, int size) {
    Call(context, [&](SaxParser& parser) { parser.OnText({Chars(text), static_cast<size_t>(size)}); });
  }

  // It comes after the events of an entity's own text, if the file has that.
  static void Reference(void* context, const xmlChar* name) {
    Call(context, [&](SaxParser& parser) {
      const xmlEntity* entity = xmlGetDocEntity(parser.context_->myDoc, name);
      parser.missing_text_.clear();
      if (entity == nullptr || entity->etype != XML_INTERNAL_GENERAL_ENTITY) {
        parser.OnMissingText(OutsideEntity(Chars(name)));
      }
    });
  }

  static void Problem(void* owner, const xmlError* error) {
    SaxParser& parser = *static_cast<SaxParser*>(owner);
    if (parser.failure_) return;
    if (error->level == XML_ERR_FATAL) {
      const bool is_encoding = error->code == XML_ERR_INVALID_ENCODING || error->code == XML_ERR_UNSUPPORTED_ENCODING;
      const std::string message =
          Format("{} line {}: broken XML: {}{}", parser.file_.path(), error->line, Trim(error->message),
                 is_encoding ? "; name the file's encoding, as in encoding: windows-1252" : "");
      parser.failure_ = std::make_exception_ptr(Error(ErrorKind::kFailed, message));
    } else if (error->code == XML_WAR_UNDECLARED_ENTITY && parser.depth_ > 0 && error->str1 != nullptr) {
      parser.missing_text_ = OutsideEntity(error->str1);
    }
  }

  static xmlParserErrors RefuseResource(void* /*owner*/, const char* /*url*/, const char* /*public_id*/,
                                        xmlResourceType /*type*/, xmlParserInputFlags /*flags*/,
                                        xmlParserInput** /*input*/) {
    return XML_IO_EACCES;
  }

  // The library's own handlers stay for the DOCTYPE alone, so that they keep its entities and build no tree.
  static xmlSAXHandler Handlers() {
    xmlSAXHandler handlers{};
    xmlSAXVersion(&handlers, 2);
    handlers.startElementNs = Start;
    handlers.endElementNs = End;
    handlers.characters = handlers.ignorableWhitespace = handlers.cdataBlock = Text;
    handlers.reference = Reference;
    handlers.comment = nullptr;
    handlers.processingInstruction = nullptr;
    handlers.externalSubset = nullptr;
    handlers.resolveEntity = nullptr;
    return handlers;
  }
};

SaxParser::SaxParser(InputFile& file, bool transcoded) : file_(file), transcoded_(transcoded) {
  xmlInitParser();
  xmlSAXHandler handlers = Events::Handlers();
  context_ = xmlCreatePushParserCtxt(&handlers, nullptr, nullptr, 0, nullptr);
  if (context_ == nullptr) throw std::bad_alloc();
  // HUGE lifts the limit of 10 MB for one value; the check on what entities expand to stays.
  xmlCtxtSetOptions(context_, XML_PARSE_NO_XXE | XML_PARSE_NONET | XML_PARSE_NO_SYS_CATALOG | XML_PARSE_HUGE |
                                  (transcoded ? XML_PARSE_IGNORE_ENC : 0));
  xmlCtxtSetPrivate(context_, this);
  xmlCtxtSetErrorHandler(context_, Events::Problem, this);
  xmlCtxtSetResourceLoader(context_, Events::RefuseResource, nullptr);
}

SaxParser::~SaxParser() {
  xmlFreeDoc(xmlCtxtGetDocument(context_));
  xmlFreeParserCtxt(context_);
}

bool SaxParser::ParseMore() {
  chunk_.resize(kChunkBytes);
  std::string_view chunk(chunk_.data(), file_.ReadAt(bytes_parsed_, chunk_.data(), kChunkBytes));
  const bool is_last = chunk.size() < kChunkBytes;
  if (bytes_parsed_ == 0) is_utf8_ = chunk.substr(0, 4).find('\0') == std::string_view::npos;
  bytes_parsed_ += static_cast<int64_t>(chunk.size());
  is_blank_ = is_blank_ && Trim(chunk).empty();
  if (is_blank_ && is_last) return false;
  const int status = xmlParseChunk(context_, chunk.data(), static_cast<int>(chunk.size()), is_last);
  if (failure_) std::rethrow_exception(failure_);
  if (status != XML_ERR_OK && xmlCtxtIsStopped(context_) != 0) Fail("broken XML");
  if (bytes_parsed_ - last_event_at_ > static_cast<int64_t>(record::kMaxRecordBytes)) {
    Fail(Format("a tag, comment or value is longer than the limit of {} MB", record::kMaxRecordBytes / 1'000'000));
  }
  return !is_last;
}

void SaxParser::StartElement(const SaxName& name, std::span<const xmlChar*> attributes) {
  if (++depth_ > kMaxDepth) Fail(Format("elements are nested deeper than the limit of {} levels", kMaxDepth));
  OnStart(name);
  if (!missing_text_.empty()) OnMissingText(std::exchange(missing_text_, {}));
  if (!wants_content()) return;
  for (; !attributes.empty(); attributes = attributes.subspan(kAttributeParts)) {
    const SaxName attribute{Chars(attributes[0]), Chars(attributes[1]), Chars(attributes[2])};
    const std::string_view value(Chars(attributes[3]), Chars(attributes[4]));
    if (value.find('&') == std::string_view::npos) {
      OnAttribute(attribute, value);
    } else {
      std::string expanded;
      AppendExpanded(value, expanded);
      OnAttribute(attribute, expanded);
    }
  }
}

// The option that would make the parser do this also loads outside entities. It has checked the references, and that
// they neither loop nor grow out of bounds.
void SaxParser::AppendExpanded(std::string_view value, std::string& out) const {
  for (size_t start = value.find('&'); start != std::string_view::npos; start = value.find('&')) {
    out += value.substr(0, start);
    const std::string name(value.substr(start + 1, value.find(';', start) - start - 1));
    value.remove_prefix(std::min(start + name.size() + 2, value.size()));
    if (name.starts_with('#')) {
      const bool is_hex = name.starts_with("#x");
      const auto code = static_cast<int32_t>(std::strtol(name.c_str() + 1 + is_hex, nullptr, is_hex ? 16 : 10));
      uint8_t bytes[4];
      out.append(Chars(bytes), utf8proc_encode_char(code, bytes));
      continue;
    }
    const xmlEntity* entity = xmlGetDocEntity(context_->myDoc, reinterpret_cast<const xmlChar*>(name.c_str()));
    if (entity == nullptr || entity->content == nullptr) Fail(OutsideEntity(name));
    if (entity->etype == XML_INTERNAL_PREDEFINED_ENTITY) {
      out += Chars(entity->content);
    } else {
      AppendExpanded(Chars(entity->content), out);
    }
  }
  out += value;
}

SaxParser::Position SaxParser::position() const {
  int line = 0;
  unsigned long offset = 0;
  xmlCtxtGetInputPosition(context_, 0, nullptr, &line, nullptr, &offset);
  const char* const declared = Chars(xmlCtxtGetDeclaredEncoding(context_));
  const bool is_utf8 = transcoded_ || (is_utf8_ && (declared == nullptr || EqualsIgnoreCase(declared, "utf-8")));
  return {line, is_utf8 ? static_cast<int64_t>(offset) : -1};
}

void SaxParser::Fail(std::string_view reason) const {
  Throw(ErrorKind::kFailed, "{} line {}: {}", file_.path(), position().line, reason);
}

}  // namespace sluice::xml
