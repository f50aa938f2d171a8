//! Workloads are judged when they are applied, and their templates are mended only on request.

mod templates;
mod validation;
