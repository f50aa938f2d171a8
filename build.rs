//! Compiles in every file of `config/presets`, so that adding a preset takes no code.

use std::{env, fs, io, path::Path};

fn main() -> io::Result<()> {
    println!("cargo::rerun-if-changed=config/presets");
    let mut names = Vec::new();
    for entry in fs::read_dir("config/presets")? {
        names.extend(entry?.file_name().to_string_lossy().strip_suffix(".yaml").map(str::to_owned));
    }
    names.sort();
    let entry = |name| {
        format!("({name:?}, include_str!(concat!(env!(\"CARGO_MANIFEST_DIR\"), \"/config/presets/{name}.yaml\"))),")
    };
    let out = env::var_os("OUT_DIR").ok_or_else(|| io::Error::other("OUT_DIR is not set"))?;
    fs::write(Path::new(&out).join("presets.rs"), format!("&[{}]", names.iter().map(entry).collect::<String>()))
}
