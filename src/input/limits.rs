//! The limits on a file, which keep a small or a hostile one from taking all memory.

const MAX_DEPTH: usize = 100;
/// The most values in one file.
pub(super) const MAX_VALUES: usize = 5_000_000;
/// The most values that aliases may add to one document.
pub(super) const MAX_ALIASED: usize = 250_000;

/// A limit that a file has passed.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
pub(super) enum Limit {
    #[error("the nesting exceeds the limit of {MAX_DEPTH} levels")]
    Depth,
    #[error("the file exceeds the limit of {MAX_VALUES} values")]
    Values,
    #[error("the YAML aliases expand beyond the limit of four times the file's size, plus 1 MB")]
    Expansion,
    #[error("a document exceeds the limit of {MAX_ALIASED} anchors, aliases or values that they add")]
    Aliases,
}

/// Counts what has been read from one file.
#[derive(Debug)]
pub(super) struct Counter {
    depth: usize,
    pub values: usize,
    /// The length of every key and string, and one for each value.
    bytes: usize,
    max_bytes: usize,
}

impl Counter {
    pub fn for_file_of(size: usize) -> Self {
        Self { depth: 0, values: 0, bytes: 0, max_bytes: 4 * size + 1_000_000 }
    }

    pub fn add_bytes(&mut self, bytes: usize) -> Result<(), Limit> {
        self.bytes += bytes;
        if self.bytes > self.max_bytes { Err(Limit::Expansion) } else { Ok(()) }
    }

    /// Counts one value. `bytes` is its length if it is a string.
    pub fn add_value(&mut self, bytes: usize) -> Result<(), Limit> {
        self.values += 1;
        if self.values > MAX_VALUES { Err(Limit::Values) } else { self.add_bytes(1 + bytes) }
    }

    /// Counts the start of a list or a map.
    pub fn enter(&mut self) -> Result<(), Limit> {
        self.depth += 1;
        if self.depth > MAX_DEPTH { Err(Limit::Depth) } else { self.add_value(0) }
    }

    /// Whether only the outermost list or map is open.
    pub fn is_at_root(&self) -> bool {
        self.depth == 1
    }

    pub fn leave(&mut self) {
        self.depth -= 1;
    }

    /// Counts a value that has been read before, as an alias repeats it.
    pub fn add_copy(&mut self, value: &serde_json::Value) -> Result<(), Limit> {
        match value {
            serde_json::Value::Array(items) => {
                self.enter()?;
                items.iter().try_for_each(|item| self.add_copy(item))?;
            }
            serde_json::Value::Object(members) => {
                self.enter()?;
                members
                    .iter()
                    .try_for_each(|(key, member)| self.add_bytes(key.len()).and_then(|()| self.add_copy(member)))?;
            }
            scalar => return self.add_value(scalar.as_str().map_or(0, str::len)),
        }
        self.leave();
        Ok(())
    }
}
