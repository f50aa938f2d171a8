//! What the checks require, and when. This is data, so that `policy` can compile the same rules to CEL.

use super::Version;
use crate::pod::fields::Definition;

/// A requirement that applies if all of its conditions hold.
pub struct Rule(pub &'static [When], pub Requirement);

pub enum When {
    /// The version of the standards is at least this minor version.
    Since(u32),
    Restricted,
    /// `spec.os` is Windows.
    Windows,
    UserNamespace,
    /// Not all of these hold.
    Unless(&'static [When]),
}

/// From v1.25 a Windows pod need not have the fields that only Linux knows.
pub const ON_LINUX: When = When::Unless(&[When::Since(25), When::Windows]);

/// Root in a user namespace is not root on the node.
pub const OUTSIDE_USER_NAMESPACE: When = When::Unless(&[When::Since(Version::USER_NAMESPACES.0), When::UserNamespace]);

/// Values, each with the first minor version that allows it.
pub type Allowed = &'static [(&'static str, u32)];

/// Some of a pod's annotations.
pub enum Annotations {
    Named(&'static str),
    /// Those with this prefix and the name of a container.
    OfContainers(&'static str),
    StartingWith(&'static str),
}

pub enum Requirement {
    /// Neither the pod nor a container gives a flag this value.
    IsNot(&'static Definition, bool),
    IsNotZero(&'static Definition),
    /// A field is absent, or has an allowed value.
    IsOneOf(&'static Definition, Allowed),
    /// The same for one part of a field.
    PartIsOneOf(&'static Definition, &'static str, Allowed),
    ListsOnly(&'static Definition, &'static [&'static str]),
    /// Each container's list has this item.
    Lists(&'static Definition, &'static str),
    /// Each container has a value or inherits one. A container without one is at fault.
    EachContainerHas(&'static Definition),
    /// The same, but the pod is at fault.
    PodCoversContainers(&'static Definition),
    /// A legacy annotation names one of these profiles, or one on the node.
    NamesProfile(Annotations, &'static [&'static str]),
    OnlySysctls(Allowed),
    NoVolumeOfType(&'static str),
    OnlyVolumesOfTypes(&'static [&'static str]),
    NoHostNamespace,
    NoHostPort,
    NoHostInProbeOrHook,
}

impl Requirement {
    /// Whether it is about the pod as a whole, and not about each of the pod and its containers.
    pub fn is_on_whole_pod(&self) -> bool {
        use Requirement::*;
        matches!(
            self,
            PodCoversContainers(_)
                | NamesProfile(..)
                | OnlySysctls(_)
                | NoVolumeOfType(_)
                | OnlyVolumesOfTypes(_)
                | NoHostNamespace
        )
    }
}
