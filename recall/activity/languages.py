"""The functions, classes and types that a piece of code defines, by tree-sitter."""

import os
import re
from functools import cache
from importlib import import_module
from typing import Any, NamedTuple

_LONGEST_TEXT = 1 << 20
_LONGEST_MEAN_LINE = 500  # more than this is minified
_NOT_NAMES = {"if", "for", "while", "switch", "catch", "return", "function", "else"}


class Language(NamedTuple):
    package: str
    kinds: dict[str, str]  # for each kind of symbol, the nodes whose `name` is one
    patterns: str = ""
    entry: str = "language"
    has_bare_methods: bool = False  # a method only parses inside its class


class Definition(NamedTuple):
    name: str
    kind: str
    line: int  # from 1


_SCRIPT_KINDS = {
    "function": "function_declaration generator_function_declaration",
    "class": "class_declaration",
    "method": "method_definition",
}
_SCRIPT_PATTERNS = """
(variable_declarator name: (identifier) @function value: [(arrow_function) (function_expression)])
(pair key: (property_identifier) @method value: [(arrow_function) (function_expression)])
(assignment_expression left: (member_expression property: (_) @function)
    right: [(arrow_function) (function_expression)])
(variable_declarator name: (identifier) @function value: (call_expression
    function: (identifier) @_hook (#any-of? @_hook "useCallback" "memo" "forwardRef")))
"""
_TYPESCRIPT = Language(
    "typescript",
    {
        **_SCRIPT_KINDS,
        "class": "class_declaration abstract_class_declaration",
        "type": "interface_declaration type_alias_declaration enum_declaration",
    },
    _SCRIPT_PATTERNS + "(public_field_definition name: (_) @method value: (arrow_function))",
    "language_typescript",
    has_bare_methods=True,
)
_C_PATTERNS = """
(function_declarator declarator: (identifier) @function)
(struct_specifier name: (_) @type body: (_)) (enum_specifier name: (_) @type body: (_))
(type_definition declarator: (type_identifier) @type)
"""
_CPP_PATTERNS = """
(class_specifier name: (_) @class body: (_))
(function_declarator
    declarator: [(field_identifier) @method (qualified_identifier name: (_) @method)])
"""
_CLASS_KINDS = {
    "class": "class_declaration",
    "method": "method_declaration",
    "type": "interface_declaration enum_declaration",
}
_RECORD_KINDS = {**_CLASS_KINDS, "class": "class_declaration record_declaration"}
_LANGUAGES = {
    ".py .pyi": Language(
        "python",
        {"function": "function_definition", "class": "class_definition"},
        "(type_alias_statement . (type (identifier) @type))",
    ),
    ".js .jsx .mjs .cjs": Language(
        "javascript", _SCRIPT_KINDS, _SCRIPT_PATTERNS, has_bare_methods=True
    ),
    ".ts .mts .cts": _TYPESCRIPT,
    ".tsx": _TYPESCRIPT._replace(entry="language_tsx"),
    ".go": Language(
        "go",
        {
            "function": "function_declaration",
            "method": "method_declaration",
            "type": "type_spec type_alias",
        },
    ),
    ".rs": Language(
        "rust",
        {
            "function": "function_item function_signature_item macro_definition",
            "type": "struct_item enum_item union_item trait_item type_item",
        },
    ),
    ".java": Language("java", _RECORD_KINDS),
    ".cs": Language(
        "c_sharp",
        {**_RECORD_KINDS, "function": "local_function_statement"},
        "(struct_declaration name: (_) @type)",
    ),
    ".c": Language("c", {}, _C_PATTERNS),
    ".h .cc .cpp .cxx .hh .hpp": Language("cpp", {}, _C_PATTERNS + _CPP_PATTERNS),
    ".rb": Language("ruby", {"method": "method singleton_method", "class": "class module"}),
    ".php": Language(
        "php", {**_CLASS_KINDS, "function": "function_definition"}, entry="language_php_only"
    ),
    ".sh .bash": Language("bash", {"function": "function_definition"}),
    ".lua": Language(
        "lua",
        {},
        "(function_declaration name: [(identifier) @function"
        " (dot_index_expression field: (_) @function)"
        " (method_index_expression method: (_) @method)])",
    ),
    ".kt .kts": Language(
        "kotlin",
        {"function": "function_declaration", "class": "class_declaration object_declaration"},
    ),
    ".swift": Language(
        "swift",
        {
            "function": "function_declaration",
            "class": "class_declaration",
            "type": "protocol_declaration typealias_declaration",
        },
    ),
}
EXTENSIONS = {extension: key for key in _LANGUAGES for extension in key.split()}


def definitions(path: str, code: str, *, is_whole: bool) -> list[Definition]:
    """`code` may be a fragment that starts and stops anywhere."""
    key = EXTENSIONS.get(os.path.splitext(path)[1])
    if not key or len(code) > min(_LONGEST_TEXT, _LONGEST_MEAN_LINE * (code.count("\n") + 10)):
        return []
    if not is_whole:
        code += "\n" + "}" * _unclosed(code)
    found, has_errors = _parse(key, code)
    if has_errors and not is_whole and _LANGUAGES[key].has_bare_methods:
        methods, _ = _parse(key, f"class _ {{ {_from_first_method(code)}\n}}")
        found += [definition for definition in methods if definition.kind == "method"]
    by_place = {(d.line, d.name): d for d in found if d.name not in _NOT_NAMES}
    return [by_place[place] for place in sorted(by_place)]


def _unclosed(code: str) -> int:
    depth = 0
    for piece in code.split("}"):
        depth = max(0, depth + piece.count("{")) - 1
    return min(depth + 1, 50)


def _from_first_method(code: str) -> str:
    """With the lines before it emptied: they are the end of another."""
    opening = r"(?m)^[ \t]*(?!(?:if|for|while|switch|catch)\b)(?:\w+ )*[\w$#]+[(<].*[({]\r?$"
    first = re.search(opening, code)
    return "\n" * code.count("\n", 0, first.start()) + code[first.start() :] if first else code


def _parse(key: str, code: str) -> tuple[list[Definition], bool]:
    from tree_sitter import QueryCursor

    parser, query = _tools(key)
    root = parser.parse(code.encode()).root_node
    found = [
        Definition(name, kind, node.start_point[0] + 1)
        for kind, nodes in QueryCursor(query).captures(root).items()
        for node in nodes
        if not kind.startswith("_") and (name := (node.text or b"").decode()).split() == [name]
    ]
    return found, root.has_error


@cache
def _tools(key: str) -> tuple[Any, Any]:
    import tree_sitter

    language = _LANGUAGES[key]
    grammar = import_module(f"tree_sitter_{language.package}")
    loaded = tree_sitter.Language(getattr(grammar, language.entry)())
    named = [
        f"({node} name: (_) @{kind})"
        for kind, nodes in language.kinds.items()
        for node in nodes.split()
    ]
    query = tree_sitter.Query(loaded, "".join([*named, language.patterns]))
    return tree_sitter.Parser(loaded), query
