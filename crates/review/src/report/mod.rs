//! One self-contained HTML page. The description reaches it only as JSON, which the page's script
//! sets as text, and its content security policy allows no other script and no request.

mod data;

use base64::Engine as _;
use sha2::{Digest as _, Sha256};
use toolkiln_compile::Compilation;

use crate::{Changes, Commands};

const BODY: &str = include_str!("page.html");
const STYLE: &str = include_str!("page.css");
const SCRIPT: &str = include_str!("page.js");

pub fn html(compilation: &Compilation<'_>, changes: &Changes, commands: &Commands) -> String {
    let data = serde_json::to_string(&data::Report::new(compilation, changes, commands))
        .unwrap_or_default();
    // Only `<` can end a script element early.
    let data = data.replace('<', "\\u003c");
    let hash =
        |source: &str| base64::engine::general_purpose::STANDARD.encode(Sha256::digest(source));
    let policy = format!(
        "default-src 'none'; script-src 'sha256-{}'; style-src 'sha256-{}'; base-uri 'none'; form-action 'none'",
        hash(SCRIPT),
        hash(STYLE)
    );
    format!(
        r#"<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="{policy}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>toolkiln report</title>
<style>{STYLE}</style>
{BODY}<script type="application/json" id="data">{data}</script>
<script type="module">{SCRIPT}</script>
</html>
"#
    )
}
