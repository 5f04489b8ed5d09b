//! The crates that a server runs on, as the source that this binary was built from.

use include_dir::Dir;

/// `manifests/` holds each crate's manifest with nothing inherited. A test keeps them current.
macro_rules! copied {
    ($($folder:literal $source:path,)*) => {
        [$(($folder, &$source, include_str!(concat!("../manifests/", $folder, ".toml"))),)*]
    };
}

pub(crate) fn files() -> Vec<(String, String)> {
    let crates = copied![
        "base" toolkiln_base::SOURCE,
        "disk" toolkiln_disk::SOURCE,
        "document" toolkiln_document::SOURCE,
        "mcp" toolkiln_mcp::SOURCE,
        "runtime" toolkiln_runtime::SOURCE,
        "schema" toolkiln_schema::SOURCE,
        "server" toolkiln_server::SOURCE,
        "surface" toolkiln_surface::SOURCE,
    ];
    let mut files = vec![
        ("toolkiln/rustfmt.toml".to_owned(), "disable_all_formatting = true\n".to_owned()),
        ("toolkiln/LICENSE".to_owned(), include_str!("../manifests/LICENSE").to_owned()),
    ];
    for (folder, source, manifest) in crates {
        files.push((format!("toolkiln/{folder}/Cargo.toml"), manifest.to_owned()));
        add(source, &format!("toolkiln/{folder}/src"), &mut files);
    }
    files
}

fn add(dir: &Dir<'_>, root: &str, files: &mut Vec<(String, String)>) {
    for file in dir.files().filter(|file| file.path().extension().is_some_and(|it| it == "rs")) {
        let path = file.path().to_string_lossy().replace('\\', "/");
        files.push((
            format!("{root}/{path}"),
            String::from_utf8_lossy(file.contents()).into_owned(),
        ));
    }
    dir.dirs().for_each(|inner| add(inner, root, files));
}

/// Exactly what Cargo would lock for a new project, so that `--locked` works.
/// `lock/` holds all of it but the project's own entry. A test keeps it current.
pub(crate) fn lock(package: &str) -> String {
    let own = format!(
        "[[package]]\nname = \"{package}\"\nversion = \"0.1.0\"\ndependencies = [\n \"toolkiln-server\",\n]"
    );
    let mut blocks: Vec<_> =
        include_str!("../lock/runtime.lock").trim_end().split("\n\n").collect();
    // Cargo sorts by name, which is the first quoted text of each block but the heading.
    let place = blocks.partition_point(|block| block.split('"').nth(1) < Some(package));
    blocks.insert(place, &own);
    blocks.join("\n\n") + "\n"
}
