//! What operators do with the pod settings in their resources.

pub mod ignored;
pub mod resource;
pub mod sources;
