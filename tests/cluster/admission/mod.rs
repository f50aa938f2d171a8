//! Pods go in, and mended pods come out.

mod events;
mod later_webhooks;
mod manifests;
mod operator_webhooks;
mod operators;
mod registration;
mod scope;
