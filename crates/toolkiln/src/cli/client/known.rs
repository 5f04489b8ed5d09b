//! How the clients differ: their files, their entries, and whether they can ask a person.

use std::path::PathBuf;

use clap::ValueEnum;
use serde_json::{Map, Value, json};
use toolkiln::base::Diagnostic;

use super::launch::Launch;

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub(in crate::cli) enum Client {
    ClaudeDesktop,
    ClaudeCode,
    Cursor,
    #[value(name = "vscode", alias = "vs-code")]
    VsCode,
    #[value(alias = "gemini-cli")]
    Gemini,
    Codex,
    Windsurf,
}

impl Client {
    pub(super) fn title(self) -> &'static str {
        match self {
            Self::ClaudeDesktop => "Claude Desktop",
            Self::ClaudeCode => "Claude Code",
            Self::Cursor => "Cursor",
            Self::VsCode => "VS Code",
            Self::Gemini => "Gemini CLI",
            Self::Codex => "Codex",
            Self::Windsurf => "Windsurf",
        }
    }

    /// The project's file where that is the client's usual place, and else the user's.
    pub(super) fn file(self) -> Option<PathBuf> {
        Some(match self {
            Self::ClaudeDesktop => dirs::config_dir()?.join("Claude/claude_desktop_config.json"),
            Self::ClaudeCode => ".mcp.json".into(),
            Self::Cursor => ".cursor/mcp.json".into(),
            Self::VsCode => ".vscode/mcp.json".into(),
            Self::Gemini => ".gemini/settings.json".into(),
            Self::Codex => {
                let chosen = std::env::var_os("CODEX_HOME").filter(|home| !home.is_empty());
                let usual = || Some(dirs::home_dir()?.join(".codex"));
                chosen.map(PathBuf::from).or_else(usual)?.join("config.toml")
            }
            Self::Windsurf => dirs::home_dir()?.join(".codeium/windsurf/mcp_config.json"),
        })
    }

    /// The top-level key that holds the servers.
    pub(super) fn section(self) -> &'static str {
        match self {
            Self::VsCode => "servers",
            Self::Codex => "mcp_servers",
            _ => "mcpServers",
        }
    }

    /// The value in `env` that hands `variable` on. Codex has a list for that instead.
    fn reference(self, variable: &str) -> Option<String> {
        match self {
            // It expands nothing, so this is a blank for the person to fill.
            Self::ClaudeDesktop => Some(String::new()),
            // Without a default, an unset variable's reference would itself be sent as the credential.
            Self::ClaudeCode => Some(format!("${{{variable}:-}}")),
            Self::Cursor | Self::VsCode | Self::Windsurf => Some(format!("${{env:{variable}}}")),
            Self::Gemini => Some(format!("${{{variable}}}")),
            Self::Codex => None,
        }
    }

    pub(super) fn entry(self, launch: &Launch) -> Value {
        let mut entry = Map::new();
        if matches!(self, Self::ClaudeCode | Self::Cursor | Self::VsCode) {
            entry.insert("type".into(), "stdio".into());
        }
        entry.insert("command".into(), json!(launch.command));
        entry.insert("args".into(), json!(launch.args));
        let variables = || launch.variables.keys();
        if self == Self::Codex && !launch.variables.is_empty() {
            entry.insert("env_vars".into(), variables().cloned().collect());
        }
        let passed = variables().filter_map(|name| Some((name.clone(), self.reference(name)?)));
        let env: Map<_, _> =
            passed.chain(launch.settings.clone()).map(|(name, it)| (name, it.into())).collect();
        if !env.is_empty() {
            entry.insert("env".into(), env.into());
        }
        entry.into()
    }

    /// Refuses a word that the client would expand, since none has a way to escape it.
    pub(super) fn check(self, launch: &Launch) -> Result<(), Diagnostic> {
        let expands = |after: &str| match self {
            Self::ClaudeDesktop | Self::Codex => false,
            Self::Gemini => {
                after.starts_with(|c: char| c.is_ascii_alphanumeric() || "{_".contains(c))
            }
            _ => after.starts_with('{'),
        };
        let mut words = launch.args.iter().chain([&launch.command]).chain(launch.settings.values());
        let Some(word) = words.find(|word| word.split('$').skip(1).any(expands)) else {
            return Ok(());
        };
        let message = format!("{} would read the `$` in `{word}` as a variable", self.title());
        Err(Diagnostic::error("client::expands", message)
            .help("rename it, or put the setting in a file and name that with --config"))
    }

    /// What is left for the person to do, and how they will confirm calls.
    pub(super) fn advice(self, launch: &Launch) -> Vec<String> {
        let title = self.title();
        let mut lines = Vec::new();
        if !launch.variables.is_empty() {
            lines.push(String::new());
            lines.push(if self == Self::ClaudeDesktop {
                format!("{title} passes no variable on. Fill in `env` yourself, and keep the file private:")
            } else {
                format!("Set the credential in the environment that {title} starts from:")
            });
            lines.extend(launch.variables.iter().map(|(name, holds)| format!("  {name}: {holds}")));
        }
        if launch.needs_login {
            let login = "Calls need a login. Run `toolkiln login` once, with the same config or project, unless you have.";
            lines.extend([String::new(), login.to_owned()]);
        }
        lines.push(String::new());
        let why = match self {
            _ if launch.always_queues => "The config says `confirmation: operator`".to_owned(),
            Self::ClaudeDesktop | Self::Gemini => {
                format!("{title} cannot ask you to confirm a call")
            }
            Self::Windsurf => format!("If {title} cannot ask you to confirm a call"),
            Self::ClaudeCode | Self::Cursor | Self::VsCode | Self::Codex => {
                lines.push(format!("{title} shows you each call that needs confirming, and asks."));
                return lines;
            }
        };
        let joint = if self == Self::Windsurf && !launch.always_queues { "," } else { ", so" };
        lines.extend([
            format!("{why}{joint} the call waits. In your own terminal:"),
            "  toolkiln pending       # lists the calls that wait".to_owned(),
            "  toolkiln confirm ID    # shows one and asks".to_owned(),
            "Then tell the agent to try again: its next identical call runs, once.".to_owned(),
        ]);
        lines
    }
}
