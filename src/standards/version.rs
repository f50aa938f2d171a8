//! The levels and versions of the standards.

use std::fmt;
use std::str::FromStr;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// A level of the Pod Security Standards.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Level {
    /// Forbids known ways to escalate privileges
    Baseline,
    /// Also requires hardening
    Restricted,
}

impl fmt::Display for Level {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Baseline => "baseline",
            Self::Restricted => "restricted",
        })
    }
}

/// A version of the standards: the minor number of a Kubernetes release.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Version(pub u32);

impl Version {
    /// The newest that podmend knows. Later ones are judged like it.
    pub const LATEST: Self = Self(u32::MAX);

    /// The first that allows root in a pod with `hostUsers: false`.
    pub const USER_NAMESPACES: Self = Self(35);

    /// The version of a server that reports this `gitVersion`, such as `v1.34.3-eks-1`.
    pub fn of_server(git_version: &str) -> Self {
        let minor = git_version.split(['.', '-', '+']).nth(1);
        minor.and_then(|minor| minor.parse().ok()).map_or(Self::LATEST, Self)
    }
}

/// The text is not a version of the standards.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error("expected `latest` or a version such as `v1.34`")]
pub struct NotAVersion;

impl FromStr for Version {
    type Err = NotAVersion;

    fn from_str(text: &str) -> Result<Self, NotAVersion> {
        if text == "latest" {
            return Ok(Self::LATEST);
        }
        let minor = text.strip_prefix('v').unwrap_or(text).strip_prefix("1.").ok_or(NotAVersion)?;
        minor.parse().map(Self).map_err(|_| NotAVersion)
    }
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::LATEST => f.write_str("latest"),
            Self(minor) => write!(f, "v1.{minor}"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn versions_are_read_as_labels_and_servers_spell_them() {
        assert_eq!("v1.25".parse(), Ok(Version(25)));
        assert_eq!("latest".parse(), Ok(Version::LATEST));
        assert_eq!("v2.0".parse::<Version>(), Err(NotAVersion));
        assert_eq!(Version::of_server("v1.34.3-eks-1"), Version(34));
    }
}
