#include "cubin/names.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "vendor/demangler.h"

typedef struct span {
    const char *start, *end;
} span;

/* With -rdc, nvcc makes a static function's symbol unique as "__nv_static_N__ID_SYMBOL", where ID
 * has N characters. */
static const char *without_static_prefix(const char *symbol) {
    static const char prefix[] = "__nv_static_";
    if (!ks_starts_with(symbol, prefix))
        return symbol;
    char *id;
    size_t length = strtoul(symbol + strlen(prefix), &id, 10);
    if (!ks_starts_with(id, "_") || length >= strlen(id) - 1 || id[length + 1] != '_')
        return symbol;
    return id + length + 2;
}

char *ks_name_demangle(const char *symbol) {
    symbol = without_static_prefix(symbol);
    char *name = NULL;
    /* Without this test a kernel called "f" would come back as the type "float". */
    if (ks_starts_with(symbol, "_Z") && ks_demangler_run(symbol, &name) != KS_OK)
        return NULL;
    return name ? name : strdup(symbol);
}

/* It is the last of the length-prefixed identifiers. A scope that was named before is "S_", "S0_"
 * and so on. */
const char *ks_name_in_mangled(const char *at, size_t *size) {
    const char *name = NULL;
    bool nested = *at == 'N';
    at += strspn(at, "NKVL");
    if (nested && *at == 'S') {
        at += 1 + strspn(at + 1, "0123456789");
        at += *at == '_';
    }
    while (isdigit((unsigned char)*at)) {
        char *start;
        size_t length = strtoul(at, &start, 10);
        if (length == 0 || strnlen(start, length) < length)
            break;
        name = start;
        *size = length;
        at = start + length + (start[length] == 'L');
        if (!nested)
            break;
    }
    return name;
}

static span name_in_symbol(const char *symbol) {
    size_t size;
    const char *name = ks_name_in_mangled(symbol + strlen("_Z"), &size);
    return name ? (span){name, name + size} : (span){symbol, strchr(symbol, '\0')};
}

bool ks_name_is_mangled(const char *name) {
    return ks_starts_with(name, "_Z") && !strchr(name, '(');
}

bool ks_is_in_identifier(char character) {
    unsigned char byte = (unsigned char)character;
    return isalnum(byte) || byte == '_' || byte == '$' || byte >= 0x80;
}

/* Where the keyword starts if `text` ends in the name of an operator, such as "operator<<". */
static const char *operator_at_end(span text) {
    static const char *const signs[] = {
        "()", "[]", "<",  ">",  "<<", ">>", "<=", ">=", "<=>", "<<=", ">>=", "->", "->*",
        "+",  "-",  "*",  "/",  "%",  "^",  "&",  "|",  "~",   "!",   "=",   ",",  "+=",
        "-=", "*=", "/=", "%=", "^=", "&=", "|=", "==", "!=",  "&&",  "||",  "++", "--"};
    const size_t keyword = strlen("operator");
    for (size_t at = 0; at < KS_COUNT(signs); at++) {
        size_t length = keyword + strlen(signs[at]);
        if ((size_t)(text.end - text.start) < length)
            continue;
        const char *start = text.end - length;
        if (ks_starts_with(start, "operator") && ks_starts_with(start + keyword, signs[at]) &&
            (start == text.start || !ks_is_in_identifier(start[-1])))
            return start;
    }
    return NULL;
}

/* The bracket that opens the group with which `text` ends, or NULL. Inside round brackets, angle
 * brackets may be comparisons, so they aren't counted there. */
static const char *group_at_end(span text) {
    size_t round = 0, angle = 0;
    for (const char *at = text.end; at-- > text.start;) {
        if (strchr(")]}", *at)) {
            round++;
        } else if (strchr("([{", *at)) {
            round--;
        } else if (round == 0 && strchr("<>", *at)) {
            const char *keyword = operator_at_end((span){text.start, at + 1});
            if (keyword)
                at = keyword;
            else
                angle += *at == '>' ? 1 : SIZE_MAX;
        }
        if (round == 0 && angle == 0)
            return at;
    }
    return NULL;
}

/* Drops template arguments and ABI tags from the end of a qualified name. */
static span without_arguments(span name) {
    while (name.end > name.start && strchr(">] ", name.end[-1]) && !operator_at_end(name)) {
        const char *group = name.end[-1] == ' ' ? name.end - 1 : group_at_end(name);
        if (!group)
            break;
        name.end = group;
    }
    return name;
}

/* Where the keyword starts if `name` ends in a conversion, "operator new" or the like. */
static const char *worded_operator(span name) {
    size_t depth = 0;
    for (const char *at = name.start; at < name.end; at++) {
        depth += strchr("<([{", *at) ? 1 : strchr(">)]}", *at) ? SIZE_MAX : 0;
        if (depth == 0 && ks_starts_with(at, "operator ") &&
            (at == name.start || !ks_is_in_identifier(at[-1])))
            return memchr(at, '(', (size_t)(name.end - at)) ? NULL : at;
    }
    return NULL;
}

static span last_word(span text) {
    const char *start = text.end;
    while (start > text.start && !strchr(": *&", start[-1]))
        start--;
    return (span){start, text.end};
}

/* Reads from the end, because a return type can hold any expression. */
static span name_in_signature(const char *signature) {
    span whole = {signature, strchr(signature, '\0')};
    const char *closing = strrchr(signature, ')');
    if (!closing || strpbrk(closing, ":>"))
        closing = NULL;
    span name = {signature, closing ? group_at_end((span){signature, closing + 1}) : whole.end};
    if (!name.end)
        return whole;
    const char *keyword = worded_operator(name);
    if (keyword)
        return (span){keyword, name.end};
    name = without_arguments(name);
    keyword = operator_at_end(name);
    if (keyword)
        return (span){keyword, name.end};
    name = last_word(name);
    return name.start < name.end ? name : whole;
}

char *ks_name_bare(const char *demangled) {
    span name =
        ks_name_is_mangled(demangled) ? name_in_symbol(demangled) : name_in_signature(demangled);
    return strndup(name.start, (size_t)(name.end - name.start));
}

char *ks_name_in_tree(const char *demangled) {
    span name = name_in_signature(demangled);
    bool is_member_operator = ks_starts_with(name.start, "operator") &&
                              !ks_is_in_identifier(name.start[strlen("operator")]) &&
                              name.start - demangled > 2 && name.start[-1] == ':';
    if (!is_member_operator)
        return ks_name_bare(demangled);
    if (name.start[-3] == '}')
        return strdup(KS_LAMBDA);
    if (name.start[-3] == ')') /* "(anonymous namespace)" */
        return ks_name_bare(demangled);
    span owner = last_word(without_arguments((span){demangled, name.start - 2}));
    ks_text text = {0};
    ks_text_printf(&text, "%.*s::%.*s", (int)(owner.end - owner.start), owner.start,
                   (int)(name.end - name.start), name.start);
    char *result;
    return ks_text_finish(&text, &result) == KS_OK ? result : NULL;
}
