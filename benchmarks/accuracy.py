"""Compare our counts with those that the providers returned. Also measure slimming. Needs ../shared/data."""

import json
import statistics
from pathlib import Path

from mcp_audit.shrink.slim import slim_tool
from mcp_audit.tokens import claude
from mcp_audit.tokens.counter import counter_for, estimated_claude_counter, exact_claude_counter
from mcp_audit.tokens.models import find_model

DATA = Path(__file__).resolve().parents[2] / "shared" / "data"
# GPT-5 and the o-series get a longer prelude on Chat Completions. Our clients use the Responses API.
CHAT_PRELUDE = 95


def recorded(provider):
    lines = (DATA / "true-counts" / f"{provider}-requests.jsonl").read_text(encoding="utf-8").splitlines()
    return [row for row in map(json.loads, lines) if row["request"].get("tools")]


def texts(content):
    """The text blocks of a message, or None if it holds anything else."""
    blocks = [content] if isinstance(content, str) else content or []
    found = [block if isinstance(block, str) else block.get("text") for block in blocks]
    return None if None in found else found


def tools_cost(counter, tools, schema_key):
    return sum(
        sum(counter.tool(tool["name"], tool.get("description") or "", tool.get(schema_key) or {})) for tool in tools
    )


def openai_samples(least_request_tokens=0):
    """(ours, theirs) for the tools' share, on GPT-4o and later without structured output."""
    for row in recorded("openai"):
        request, model = row["request"], row["model"]
        is_structured = "response_format" in request or (request.get("text") or {}).get("format")
        if is_structured or model.startswith(("gpt-3", "gpt-4-")) or row["input_tokens"] < least_request_tokens:
            continue
        messages = request.get("messages") or request["input"]
        contents = [messages] if isinstance(messages, str) else [message.get("content") for message in messages]
        contents += [request["instructions"]] if request.get("instructions") else []
        if None in map(texts, contents):
            continue
        counter = counter_for(find_model(model))
        rest = 3 + sum(4 + sum(map(counter.text, texts(content))) for content in contents)
        is_long = row["api"] == "chat" and not model.startswith("gpt-4")
        tools = [tool.get("function", tool) for tool in request["tools"]]
        prelude = CHAT_PRELUDE if is_long else counter.model.tool_prompt
        yield prelude + tools_cost(counter, tools, "parameters"), row["input_tokens"] - rest


def anthropic_samples(make_counter):
    """(ours, theirs) for whole requests with plain tools, text only and the default tool choice."""
    import ctok

    for row in recorded("anthropic"):
        request, model = row["request"], find_model(row["model"])
        system, message = texts(request.get("system")), texts(request["messages"][0]["content"])
        is_plain = not {"thinking", "output_config", "output_format"} & request.keys()
        choice = request.get("tool_choice", {"type": "auto"})
        if not (is_plain and choice == {"type": "auto"} and message and model.is_known):
            continue
        if any(tool.get("defer_loading") or tool.get("strict") for tool in request["tools"]):
            continue
        version = exact_claude_counter(model).name.removeprefix("ctok-")
        rest = ctok.token_count("".join(message), version) + sum(map(claude.tokenizer(version).count, system))
        ours = model.tool_prompt + tools_cost(make_counter(model), request["tools"], "input_schema")
        yield ours, row["input_tokens"] - rest


def gemini_samples(generation):
    for row in recorded("gemini"):
        request, model = row["request"], find_model(row["model"])
        tools = request["tools"] if isinstance(request["tools"], list) else [request["tools"]]
        declared = [
            each
            for tool in tools
            for each in tool.get("functionDeclarations") or tool.get("function_declarations") or []
        ]
        contents = [*request["contents"], request.get("systemInstruction") or {"parts": []}]
        parts = texts([part for content in contents for part in content["parts"]])
        if row["api"] != "gemini-api" or model.version[0] != generation or not declared or parts is None:
            continue
        counter = counter_for(model)
        keys = ("parameters", "parameters_json_schema", "parametersJsonSchema")
        declared = [each | {"schema": next((each[key] for key in keys if key in each), {})} for each in declared]
        yield tools_cost(counter, declared, "schema"), row["input_tokens"] - sum(map(counter.text, parts)) - 1


def server_samples(make_counter):
    for path in sorted((DATA / "true-counts" / "opus-5").glob("*.json")):
        server = json.loads(path.read_text(encoding="utf-8"))
        model = find_model(server["model"])
        yield (
            model.tool_prompt + tools_cost(make_counter(model), server["tools"], "inputSchema"),
            server["true_tokens"],
        )


def estimate_samples(model_id):
    """The Python 3.11 estimate against the exact counter, on servers that it was not fitted to."""
    model = find_model(model_id)
    for path in sorted((DATA / "servers").glob("*.json"))[1::2]:
        tools = json.loads(path.read_text(encoding="utf-8"))["tools"]
        yield tuple(
            tools_cost(make(model), tools, "inputSchema") for make in (estimated_claude_counter, exact_claude_counter)
        )


def errors(samples):
    return [abs(ours - theirs) / theirs * 100 for ours, theirs in samples]


def print_slimming():
    counter, totals = counter_for(find_model("claude-opus-5")), {}
    for path in sorted((DATA / "servers").glob("*.json")):
        tools = json.loads(path.read_text(encoding="utf-8"))["tools"]
        slimmed = [slim_tool(tool)[0] for tool in tools]
        totals[path.stem] = [tools_cost(counter, each, "inputSchema") for each in (tools, slimmed)]
    rows = {
        "notion": [totals["notion"]],
        f"All {len(totals)} servers": totals.values(),
        "All but notion": [pair for name, pair in totals.items() if name != "notion"],
    }
    print("| Servers | Tokens | Slimmed | Saved |\n|---|--:|--:|--:|")
    for label, pairs in rows.items():
        before, after = map(sum, zip(*pairs, strict=True))
        print(f"| {label} | {before:,} | {after:,} | {1 - after / before:.1%} |")


def print_errors():
    openai = list(openai_samples())
    rows = {
        "Opus 5, real servers": server_samples(exact_claude_counter),
        "Claude 4.5 to 5, recorded requests": anthropic_samples(exact_claude_counter),
        "Python 3.11 estimate, Opus 5 real servers": server_samples(estimated_claude_counter),
        "Python 3.11 estimate against ctok, Opus 5": estimate_samples("claude-opus-5"),
        "Python 3.11 estimate against ctok, Sonnet 4.6": estimate_samples("claude-sonnet-4-6"),
        "OpenAI, recorded requests": openai,
        "OpenAI, requests over 1,000 tokens": openai_samples(1001),
        "OpenAI, tools over 1,000 tokens": [pair for pair in openai if pair[1] > 1000],
        "Gemini 2, recorded requests": gemini_samples(2),
        "Gemini 3, recorded requests": gemini_samples(3),
    }
    print("| Sample | n | Median error | 90th percentile | Worst |\n|---|--:|--:|--:|--:|")
    for label, samples in rows.items():
        found = sorted(errors(samples))
        figures = (statistics.median(found), found[len(found) * 9 // 10], found[-1])
        print(f"| {label} | {len(found)} | " + " | ".join(f"{figure:.1f}%" for figure in figures) + " |")


if __name__ == "__main__":
    print_errors()
    print()
    print_slimming()
