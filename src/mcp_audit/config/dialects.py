"""Where each client keeps its servers, and how it spells them. A new client is a row here."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field

from mcp_audit.config.variables import Syntax
from mcp_audit.model import Transport

Keys = tuple[str, ...]
_VSCODE_USER = "{app}/Code/User"


@dataclass(frozen=True, eq=False)
class Dialect:
    client: str
    # Files, lowest precedence first. Project files beat user files, and system files beat both.
    user: tuple[str, ...] = ()
    project: tuple[str, ...] = ()
    system: tuple[str, ...] = ()
    # Further endings by which a named file is recognised.
    endings: tuple[str, ...] = ()
    maps: tuple[Keys, ...] = (("mcpServers",),)
    # Whether two entries of one name merge key by key, rather than one replacing the other.
    merges: bool = False
    syntax: Syntax = Syntax.NONE
    untyped_url: Transport = "http"
    # Keys of an entry, each with the value that switches the server off.
    off: tuple[tuple[str, bool], ...] = ()
    include: tuple[str, ...] = ()
    exclude: tuple[str, ...] = ()
    # Whether "*" in an include list means every tool, rather than a tool of that name.
    includes_by_star: bool = True
    # Keys that the client refuses when an entry has them all, each with the remedy.
    refuses: Mapping[Keys, str] = field(default_factory=dict)
    # Lists of tools that run without asking.
    approved: tuple[str, ...] = ()
    # Which of the client's own variables reach a server, and which it adds.
    inherits: re.Pattern[str] | None = None
    adds: Mapping[str, str] = field(default_factory=dict)
    ignores_cwd: bool = False
    reads_env_file: bool = False
    # The key of a shell command that prints further headers.
    headers_helper: str = ""
    # Whether a file may leave out the key that wraps its servers.
    allows_bare_map: bool = False
    # Whether `"command": "npx -y server"` works.
    splits_command: bool = False


_DISABLED, _NOT_ENABLED = ("disabled", True), ("enabled", False)

CLAUDE_CODE = Dialect(
    "claude-code",
    user=("{claude_home}/.claude.json",),
    project=(".mcp.json",),
    endings=(".claude.json", "managed-mcp.json", ".claude-plugin/plugin.json"),
    syntax=Syntax.BRACED,
    adds={"CLAUDECODE": "1"},
    ignores_cwd=True,
    headers_helper="headersHelper",
    allows_bare_map=True,
)
# For a file that no client claims: every common spelling is understood.
GENERIC = Dialect(
    "api",
    syntax=Syntax.BRACED | Syntax.EDITOR,
    off=(_DISABLED, _NOT_ENABLED),
    include=("includeTools",),
    exclude=("disabledTools", "excludeTools"),
    approved=("autoApprove", "alwaysAllow"),
    reads_env_file=True,
    headers_helper="headersHelper",
    allows_bare_map=True,
    splits_command=True,
)
DIALECTS = {
    dialect.client: dialect
    for dialect in (
        CLAUDE_CODE,
        Dialect(
            "cursor",
            user=("~/.cursor/mcp.json",),
            project=(".cursor/mcp.json",),
            syntax=Syntax.EDITOR,
            off=(_DISABLED,),
            reads_env_file=True,
            splits_command=True,
        ),
        Dialect(
            "claude-desktop",
            user=(
                "{local}/Packages/Claude_pzs8sxrjxfjjc/LocalCache/Roaming/Claude/claude_desktop_config.json",
                "{app}/Claude/claude_desktop_config.json",
            ),
            endings=("claude_desktop_config.json",),
        ),
        Dialect(
            "vscode",
            user=(
                f"{_VSCODE_USER}/settings.json",
                "{app}/Code - Insiders/User/mcp.json",
                f"{_VSCODE_USER}/mcp.json",
            ),
            project=(".vscode/settings.json", ".vscode/mcp.json"),
            endings=("User/mcp.json", "User/profiles/*/mcp.json", "*.code-workspace", "*devcontainer.json"),
            maps=(
                ("servers",),
                ("mcp", "servers"),
                ("settings", "mcp", "servers"),
                ("customizations", "vscode", "mcp", "servers"),
            ),
            syntax=Syntax.EDITOR,
            reads_env_file=True,
        ),
        Dialect(
            "copilot-cli",
            user=("{copilot}/mcp-config.json",),
            project=(".github/mcp.json", ".mcp.json"),
            endings=("mcp-config.json",),
            syntax=Syntax.BRACED | Syntax.BARE,
            off=(_DISABLED,),
            include=("tools",),
            exclude=("excludeTools",),
            inherits=re.compile(r"(?!COPILOT_PROVIDER_).*"),
            allows_bare_map=True,
        ),
        Dialect(
            "codex",
            user=("{codex}/config.toml",),
            project=(".codex/config.toml",),
            maps=(("mcp_servers",),),
            merges=True,
            off=(_NOT_ENABLED,),
            include=("enabled_tools",),
            includes_by_star=False,
            refuses={("command", "url"): "keep one", ("bearer_token",): "use bearer_token_env_var"},
            exclude=("disabled_tools",),
            headers_helper="http_headers_helper",
            inherits=re.compile(
                r"HOME|PATH|LOGNAME|USER|SHELL|TERM|LANG|LC_ALL|TZ|TMPDIR"
                r"|PATHEXT|COMSPEC|SYSTEM(ROOT|DRIVE)|USER(NAME|PROFILE)|(LOCAL)?APPDATA|PROGRAM.*|TE?MP"
            ),
        ),
        Dialect(
            "gemini-cli",
            user=(
                "{gemini}/extensions/*/gemini-extension.json",
                "{gemini_system}/system-defaults.json",
                "{gemini}/settings.json",
            ),
            project=(".gemini/settings.json",),
            system=("{gemini_system}/settings.json",),
            endings=("gemini-extension.json",),
            syntax=Syntax.BRACED | Syntax.BARE | Syntax.BLANK_IN_MAPS,
            include=("includeTools",),
            includes_by_star=False,
            exclude=("excludeTools",),
            inherits=re.compile(r"(?!.*(TOKEN|SECRET|PASSW(OR)?D|KEY|AUTH|CREDENTIAL|CREDS|PRIVATE|CERT)).*", re.I),
            adds={"GEMINI_CLI": "1"},
        ),
        Dialect(
            "opencode",
            user=("{config}/opencode/opencode.json", "{config}/opencode/opencode.jsonc", "{opencode_file}"),
            project=(
                "opencode.json",
                "opencode.jsonc",
                ".opencode/opencode.json",
                ".opencode/opencode.jsonc",
            ),
            maps=(("mcp",), ("mcp", "servers")),
            merges=True,
            syntax=Syntax.UNMARKED,
            off=(_NOT_ENABLED, _DISABLED),
            adds={"OPENCODE": "1", "AGENT": "1"},
        ),
        Dialect(
            "windsurf",
            user=("~/.codeium/mcp_config.json", "~/.codeium/windsurf/mcp_config.json"),
            syntax=Syntax.EDITOR,
            off=(_DISABLED,),
            exclude=("disabledTools",),
        ),
        Dialect(
            "devin",
            user=("{config}/devin/config.json", "{roaming}/devin/mcp_config.json", "{config}/devin/mcp_config.json"),
            project=(".devin/config.json", ".devin/mcp_config.json", ".devin/mcp_config.local.json"),
            endings=("devin/mcp_config.json",),
            syntax=Syntax.EDITOR,
            off=(_DISABLED,),
            exclude=("disabledTools",),
        ),
        Dialect(
            "zed",
            user=("{roaming}/Zed/settings.json", "{config}/zed/settings.json"),
            project=(".zed/settings.json",),
            endings=("zed/settings.json",),
            maps=(("context_servers",),),
            merges=True,
            off=(_NOT_ENABLED,),
        ),
        Dialect(
            "cline",
            user=(
                f"{_VSCODE_USER}/globalStorage/saoudrizwan.claude-dev/settings/cline_mcp_settings.json",
                "{cline_file}",
            ),
            endings=("cline_mcp_settings.json",),
            syntax=Syntax.EDITOR,
            untyped_url="sse",
            off=(_DISABLED,),
            approved=("autoApprove",),
        ),
        Dialect(
            "roo",
            user=(f"{_VSCODE_USER}/globalStorage/rooveterinaryinc.roo-cline/settings/mcp_settings.json",),
            project=(".roo/mcp.json",),
            endings=("mcp_settings.json",),
            syntax=Syntax.EDITOR,
            off=(_DISABLED,),
            exclude=("disabledTools",),
            approved=("alwaysAllow",),
        ),
        Dialect(
            "continue",
            user=(
                "~/.continue/config.yaml",
                "~/.continue/mcpServers/*.json",
                "~/.continue/mcpServers/*.y*ml",
            ),
            project=(".continue/mcpServers/*.json", ".continue/mcpServers/*.y*ml"),
            syntax=Syntax.SECRETS,
        ),
        Dialect(
            "goose",
            user=(
                "~/.agents/plugins/*/.mcp.json",
                "{roaming}/Block/goose/config/config.yaml",
                "{config}/goose/config.yaml",
            ),
            project=(".agents/plugins/*/.mcp.json",),
            endings=("goose/config.yaml",),
            maps=(("extensions",), ("mcpServers",)),
            off=(_NOT_ENABLED,),
            include=("available_tools",),
        ),
        Dialect(
            "kiro",
            user=("~/.kiro/settings/mcp.json",),
            project=(".kiro/settings/mcp.json",),
            syntax=Syntax.BRACED,
            off=(_DISABLED,),
            exclude=("disabledTools",),
            approved=("autoApprove",),
        ),
        Dialect(
            "amp",
            user=("{roaming}/amp/settings.json", "{config}/amp/settings.json", "{config}/amp/settings.jsonc"),
            project=(".amp/settings.json", ".amp/settings.jsonc"),
            maps=(("amp.mcpServers",),),
            syntax=Syntax.BRACED,
            include=("includeTools",),
        ),
        Dialect("junie", user=("~/.junie/mcp/mcp.json",), project=(".junie/mcp/mcp.json",)),
        Dialect("jetbrains", user=("~/.ai/mcp/mcp.json",), project=(".ai/mcp/mcp.json",)),
        Dialect("lm-studio", user=("~/.lmstudio/mcp.json",)),
        GENERIC,
    )
}
