"""The languages that are parsed. A new one is a row here.

In a query, a definition is captured under its kind, with its `@name` and perhaps its `@owner`.
`@scope` only lends its name to what it holds. `@call` is a name that is called, `@import` a module
with perhaps a `@member`, and `@use` a name that another file may define without an import.
"""

import posixpath
from dataclasses import dataclass


@dataclass(frozen=True)
class Language:
    """A tree-sitter grammar, and the query that outlines a file in it."""

    name: str
    grammar: str
    """Where it is loaded from: `go.language` is `tree_sitter_go.language()`."""
    query: str


_PYTHON = """
(function_definition name: (_) @name) @function
(class_definition name: (_) @name) @class
(module (expression_statement (assignment left: (identifier) @name) @variable))
(call function: [(identifier) @call (attribute attribute: (_) @call)])
(import_statement name: [(dotted_name) @import (aliased_import name: (_) @import)])
(import_from_statement module_name: (_) @import
  [(wildcard_import) name: (dotted_name) @member name: (aliased_import name: (_) @member)])
"""
_JAVASCRIPT = """
[(function_declaration name: (_) @name) (generator_function_declaration name: (_) @name)
 (variable_declarator name: (identifier) @name value: [(arrow_function) (function_expression)])
 (method_definition name: (_) @name)] @function
(class_declaration name: (_) @name) @class
(export_statement (lexical_declaration (variable_declarator name: (identifier) @name) @variable))
(call_expression function: [(identifier) @call (member_expression property: (_) @call)])
(new_expression constructor: (identifier) @call)
(import_statement source: (string (string_fragment) @import))
(export_statement source: (string (string_fragment) @import))
(call_expression function: (identifier) @_loader
  arguments: (arguments . (string (string_fragment) @import)) (#eq? @_loader "require"))
(call_expression function: (import) arguments: (arguments . (string (string_fragment) @import)))
"""
_JSX = """
([(jsx_opening_element name: (identifier) @call)
  (jsx_self_closing_element name: (identifier) @call)]
  (#match? @call "^[A-Z]"))
"""
_TYPES = """
(abstract_class_declaration name: (_) @name) @class
(interface_declaration name: (_) @name) @interface
(type_alias_declaration name: (_) @name) @type
(enum_declaration name: (_) @name) @enum
"""
_GO = """
(function_declaration name: (_) @name) @function
(method_declaration receiver: (parameter_list (parameter_declaration type: (_) @owner))
  name: (_) @name) @function
(type_spec name: (_) @name) @type
(source_file (const_declaration (const_spec name: (_) @name) @variable))
(call_expression function: [(identifier) @call (selector_expression field: (_) @call)])
(import_spec path: (interpreted_string_literal (_) @import))
[(type_identifier) (field_identifier)] @use
(call_expression function: (identifier) @use)
"""
_RUBY = """
[(method name: (_) @name) (singleton_method name: (_) @name)] @function
(class name: (_) @name) @class
(module name: (_) @name) @module
(call method: (identifier) @call)
(body_statement (identifier) @call)
(call method: (identifier) @member
  arguments: (argument_list . (string . (string_content) @import .))
  (#any-of? @member "require" "require_relative"))
(constant) @use
"""
_RUST = """
[(function_item name: (_) @name) (function_signature_item name: (_) @name)] @function
[(struct_item name: (_) @name) (type_item name: (_) @name)] @type
(enum_item name: (_) @name) @enum
(trait_item name: (_) @name) @interface
[(const_item name: (_) @name) (static_item name: (_) @name)] @variable
(macro_definition name: (_) @name) @macro
(impl_item type: [(type_identifier) @name (generic_type type: (_) @name)]) @scope
(mod_item name: (_) @name body: (_)) @module
(mod_item name: (_) @import !body)
(use_declaration argument: (_) @import)
(call_expression function:
  [(identifier) @call (field_expression field: (_) @call) (scoped_identifier name: (_) @call)])
"""
_JAVA = """
[(method_declaration name: (_) @name) (constructor_declaration name: (_) @name)] @function
[(class_declaration name: (_) @name) (record_declaration name: (_) @name)] @class
(interface_declaration name: (_) @name) @interface
(enum_declaration name: (_) @name) @enum
(method_invocation name: (_) @call)
(object_creation_expression type: (type_identifier) @call)
(import_declaration (scoped_identifier) @import)
(type_identifier) @use
(method_invocation object: (identifier) @use)
"""

_BY_ENDINGS = {
    ".py .pyi": Language("Python", "python.language", _PYTHON),
    ".js .jsx .mjs .cjs": Language("JavaScript", "javascript.language", _JAVASCRIPT + _JSX),
    ".ts .mts .cts": Language("TypeScript", "typescript.language_typescript", _JAVASCRIPT + _TYPES),
    ".tsx": Language("TypeScript", "typescript.language_tsx", _JAVASCRIPT + _TYPES + _JSX),
    ".go": Language("Go", "go.language", _GO),
    ".rb .rake": Language("Ruby", "ruby.language", _RUBY),
    ".rs": Language("Rust", "rust.language", _RUST),
    ".java": Language("Java", "java.language", _JAVA),
}
LANGUAGES = {ending: each for endings, each in _BY_ENDINGS.items() for ending in endings.split()}


def language_of(path: str) -> Language | None:
    return LANGUAGES.get(posixpath.splitext(path)[1].lower())


def name_of(path: str) -> str:
    """Name a file's language, or return "" if it is not one that is parsed."""
    language = language_of(path)
    return language.name if language else ""
