//! Reads one layer as a stream, and keeps the little that tells who an image runs as.

use std::io::{self, BufRead, BufReader, Read};

use tar::EntryType;

use crate::image::files::{Entry, Layer};
use crate::image::{Script, is_id};

/// The most that one layer may expand to.
const MAX_EXPANDED: u64 = 4 << 30;
/// The most that is kept of one layer.
const MAX_KEPT: usize = 32 << 20;
/// The most that is read of /etc/passwd or a script, and of one extended header.
const MAX_TEXT: u64 = 1 << 20;
const MAX_HEADER: u64 = 64 << 10;
/// The deepest folder whose owner is kept. A VOLUME is seldom deeper.
const MAX_FOLDER_DEPTH: usize = 6;

/// What extended headers say about the entry that follows them.
#[derive(Default)]
struct Extended {
    path: Option<String>,
    link: Option<String>,
    capabilities: u64,
}

fn bytes(entry: impl Read, limit: u64) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    entry.take(limit).read_to_end(&mut bytes).map(|_| bytes)
}

fn text(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).trim_end_matches('\0').to_owned()
}

/// The permitted capabilities of a `security.capability` attribute, if it has the effective flag. Only then does the
/// kernel refuse to run the file without them.
fn required_capabilities(attribute: &[u8]) -> u64 {
    let word = |index: usize| attribute.as_chunks().0.get(index).map_or(0, |word| u64::from(u32::from_le_bytes(*word)));
    if word(0) & 1 == 1 { word(1) | word(3) << 32 } else { 0 }
}

impl Extended {
    fn read_pax(&mut self, records: &[u8]) {
        for record in tar::PaxExtensions::new(records).flatten() {
            match record.key_bytes() {
                b"path" => self.path = Some(text(record.value_bytes())),
                b"linkpath" => self.link = Some(text(record.value_bytes())),
                b"SCHILY.xattr.security.capability" => self.capabilities = required_capabilities(record.value_bytes()),
                _ => {}
            }
        }
    }
}

fn absolute(path: &str) -> String {
    path.split('/').filter(|part| !matches!(*part, "" | ".")).flat_map(|part| ["/", part]).collect()
}

/// What is to be kept of an entry, and about how many bytes that takes.
fn kept(file: &mut tar::Entry<'_, impl Read>, path: &str, extended: Extended) -> io::Result<Option<(Entry, usize)>> {
    let header = file.header();
    let id = |id: io::Result<u64>| id.ok().and_then(|id| i64::try_from(id).ok()).filter(is_id).unwrap_or(0);
    let target = extended.link.unwrap_or_else(|| text(&header.link_name_bytes().unwrap_or_default()));
    let is_executable = header.mode().is_ok_and(|mode| mode & 0o111 != 0);
    let mut size = path.len() + target.len() + size_of::<(String, Entry)>();
    let entry = match header.entry_type() {
        EntryType::Directory if path.matches('/').count() <= MAX_FOLDER_DEPTH => {
            Entry::Folder { uid: id(header.uid()), gid: id(header.gid()) }
        }
        EntryType::Symlink => Entry::Link(target),
        EntryType::Link => Entry::Link(absolute(&target)),
        EntryType::Regular if path == "/etc/passwd" => Entry::Passwd(text(&bytes(file, MAX_TEXT)?)),
        EntryType::Regular if path.ends_with(".sh") || is_executable && bytes(&mut *file, 2)? == b"#!" => {
            // The `#` keeps the first line a comment, where its start has just been read.
            let source = format!("{}{}", if path.ends_with(".sh") { "" } else { "#" }, text(&bytes(file, MAX_TEXT)?));
            size += source.len().min(1 << 10);
            Entry::Script(Script::read(&source).into())
        }
        EntryType::Regular if is_executable => Entry::Program { capabilities: extended.capabilities },
        _ => return Ok(None),
    };
    Ok(Some((entry, size)))
}

/// Reads a tar archive, which may be compressed with gzip or zstd.
pub(super) fn read(stream: impl Read) -> io::Result<Layer> {
    let mut stream = BufReader::new(stream);
    let tar: Box<dyn Read + '_> = match stream.fill_buf()? {
        [0x1f, 0x8b, ..] => Box::new(flate2::bufread::MultiGzDecoder::new(&mut stream)),
        // A zstd stream has any number of frames, and may begin with a skippable one.
        [0x28, 0xb5, 0x2f, 0xfd, ..] | [0x50..=0x5f, 0x2a, 0x4d, 0x18, ..] => {
            Box::new(zstd::Decoder::with_buffer(&mut stream)?)
        }
        _ => Box::new(&mut stream),
    };
    let mut archive = tar::Archive::new(tar.take(MAX_EXPANDED));
    let mut layer = Layer::default();
    let mut extended = Extended::default();
    let mut total = 0;
    // The entries are raw, because the tar crate would read an extended header of any size into memory.
    for file in archive.entries()?.raw(true) {
        let mut file = file?;
        match file.header().entry_type() {
            EntryType::XHeader => extended.read_pax(&bytes(file, MAX_HEADER)?),
            EntryType::GNULongName => extended.path = Some(text(&bytes(file, MAX_HEADER)?)),
            EntryType::GNULongLink => extended.link = Some(text(&bytes(file, MAX_HEADER)?)),
            _ => {
                let mut extended = std::mem::take(&mut extended);
                let path = absolute(&extended.path.take().unwrap_or_else(|| text(&file.path_bytes())));
                if let Some(folder) = path.strip_suffix("/.wh..wh..opq") {
                    total += path.len();
                    layer.opaque.insert(folder.to_owned());
                } else if let Some((folder, name)) = path.rsplit_once("/.wh.") {
                    total += path.len();
                    layer.entries.entry(format!("{folder}/{name}")).or_insert(Entry::Deleted);
                } else if let Some((entry, size)) = kept(&mut file, &path, extended)? {
                    total += size;
                    layer.entries.insert(path, entry);
                }
            }
        }
        if total > MAX_KEPT {
            return Err(io::Error::other("its list of programs and folders exceeds the limit of 32 MiB"));
        }
    }
    // What was not read may replace a lower layer's file, so that one must not be taken for the image's.
    if archive.into_inner().limit() == 0 {
        return Err(io::Error::other("its decompressed size exceeds the limit of 4 GiB"));
    }
    Ok(layer)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::image::files::Files;

    fn layer(path: &str, text: &str) -> Vec<u8> {
        let mut header = tar::Header::new_gnu();
        header.set_size(text.len() as u64);
        let mut tar = tar::Builder::new(Vec::new());
        tar.append_data(&mut header, path, text.as_bytes()).unwrap();
        tar.into_inner().unwrap()
    }

    fn uid(layers: &[&[u8]], name: &str) -> Option<i64> {
        let files = Files { layers: layers.iter().map(|bytes| read(*bytes).unwrap().into()).collect(), unread: None };
        files.user(name).ok().map(|(uid, _)| uid)
    }

    #[test]
    fn passwd_is_found_in_plain_and_zstd_layers_and_a_whiteout_ends_the_search() {
        let plain = layer("./etc/passwd", "fdbx:x:1:1\nfdb:x:4059:4059::/:/bin/sh\n");
        assert_eq!(uid(&[&zstd::encode_all(plain.as_slice(), 1).unwrap()], "fdb"), Some(4059));
        assert_eq!(uid(&[&layer("etc/group", ""), &plain], "fdb"), Some(4059));
        for whiteout in ["etc/.wh.passwd", "etc/.wh..wh..opq", ".wh.etc"] {
            assert_eq!(uid(&[&layer(whiteout, ""), &plain], "fdb"), None, "{whiteout}");
        }
    }

    #[test]
    fn every_frame_of_a_zstd_layer_is_read_and_a_cut_one_is_an_error() {
        let frame = |bytes: &[u8]| zstd::encode_all(bytes, 1).unwrap();
        let skippable = vec![0x50, 0x2a, 0x4d, 0x18, 2, 0, 0, 0, 7, 7];
        let first = frame(&layer("bin/db", "program")[..1024]);
        let frames = [skippable.clone(), first.clone(), skippable, frame(&layer("etc/passwd", "db:x:7:7"))];
        assert_eq!(uid(&[&frames.concat()], "db"), Some(7));
        assert!(read([first.as_slice(), &frames[3][..8]].concat().as_slice()).is_err());
    }

    #[test]
    fn a_file_capability_is_read_for_its_own_file_only() {
        let mut tar = tar::Builder::new(Vec::new());
        let long = format!("{}/proxy", "folder".repeat(30));
        let attribute = [[1, 0, 0, 2], [0, 4, 0, 0], [0; 4], [0; 4], [0; 4]].concat();
        tar.append_pax_extensions([("SCHILY.xattr.security.capability", attribute.as_slice())]).unwrap();
        for path in [long.as_str(), "plain"] {
            let mut header = tar::Header::new_gnu();
            header.set_size(0);
            header.set_mode(0o755);
            tar.append_data(&mut header, path, io::empty()).unwrap();
        }
        let entries = read(tar.into_inner().unwrap().as_slice()).unwrap().entries;
        assert_eq!(entries[&format!("/{long}")], Entry::Program { capabilities: 1 << 10 });
        assert_eq!(entries["/plain"], Entry::Program { capabilities: 0 });
    }
}
