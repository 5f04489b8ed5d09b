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

/// Our own lock file without our own crates. Cargo drops what the project does not need.
pub(crate) fn lock() -> String {
    let blocks = include_str!(concat!(env!("OUT_DIR"), "/Cargo.lock")).split_inclusive("\n\n");
    blocks.filter(|block| !block.contains("name = \"toolkiln")).collect()
}
