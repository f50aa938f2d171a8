//! Verdicts, advice and suggestions for workloads and namespaces. No I/O happens here.

pub mod advice;
pub mod autoscalers;
pub mod evidence;
pub mod quota;
pub mod row;
pub mod sources;
pub mod suggest;
