//! Who an image runs as.

use std::io::{self, BufRead, BufReader, Read};

use crate::audit::image::is_id;

/// The most that one layer may expand to while it is searched.
const MAX_EXPANDED: u64 = 4 << 30;
const MAX_PASSWD: u64 = 1 << 20;

/// A user's UID in the text of /etc/passwd.
pub(super) fn uid_in(passwd: &str, name: &str) -> Option<i64> {
    let fields = passwd.lines().map(|line| line.split(':').collect::<Vec<_>>()).find(|fields| fields[0] == name)?;
    fields.get(2)?.parse().ok().filter(is_id)
}

/// The /etc/passwd that a layer leaves: empty if it deletes it, and `None` if it leaves it to those below.
pub(super) fn passwd_in(layer: impl Read) -> io::Result<Option<String>> {
    let mut layer = BufReader::new(layer);
    let tar: Box<dyn Read + '_> = match layer.fill_buf()? {
        [0x1f, 0x8b, ..] => Box::new(flate2::bufread::MultiGzDecoder::new(&mut layer)),
        // A zstd stream has any number of frames, and may begin with a skippable one.
        [0x28, 0xb5, 0x2f, 0xfd, ..] | [0x50..=0x5f, 0x2a, 0x4d, 0x18, ..] => {
            Box::new(zstd::Decoder::with_buffer(&mut layer)?)
        }
        _ => Box::new(&mut layer),
    };
    let mut deleted = false;
    let mut archive = tar::Archive::new(tar.take(MAX_EXPANDED));
    for entry in archive.entries()?.raw(true) {
        let entry = entry?;
        let path = String::from_utf8_lossy(&entry.path_bytes()).into_owned();
        match path.trim_start_matches("./").trim_start_matches('/') {
            "etc/passwd" => {
                let mut passwd = Vec::new();
                entry.take(MAX_PASSWD).read_to_end(&mut passwd)?;
                return Ok(Some(String::from_utf8_lossy(&passwd).into_owned()));
            }
            "etc/.wh.passwd" | "etc/.wh..wh..opq" | ".wh.etc" => deleted = true,
            _ => {}
        }
    }
    // What was not read may hold an /etc/passwd, so a lower layer's must not be taken for the image's.
    if archive.into_inner().limit() == 0 {
        return Err(io::Error::other("it expands past the limit of 4 GiB"));
    }
    Ok(deleted.then(String::new))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::audit::image::User;

    fn layer(path: &str, text: &str) -> Vec<u8> {
        let mut header = tar::Header::new_gnu();
        header.set_size(text.len() as u64);
        let mut tar = tar::Builder::new(Vec::new());
        tar.append_data(&mut header, path, text.as_bytes()).unwrap();
        tar.into_inner().unwrap()
    }

    #[test]
    fn only_a_number_above_zero_satisfies_the_kubelet() {
        assert_eq!(["", "0", "0:5", "root"].map(User::parse), [const { User::Root }; 4]);
        assert_eq!(User::parse("1000:app"), User::Number(1000));
        assert!(matches!(User::parse("app:1000"), User::Name { group: Some(1000), .. }));
    }

    #[test]
    fn passwd_is_found_in_plain_and_zstd_layers_and_a_whiteout_ends_the_search() {
        let plain = layer("./etc/passwd", "fdbx:x:1:1\nfdb:x:4059:4059::/:/bin/sh\n");
        let zstd = zstd::encode_all(plain.as_slice(), 1).unwrap();
        for bytes in [plain, zstd] {
            assert_eq!(uid_in(&passwd_in(bytes.as_slice()).unwrap().unwrap(), "fdb"), Some(4059));
        }
        assert_eq!(passwd_in(layer("etc/.wh.passwd", "").as_slice()).unwrap().as_deref(), Some(""));
        assert_eq!(passwd_in(layer("etc/group", "").as_slice()).unwrap(), None);
    }

    #[test]
    fn every_frame_of_a_zstd_layer_is_read_and_a_cut_one_is_an_error() {
        let frame = |bytes: &[u8]| zstd::encode_all(bytes, 1).unwrap();
        let skippable = vec![0x50, 0x2a, 0x4d, 0x18, 2, 0, 0, 0, 7, 7];
        let first = frame(&layer("bin/db", "program")[..1024]);
        let frames = [skippable.clone(), first.clone(), skippable, frame(&layer("etc/passwd", "db:x:7:7"))];
        assert_eq!(passwd_in(frames.concat().as_slice()).unwrap().as_deref(), Some("db:x:7:7"));
        assert!(passwd_in([first.as_slice(), &frames[3][..8]].concat().as_slice()).is_err());
    }
}
