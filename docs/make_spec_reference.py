"""Write spec.md and spec.schema.json from the spec's own definition."""

import json
from collections.abc import Iterator
from pathlib import Path

from pydantic import BaseModel

INTRODUCTION = """\
# The spec

<!-- Generated from coterie/spec/settings.py by `python docs/make_spec_reference.py`. -->

A spec is a YAML file that describes one study. Only `data` is needed. `coterie init TABLE` writes a
commented spec, and `coterie check SPEC.yaml` lists every problem in a spec and its data.

```yaml
data: customers.csv
id: customer_id
features:
  orders: {type: numeric, min: 1}
  legacy_tier: {type: ordinal, levels: [bronze, silver, gold]}
  churned: asymmetric
  channel:
algorithms: [pam, hierarchical]
k: 4
```

- Paths are relative to the spec, with `/` or `\\` between folders.
- Unknown and repeated keys are errors. A key without a value takes its default.
- Names and levels stay as typed: `no`, `on` and `007` need no quotes.
- Indent with plain spaces, and put a Windows path in single quotes or none. A tab, a no-break space
  or a backslash in double quotes is reported with its line.
- A spec is data. YAML tags are refused, and so is a URL with a password or token in it.
- For completion in an editor, point its YAML support at [spec.schema.json](spec.schema.json).

| Short form | Means |
|---|---|
| `data: x.csv`, `publish: x.csv` | `{path: x.csv}` |
| `features: [a, b]` | `{a: {}, b: {}}`, with types inferred |
| `a: nominal` under `features` | `a: {type: nominal}` |
| `profile: [a, b]` | `{columns: [a, b]}` |
| `algorithms: [pam]`, or `pam:` under it | `{pam: {}}` |
| `k: 4` | `{min: 4, max: 4}` |
| `missing: -1` | `missing: [-1]` |

[Files](files.md) says how tables are read and what is inferred, and lists the limits.
"""
BOUNDS = {"minimum": "≥", "exclusiveMinimum": ">", "maximum": "≤", "exclusiveMaximum": "<"}
WORDS = {"string": "text", "integer": "whole number", "boolean": "`true`, `false`"}


def json_schema() -> dict:
    # Reading the settings' docstrings would slow every command, so only this script asks for it.
    BaseModel.model_config["use_attribute_docstrings"] = True
    from coterie.spec.settings import Spec

    schema = Spec.model_json_schema()
    # An empty key is valid anywhere, as in `pam:`.
    for section in [schema, *schema["$defs"].values()]:
        for name, setting in section.get("properties", {}).items():
            notes = {key: setting.pop(key) for key in ("description", "default") if key in setting}
            setting.pop("title", None)
            options = setting.get("anyOf", [setting])
            if {"type": "null"} not in options and name not in section.get("required", []):
                options = [*options, {"type": "null"}]
            section["properties"][name] = {**notes, "anyOf": options}
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **schema}


def options_of(setting: dict) -> Iterator[dict]:
    for option in setting.get("anyOf", ()):
        yield from options_of(option)
    if "anyOf" not in setting and setting.get("type") != "null":
        yield setting


def section_of(setting: dict, schema: dict) -> tuple[str, dict] | None:
    for option in options_of(setting):
        if "$ref" in option:
            return "", schema["$defs"][option["$ref"].rpartition("/")[2]]
        if inner := section_of(option.get("additionalProperties", {"type": "null"}), schema):
            return ".COLUMN", inner[1]
    return None


def spelled(value: object) -> str:
    return json.dumps(value) if str(value).isspace() else str(value).replace("|", r"\|")


def describe(setting: dict) -> str:
    option = next(options_of(setting))
    if option.get("type") == "array":
        return f"list: {describe(option['items'])}"
    if option.get("type") == "object":
        return "mapping"
    if "enum" in option:
        words = ", ".join(f"`{spelled(value)}`" for value in option["enum"])
    else:
        bounds = [f"{sign} {option[key]:,.12g}" for key, sign in BOUNDS.items() if key in option]
        words = f"{WORDS.get(option['type'], option['type'])} {', '.join(bounds)}".strip()
    constants = [f"`{other['const']}`" for other in options_of(setting) if "const" in other]
    return ", ".join([*constants, words])


def tables(path: str, section: dict, schema: dict, first_in: dict[str, str]) -> Iterator[str]:
    """`first_in` gathers each row's section, so that a later one points there."""
    rows, below, shared = [], [], {}
    for name, setting in section["properties"].items():
        key = f"{path}.{name}".lstrip(".")
        default = setting.get("default")
        shown = "" if default in (None, [], {}) else f"`{json.dumps(default)}`".replace('"', "")
        if (inner := section_of(setting, schema)) is None:
            values = describe(setting)
        elif inner[1]["properties"]:
            below.append((key + inner[0], inner[1]))
            values, shown = f"[keys](#{(key + inner[0]).replace('.', '').lower()})", ""
        else:
            values = "no keys"
        row = f"| `{name}` | {values} | {shown} | {' '.join(setting['description'].split())} |"
        if first_in.setdefault(row, path) == path:
            rows.append(row)
        else:
            shared.setdefault(first_in[row], []).append(f"`{name}`")
    for other, names in shared.items():
        rows.insert(0, f"| {', '.join(names)} | | | As under [`{other}`](#{other}). |")
    heading = f"## `{path}`" if path else "## Top level"
    yield "\n".join(
        [heading, "", "| Key | Values | Default | Meaning |", "|---|---|---|---|", *rows]
    )
    for key, inner_section in below:
        yield from tables(key, inner_section, schema, first_in)


def pages() -> dict[str, str]:
    schema = json_schema()
    return {
        "spec.schema.json": json.dumps(schema, indent=1) + "\n",
        "spec.md": INTRODUCTION + "\n" + "\n\n".join(tables("", schema, schema, {})) + "\n",
    }


if __name__ == "__main__":
    for name, text in pages().items():
        Path(__file__).with_name(name).write_text(text, encoding="utf-8")
