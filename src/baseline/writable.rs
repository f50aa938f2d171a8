//! An item of `writablePaths`, which is a path or a map.

use std::borrow::Cow;
use std::fmt;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::de::value::MapAccessDeserializer;
use serde::de::{Error, MapAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize};

use super::scalars::{Amount, Flag};

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
#[schemars(rename = "WritablePathWithOptions")]
struct Options {
    /// The folder's absolute path in the container.
    path: String,
    /// First fill it with the image's own files. The image needs `sh` and `cp`.
    #[serde(default)]
    copy: Flag,
    /// The pod is evicted if it writes more than this there.
    size_limit: Option<Amount>,
}

/// It is always written as a map, so that both spellings have one hash.
#[derive(Debug, Clone, Serialize)]
pub struct WritablePath(Options);

impl<'de> Deserialize<'de> for WritablePath {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        /// An untagged enum would not say which key is wrong.
        struct PathOrMap;
        impl<'de> Visitor<'de> for PathOrMap {
            type Value = Options;

            fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str("a path, or a map with a `path`")
            }

            fn visit_str<E: Error>(self, path: &str) -> Result<Options, E> {
                Ok(Options { path: path.to_owned(), copy: Flag(false), size_limit: None })
            }

            fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<Options, A::Error> {
                Options::deserialize(MapAccessDeserializer::new(map))
            }
        }
        let mut options = deserializer.deserialize_any(PathOrMap)?;
        options.path.truncate(options.path.trim_end_matches('/').len().max(usize::from(!options.path.is_empty())));
        Ok(Self(options))
    }
}

impl JsonSchema for WritablePath {
    fn schema_name() -> Cow<'static, str> {
        "WritablePath".into()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        json_schema!({"anyOf": [{"type": "string"}, generator.subschema_for::<Options>()]})
    }
}
